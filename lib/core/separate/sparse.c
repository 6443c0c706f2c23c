/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The methods for chirps and hoppers, as a candidate for `auto`. */
#include "base/numbers.h"
#include "math/assignment.h"
#include "separator/candidate.h"
#include "sparse/survey.h"

#include <string.h>

extern const bss_method bss_method_frft, bss_method_hop;

enum { FRFT, HOP, METHODS };
static const bss_method* const methods[METHODS] = {&bss_method_frft, &bss_method_hop};

typedef struct {
    size_t channels, wanted;
    bss_sample_type type;
    bss_listener listener;
    bss_sparse_survey* survey;
    bss_stage stages[METHODS];
    size_t method;
    bool used;       /* its stages cannot start a second time */
    uint64_t origin; /* where the method began */
    bss_ports ports;
    size_t placed; /* of the method's outputs */
    size_t port_of[BSS_MAX_SOURCES];
    bss_signals outputs;
    bss_matrix mixing;
    double sinr_db[BSS_MAX_SOURCES];
} sparse;

static const bss_stage* stage_of(const sparse* self)
{
    return &self->stages[self->method];
}

/* Blends of hoppers can hold still and seem independent, but they are never clean. */
static bool may_hide_more(const bss_situation* situation)
{
    return situation->dependent || !situation->calm ||
           (!situation->one_channel && situation->sinr_db < BSS_PLENTY_DB);
}

/* Fast sweeps and hops fill one band, and then pass for a few weak steady signals. Those are far
 * more common, so they get only a glance, at the start. */
static bool is_worth_a_glance(const bss_situation* situation)
{
    return situation->position == 0 && situation->sinr_db < BSS_PLENTY_DB;
}

static bool may_suit(const void* state, const bss_situation* situation)
{
    const sparse* self = state;
    const bool is_full = situation->sources == situation->antennas;
    return !self->used && situation->antennas > 1 && !situation->moving &&
           (is_full ? may_hide_more(situation) || is_worth_a_glance(situation)
                    : self->wanted > self->channels);
}

static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    sparse* self = state;
    if (situation->sources == situation->antennas && !may_hide_more(situation) &&
        !bss_sparse_survey_flickers(self->survey, aligned->at[0], aligned->frames)) {
        return false;
    }
    const bss_sparse_verdict verdict =
        bss_sparse_survey_run(self->survey, bss_read(aligned), aligned->frames);
    self->method = verdict.method && strcmp(verdict.method, "frft") == 0 ? FRFT : HOP;
    /* A count above the channels is reason enough, unless only ordinary signals are heard. */
    return self->wanted > self->channels ? verdict.method || situation->sources == 0
                                         : verdict.sources > self->channels;
}

static void take_over(void* state, const bss_situation* situation)
{
    sparse* self = state;
    self->used = true;
    self->origin = situation->position;
    self->ports = situation->ports;
    self->ports.count = situation->position > 0 ? self->ports.count : 0;
}

static const bss_field* find_field(const bss_fields* fields, const char* name)
{
    return bss_event_field(&(bss_event){.fields = fields->items, .field_count = fields->count},
                           name);
}

/* The squared cosine between a port's signature and a column of the method's mixing matrix. */
static double likeness(const sparse* self, size_t port, const bss_field* mixing, size_t column)
{
    const double complex* entries = (const double complex*)mixing->values;
    double complex along = 0;
    double length = 0;
    for (size_t c = 0; c < self->channels; c++) {
        along +=
            conj(BSS_AT(&self->ports.signatures, c, port)) * entries[c * mixing->columns + column];
        length += bss_power(entries[c * mixing->columns + column]);
    }
    length *= bss_matrix_column_power(&self->ports.signatures, port);
    return length > 0 ? bss_power(along) / length : 0;
}

/* The first sources found take the ports that are most like them; later ones take new ports. */
static void place_outputs(sparse* self, size_t count)
{
    bss_fields fields = {.count = 0};
    double gains[BSS_MAX_SOURCES * BSS_MAX_SOURCES] = {0};
    int chosen[BSS_MAX_SOURCES];
    const size_t ports = self->placed == 0 ? self->ports.count : 0;
    stage_of(self)->report(stage_of(self)->state, &fields);
    const bss_field* mixing = find_field(&fields, "mixing");
    for (size_t i = 0; mixing && i < bss_min(count, mixing->columns) * ports; i++) {
        gains[i] = likeness(self, i % ports, mixing, i / ports);
    }
    bss_assign(gains, ports ? count : 0, ports, chosen);
    for (; self->placed < count; self->placed++) {
        const bool known = ports && chosen[self->placed] >= 0;
        self->port_of[self->placed] = known ? (size_t)chosen[self->placed]
                                            : bss_min(self->ports.count++, BSS_MAX_SOURCES - 1);
    }
    self->ports.count = bss_min(self->ports.count, BSS_MAX_SOURCES);
}

static void place_new_outputs(sparse* self)
{
    const size_t count = stage_of(self)->outputs(stage_of(self)->state);
    if (count > self->placed) {
        place_outputs(self, count);
    }
}

static void pass_on(void* state, const bss_event* event)
{
    sparse* self = state;
    bss_event moved = *event;
    place_new_outputs(self);
    moved.sample += self->origin;
    if (event->output != BSS_WHOLE_STREAM && (size_t)event->output < self->placed) {
        moved.output = (int)self->port_of[event->output];
    }
    if (self->listener.hear) {
        self->listener.hear(self->listener.context, &moved);
    }
}

static size_t step(void* state, const bss_window* window)
{
    sparse* self = state;
    bss_window own = *window;
    own.position -= self->origin;
    own.out = self->outputs.at;
    const size_t frames = stage_of(self)->step(stage_of(self)->state, &own);
    const size_t bytes = frames * self->type * sizeof(float);
    place_new_outputs(self);
    for (size_t port = 0; port < self->ports.count; port++) {
        memset(window->out[port], 0, bytes);
    }
    for (size_t i = 0; i < self->placed; i++) {
        memcpy(window->out[self->port_of[i]], self->outputs.at[i], bytes);
    }
    return frames;
}

static size_t need(const void* state)
{
    const bss_stage* stage = stage_of(state);
    return stage->need ? stage->need(stage->state) : stage->reach;
}

static size_t outputs(const void* state)
{
    return ((const sparse*)state)->ports.count;
}

static void report(void* state, bss_fields* fields)
{
    sparse* self = state;
    bss_fields own = {.count = 0};
    stage_of(self)->report(stage_of(self)->state, &own);
    const bss_field* mixing = find_field(&own, "mixing");
    const bss_field* sinr_db = find_field(&own, "sinr_db");
    bss_matrix_zero(&self->mixing, self->channels, self->ports.count);
    for (size_t port = 0; port < self->ports.count; port++) {
        self->sinr_db[port] = NAN;
    }
    for (size_t i = 0; mixing && i < bss_min(self->placed, mixing->columns); i++) {
        for (size_t c = 0; c < self->channels; c++) {
            BSS_AT(&self->mixing, c, self->port_of[i]) =
                ((const double complex*)mixing->values)[c * mixing->columns + i];
        }
        self->sinr_db[self->port_of[i]] = sinr_db->values[i];
    }
    for (const bss_field* field = own.items; field < own.items + own.count; field++) {
        if (field != mixing && field != sinr_db) {
            bss_add_field(fields, *field);
        }
    }
    bss_add_matrix(fields, "mixing", self->mixing.at, self->channels, self->ports.count);
    bss_add_numbers(fields, "sinr_db", self->sinr_db, self->ports.count);
    bss_add_text(fields, "method", methods[self->method]->description.name);
}

void bss_candidate_sparse(const bss_separator_config* config, bss_arena* arena,
                          bss_candidate* candidate)
{
    const bool can_be_outnumbered = config->channels > 1 && config->channels < BSS_MAX_SOURCES;
    sparse* self = can_be_outnumbered ? BSS_TAKE(arena, sparse, 1) : NULL;
    if (!self) {
        return;
    }
    *self = (sparse){.channels = config->channels,
                     .wanted = config->sources,
                     .type = config->type,
                     .listener = config->listener,
                     .survey = bss_sparse_survey_create(arena, config->channels, config->type)};
    bss_stage stage = {
        .state = self, .need = need, .step = step, .outputs = outputs, .report = report};
    bss_separator_config own = *config;
    own.listener = (bss_listener){pass_on, self};
    for (size_t m = 0; m < METHODS; m++) {
        bss_value values[BSS_MAX_OPTIONS];
        own.method = methods[m]->description.name;
        bss_resolve_options(own.method, methods[m]->description.options, NULL, 0, values, NULL);
        if (methods[m]->create(&own, values, arena, &self->stages[m], NULL) != BSS_OK) {
            return;
        }
        stage.history = bss_max(stage.history, self->stages[m].history);
        stage.reach = bss_max(stage.reach, self->stages[m].reach);
        stage.hop = bss_max(stage.hop, self->stages[m].hop);
        stage.capacity = bss_max(stage.capacity, self->stages[m].capacity);
    }
    self->outputs = bss_signals_take(arena, config->type, stage.capacity, stage.hop);
    *candidate = (bss_candidate){.stage = stage,
                                 .evidence_frames = BSS_SURVEY_FRAMES,
                                 .may_suit = may_suit,
                                 .suits = suits,
                                 .take_over = take_over};
}
