/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "separate/auto.h"

#include "base/numbers.h"
#include "math/gaps.h"
#include "track/handover.h"

#include <string.h>

/* The methods that can take a stream from the steady model. The first that suits it wins, unless it
 * has doubts and a later one suits too. So keying is told from fading and hopping by
 * whether a few fixed signatures explain the scene. */
// clang-format off
#define EACH_CANDIDATE(row) \
    row(band) /* channels across a band, or transmitters that key up and down */ \
    row(fading) /* moving transmitters, whose paths fade */ \
    row(sparse) /* more chirps or hoppers than antennas */ \
    row(psk) /* more PSK signals than antennas */ \
    /* end of the table */
// clang-format on

#define DECLARE(name) extern bss_candidate_create bss_candidate_##name;
#define ADDRESS(name) bss_candidate_##name,
EACH_CANDIDATE(DECLARE)
static bss_candidate_create* const rows[] = {EACH_CANDIDATE(ADDRESS)};

typedef struct {
    bss_engine* engine;
    bss_stage steady; /* the engine's */
    bss_candidate candidates[BSS_COUNT(rows)];
    size_t candidate_count;
    const bss_candidate* chosen; /* NULL while the steady model is in charge */
    bss_aligned_buffer aligned;
    size_t evidence_frames; /* above 0 while a choice is due */
    size_t lookback;        /* frames before the window that a choice may see */
    size_t outputs;         /* the most that any earlier method had */
    size_t hop;             /* of the method in charge */
    size_t wanted;          /* sources, or 0 */
    uint64_t reviews;       /* times that the steady model left room for a better one */
    bool frozen;
} chooser;

static const bss_stage* in_charge(const chooser* self)
{
    return self->chosen ? &self->chosen->stage : &self->steady;
}

static size_t outputs_of(const bss_stage* stage)
{
    return stage->outputs ? stage->outputs(stage->state) : stage->capacity;
}

static size_t need_of(const bss_stage* stage)
{
    return stage->need ? bss_min(stage->need(stage->state), stage->reach) : stage->reach;
}

static size_t outputs(const void* state)
{
    const chooser* self = state;
    return bss_max(self->outputs, outputs_of(in_charge(self)));
}

static size_t need(const void* state)
{
    const chooser* self = state;
    if (!self->chosen && self->evidence_frames == 0) {
        return need_of(&self->steady);
    }
    return bss_engine_lead(self->engine) +
           (self->chosen ? need_of(in_charge(self)) : self->evidence_frames);
}

static bool insists(const bss_candidate* candidate)
{
    return candidate->insists && candidate->insists(candidate->stage.state);
}

static bool may_suit(const bss_candidate* candidate, const bss_situation* situation)
{
    return insists(candidate) || !candidate->may_suit ||
           candidate->may_suit(candidate->stage.state, situation);
}

static bool suits(const bss_candidate* candidate, const bss_situation* situation,
                  const bss_signals* channels)
{
    return may_suit(candidate, situation) &&
           candidate->suits(candidate->stage.state, situation, channels);
}

/* No method is asked about a few steady sources that have come cleanly apart. */
static bool is_settled(const chooser* self, const bss_situation* situation)
{
    const bool is_clean = situation->sinr_db >= BSS_PLENTY_DB;
    const bool seems_clean =
        isnan(situation->sinr_db) && situation->one_channel && !situation->keyed;
    /* Beside several channels, narrow ones may pass for noise. */
    return (is_clean || seems_clean) && situation->one_channel && situation->calm &&
           !situation->dependent && !situation->moving && situation->sources > 0 &&
           situation->antennas > 1 && self->wanted <= situation->antennas;
}

static void plan_choice(chooser* self)
{
    const bss_situation situation = bss_engine_situation(self->engine);
    const bool settled = is_settled(self, &situation);
    size_t frames = 0;
    self->reviews += !settled;
    for (size_t i = 0; i < self->candidate_count; i++) {
        if (settled ? insists(&self->candidates[i]) : may_suit(&self->candidates[i], &situation)) {
            frames = bss_max(frames, bss_max(self->candidates[i].evidence_frames, 1));
        }
    }
    self->evidence_frames = bss_min(frames, bss_engine_patience(self->engine));
}

static const bss_candidate* best_suited(const chooser* self, const bss_situation* situation,
                                        const bss_signals* channels)
{
    const bss_candidate* doubtful = NULL;
    for (size_t i = 0; i < self->candidate_count; i++) {
        const bss_candidate* candidate = &self->candidates[i];
        if (!suits(candidate, situation, channels)) {
            continue;
        }
        if (!candidate->doubts || !candidate->doubts(candidate->stage.state)) {
            return candidate;
        }
        doubtful = candidate;
    }
    return doubtful;
}

/* A radio that stops or starts again changes every signature, and would pass for keying or fading.
 */
static bool holds_outage(const bss_window* window, size_t history, const bss_signals* channels)
{
    const uint64_t first = bss_max(window->position - history, window->coverage.first);
    const uint64_t end = bss_min(window->position + window->frames,
                                 window->coverage.end ? window->coverage.end : UINT64_MAX);
    bss_signals seen = *channels;
    seen.frames = end - bss_min(first, end);
    for (size_t c = 0; c < seen.count && seen.frames > 0; c++) {
        seen.at[c] += (ptrdiff_t)(first - window->position) * (ptrdiff_t)seen.type;
    }
    return bss_channel_drops_out(&seen);
}

static void choose(chooser* self, const bss_window* window)
{
    bss_situation situation = bss_engine_situation(self->engine);
    situation.history = (size_t)bss_min(situation.history, self->lookback);
    bss_aligned_buffer_restart(&self->aligned, window->position, situation.history);
    const bss_window aligned =
        bss_engine_aligned_window(self->engine, window, self->evidence_frames, &self->aligned);
    const bss_signals channels = bss_signals_view(self->aligned.samples.type, aligned.in,
                                                  self->aligned.samples.count, aligned.frames);
    self->evidence_frames = 0;
    for (size_t i = 0; i < self->candidate_count && !self->chosen; i++) {
        self->chosen = insists(&self->candidates[i]) ? &self->candidates[i] : NULL;
    }
    if (!self->chosen && !holds_outage(&aligned, situation.history, &channels)) {
        self->chosen = best_suited(self, &situation, &channels);
    }
    if (self->chosen) {
        situation.ports = bss_engine_served_ports(self->engine, &situation.ports);
        self->outputs = window->position > 0 ? bss_max(self->outputs, situation.ports.count) : 0;
        bss_aligned_buffer_restart(&self->aligned, window->position, self->chosen->stage.history);
        self->hop = self->chosen->stage.hop;
        self->chosen->take_over(self->chosen->stage.state, &situation);
    }
}

static size_t step_candidate(chooser* self, const bss_window* window)
{
    const bss_candidate* chosen = self->chosen;
    const size_t needed = need_of(&chosen->stage);
    if (!bss_engine_calibrate_for(self->engine, &chosen->stage, needed, window, &self->aligned)) {
        return 0;
    }
    const bss_window aligned =
        bss_engine_aligned_window(self->engine, window, needed, &self->aligned);
    const size_t frames = chosen->stage.step(chosen->stage.state, &aligned);
    bss_engine_stand_by(self->engine, window, frames, chosen->follows_dc);
    return frames;
}

static void forget_ports(const chooser* self, bss_ports* ports)
{
    ports->count = outputs(self);
    memset(ports->heard, 0, sizeof ports->heard);
    bss_matrix_zero(&ports->signatures, self->aligned.samples.count, ports->count);
}

static void take_back(chooser* self, const bss_ports* ports)
{
    self->outputs = outputs(self);
    self->chosen = NULL;
    self->hop = self->steady.hop;
    bss_engine_take_back(self->engine, ports);
}

static void offer_to_take_back(chooser* self)
{
    const bss_candidate* chosen = self->chosen;
    bss_ports ports;
    forget_ports(self, &ports);
    if ((chosen->hand_back && chosen->hand_back(chosen->stage.state, &ports)) ||
        bss_engine_has_found_channel(self->engine)) {
        take_back(self, &ports);
    }
}

static size_t step(void* state, const bss_window* window)
{
    chooser* self = state;
    if (self->evidence_frames > 0) {
        choose(self, window);
        return 0;
    }
    const size_t frames =
        self->chosen ? step_candidate(self, window) : self->steady.step(self->steady.state, window);
    for (size_t i = outputs_of(in_charge(self)); i < self->outputs; i++) {
        memset(window->out[i], 0, frames * self->aligned.samples.type * sizeof(float));
    }
    if (self->chosen) {
        offer_to_take_back(self);
    } else if (bss_engine_has_news(self->engine) && !self->frozen) {
        plan_choice(self);
    }
    return frames;
}

/* The stream must not count outputs that a choice still due may take away. */
static size_t settled_outputs(const void* state)
{
    const chooser* self = state;
    return self->evidence_frames > 0
               ? bss_max(self->outputs, bss_engine_served_outputs(self->engine))
               : outputs(self);
}

static void report(void* state, bss_fields* fields)
{
    chooser* self = state;
    in_charge(self)->report(in_charge(self)->state, fields);
    bss_add_integer(fields, "reviews", (int64_t)self->reviews);
    if (self->chosen) {
        bss_engine_report_calibration(self->engine, fields);
    }
}

static bool obeys(const bss_stage* stage, const bss_command* command)
{
    return stage->control && stage->control(stage->state, command);
}

static bool control(void* state, const bss_command* command)
{
    chooser* self = state;
    const bool for_whoever_is_in_charge =
        command->kind == BSS_FREEZE || command->kind == BSS_RESUME;
    if (for_whoever_is_in_charge && !obeys(in_charge(self), command)) {
        return false;
    }
    bool obeyed = obeys(&self->steady, command);
    bool insisted = false;
    for (size_t i = 0; i < self->candidate_count; i++) {
        obeyed |= obeys(&self->candidates[i].stage, command);
        insisted |= insists(&self->candidates[i]) && &self->candidates[i] != self->chosen;
    }
    if (command->kind == BSS_RESET || insisted) {
        bss_ports ports;
        forget_ports(self, &ports);
        self->evidence_frames = 0;
        take_back(self, &ports);
    }
    self->frozen = command->kind == BSS_FREEZE || (self->frozen && command->kind > BSS_RESET);
    return obeyed;
}

void bss_auto_create(const bss_separator_config* config, bss_engine* engine, bool handover,
                     bss_arena* arena, bss_stage* stage)
{
    chooser* self = BSS_TAKE(arena, chooser, 1);
    if (!self) {
        return;
    }
    self->engine = engine;
    self->steady = *stage;
    self->hop = stage->hop;
    stage->next_hop = &self->hop;
    self->outputs = self->wanted = config->sources;
    size_t history = 0;
    size_t reach = 0;
    arena->in_reserve = true;
    for (size_t i = 0; i < BSS_COUNT(rows) && handover; i++) {
        bss_candidate* candidate = &self->candidates[self->candidate_count];
        *candidate = (bss_candidate){0};
        rows[i](config, arena, candidate);
        if (candidate->stage.state) {
            self->candidate_count++;
            history = bss_max(history, candidate->stage.history);
            reach = bss_max(reach, bss_max(candidate->stage.reach, candidate->evidence_frames));
            stage->hop = bss_max(stage->hop, candidate->stage.hop);
            stage->capacity = bss_max(stage->capacity, candidate->stage.capacity);
        }
    }
    self->aligned = bss_aligned_buffer_take(arena, config->type, config->channels, history, reach);
    self->lookback = bss_min(history, stage->history);
    arena->in_reserve = false;
    stage->state = self;
    reach = config->length ? bss_min(reach, config->length + 1) : reach;
    stage->reach = bss_max(stage->reach, reach + bss_engine_most_lead(engine));
    stage->need = need;
    stage->step = step;
    stage->outputs = settled_outputs;
    stage->report = report;
    stage->control = control;
}
