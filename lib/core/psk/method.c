/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The receiver as a separation method, for more PSK signals than antennas: each output is the input
 * with the other signals cancelled. */
#include "base/numbers.h"
#include "base/status.h"
#include "psk/describer.h"
#include "psk/pipeline.h"
#include "separator/candidate.h"

#include <string.h>

enum {
    SIGNALS = BSS_PSK_MAX_SIGNALS,
    HOP = 4 * BSS_PSK_STEP,
    /* Frames by which the input may lead the output: the longest search, at 35 samples a symbol. */
    LEAD = 3 << 18,
    RING = 1 << 20,
    BANDS = 4,
    EVIDENCE = 1 << 17,
    MOST_ANTENNAS = SIGNALS - 1, /* for `auto` */
};

typedef struct {
    size_t channels, wanted;
    bss_sample_type type;
    bss_psk_pipeline* pipeline;

    uint64_t fed, given;  /* frames since the pipeline began */
    uint64_t heard_until; /* the end of the last waveform */
    bool ended;
    float* rings[SIGNALS];
    uint64_t written[SIGNALS]; /* the rings are stale from here on */
    float scales[SIGNALS];
    size_t ports;

    bool listening; /* for evidence alone */
    size_t most_overlapped;
    uint64_t next_trial; /* of the evidence, in the stream */

    bss_matrix mixing;
    double sinr_db[SIGNALS];
    bss_keying_fields keyings;
} method;

/* Copies into a ring, or writes zeros. */
static void write_ring(method* self, size_t port, const float* samples, uint64_t end)
{
    for (uint64_t at = self->written[port]; at < end;) {
        const size_t count = bss_min(end - at, RING - at % RING);
        float* to = self->rings[port] + at % RING * self->type;
        for (size_t i = 0; i < count * self->type; i++) {
            to[i] = samples ? self->scales[port] * samples[i] : 0;
        }
        samples = samples ? samples + count * self->type : NULL;
        self->written[port] = at += count;
    }
}

static size_t count_overlapped(const method* self, const bss_psk_description* signal)
{
    size_t count = 0;
    for (size_t port = 0; port < SIGNALS; port++) {
        const bss_psk_output* other = bss_psk_pipeline_output(self->pipeline, port);
        count += other->taken && fabs(other->latest.offset - signal->offset) <
                                     (other->latest.symbol_rate + signal->symbol_rate) / 2;
    }
    return count;
}

static void hear(void* context, const bss_event* event)
{
    method* self = context;
    const size_t port = (size_t)event->output;
    const bss_psk_description* signal = &bss_psk_pipeline_output(self->pipeline, port)->latest;
    const bss_field* samples = bss_event_field(event, "samples");
    if (strcmp(event->name, "found") == 0) {
        self->most_overlapped = bss_max(self->most_overlapped, count_overlapped(self, signal));
        self->scales[port] = (float)(1 / sqrt(signal->power * (self->type == BSS_REAL ? 2 : 1)));
        self->ports = bss_max(self->ports, port + 1);
    } else if (samples && !self->listening) {
        write_ring(self, port, NULL, event->sample);
        const size_t late = bss_min(self->written[port] - event->sample, samples->columns);
        write_ring(self, port, samples->floats + late * self->type,
                   event->sample + samples->columns);
        self->heard_until = bss_max(self->heard_until, self->written[port]);
    }
}

static void start(method* self, size_t ports)
{
    bss_psk_pipeline_restart(self->pipeline);
    memset(self->written, 0, sizeof self->written);
    self->fed = self->given = self->heard_until = 0;
    self->most_overlapped = 0;
    self->ports = ports;
    self->ended = false;
}

/* `in` is at the frame that is to be given out next. */
static void feed(method* self, const float* const* in, size_t frames, bool last)
{
    const uint64_t heard = self->given + frames;
    const uint64_t end = bss_max(last ? heard : heard - heard % BSS_PSK_STEP, self->fed);
    bss_psk_pipeline_step(self->pipeline, in, self->fed - self->given, end - self->given, 1);
    self->fed = end;
    if (last && !self->ended) {
        bss_psk_pipeline_flush(self->pipeline);
        self->ended = true;
    }
}

static size_t ready(const method* self)
{
    const uint64_t forced = self->fed > LEAD ? self->fed - LEAD : 0;
    const uint64_t settled =
        self->ended ? self->fed : bss_max(bss_psk_pipeline_settled(self->pipeline), forced);
    return settled > self->given ? settled - self->given : 0;
}

static size_t need(const void* state)
{
    const method* self = state;
    return self->fed - self->given + (ready(self) > 0 && !self->ended ? 0 : HOP);
}

static size_t outputs(const void* state)
{
    const method* self = state;
    return self->wanted ? self->wanted : bss_max(self->ports, 1);
}

static size_t step(void* state, const bss_window* window)
{
    method* self = state;
    feed(self, window->in, window->frames, window->last);
    const size_t frames = bss_min(bss_min(ready(self), HOP), RING - self->given % RING);
    for (size_t port = 0; port < outputs(self); port++) {
        write_ring(self, port, NULL, self->given + frames);
        memcpy(window->out[port], self->rings[port] + self->given % RING * self->type,
               frames * self->type * sizeof(float));
    }
    self->given += frames;
    return frames;
}

static void report(void* state, bss_fields* fields)
{
    method* self = state;
    const size_t count = outputs(self);
    bss_keying keyings[SIGNALS] = {0};
    bss_matrix_zero(&self->mixing, self->channels, count);
    for (size_t port = 0; port < count; port++) {
        const bss_psk_output* output = bss_psk_pipeline_output(self->pipeline, port);
        const bss_psk_description* signal = &output->latest;
        self->sinr_db[port] = NAN;
        if (port < self->ports && output->weight > 0) {
            keyings[port] = bss_psk_keying_of(signal);
            self->sinr_db[port] = 10 * log10(output->power / output->noise * signal->symbol_rate /
                                             signal->noise_bandwidth);
            for (size_t c = 0; c < self->channels; c++) {
                BSS_AT(&self->mixing, c, port) =
                    signal->signature[c] * sqrt((double)self->channels) / self->scales[port];
            }
        }
    }
    bss_add_integer(fields, "sources", (int64_t)count);
    bss_add_matrix(fields, "mixing", self->mixing.at, self->channels, count);
    bss_add_numbers(fields, "sinr_db", self->sinr_db, count);
    bss_add_text(fields, "method", "psk");
    bss_add_keyings(fields, &self->keyings, keyings, count);
    if (self->heard_until == 0 && self->given > 0) {
        bss_add_text(fields, "warning", bss_psk_pipeline_reason(self->pipeline));
    }
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    (void)values;
    BSS_TRY(bss_check_range(error, "channels", (double)config->channels, 1, BSS_PSK_MAX_ANTENNAS));
    BSS_TRY(bss_check_range(error, "sources", (double)config->sources, 0, SIGNALS));
    method* self = BSS_TAKE(arena, method, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    bss_psk_receiver_config receiver = bss_psk_receiver_defaults(1);
    receiver.antennas = self->channels = config->channels;
    receiver.type = self->type = config->type;
    receiver.signals = config->sources ? config->sources : SIGNALS;
    receiver.waveforms = true;
    receiver.threads = config->threads;
    receiver.listener = (bss_listener){hear, self};
    self->wanted = config->sources;
    self->pipeline = bss_psk_pipeline_take(arena, &receiver, SIGNALS, BANDS, false);
    for (size_t port = 0; port < receiver.signals; port++) {
        self->rings[port] = bss_arena_take_raw(arena, RING, config->type * sizeof(float));
    }
    *stage = (bss_stage){.state = self,
                         .reach = LEAD + 2 * HOP,
                         .hop = HOP,
                         .capacity = receiver.signals,
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}

static const bss_option options[] = {{0}};

const bss_method bss_method_psk = {
    {"psk", "up to four overlapped PSK or QAM signals, detected jointly, even on one channel",
     options},
    create};

/* One channel shows nothing of what it holds. More show it by outputs that stay dependent. */
static bool may_suit(const void* state, const bss_situation* situation)
{
    const method* self = state;
    const bool crowded = situation->sources == situation->antennas && situation->dependent;
    /* A real signal that reaches 0 Hz has no carrier, and its one sideband mimics several. */
    const bool is_baseband =
        self->type == BSS_REAL && situation->width < 1 && situation->centre <= situation->width / 2;
    return situation->position >= self->next_trial && situation->sources > 0 && !is_baseband &&
           (self->channels == 1 || crowded || self->wanted > self->channels);
}

static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    method* self = state;
    start(self, 0);
    self->listening = true;
    for (size_t frames = 0; frames < aligned->frames && self->most_overlapped <= self->channels;) {
        frames = bss_min(frames + HOP, aligned->frames);
        feed(self, bss_read(aligned), frames, frames == aligned->frames);
    }
    self->listening = false;
    /* A search costs as much as separating some 30 times its samples. */
    self->next_trial = situation->position + 30 * aligned->frames;
    return self->most_overlapped > self->channels;
}

static void take_over(void* state, const bss_situation* situation)
{
    method* self = state;
    start(self, situation->position > 0 ? bss_min(situation->ports.count, SIGNALS) : 0);
}

static bool hand_back(void* state, bss_ports* ports)
{
    method* self = state;
    if (self->given < self->heard_until + EVIDENCE || self->ended) {
        return false;
    }
    *ports = (bss_ports){.count = outputs(self)};
    bss_matrix_zero(&ports->signatures, self->channels, ports->count);
    self->next_trial = 0;
    return true;
}

void bss_candidate_psk(const bss_separator_config* config, bss_arena* arena,
                       bss_candidate* candidate)
{
    const bool more_than_channels = config->sources == 0 || config->sources > config->channels;
    bss_stage stage;
    if (config->channels <= MOST_ANTENNAS && more_than_channels &&
        create(config, NULL, arena, &stage, NULL) == BSS_OK) {
        *candidate = (bss_candidate){stage,
                                     EVIDENCE,
                                     .suits = suits,
                                     .may_suit = may_suit,
                                     .take_over = take_over,
                                     .hand_back = hand_back};
    }
}
