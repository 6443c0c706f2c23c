/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The receiver's pipeline: tune each subband, decode the channels, and announce their messages. */
#include "ais/band_search.h"
#include "ais/channel.h"
#include "ais/describe.h"
#include "ais/front_end.h"
#include "base/numbers.h"
#include "base/status.h"
#include "base/workers.h"
#include "packets/decoder.h"

#include <string.h>

/* Seconds. */
#define TUNER_DELAY 0.004   /* at most: half the longest filter */
#define SAMPLES_MARGIN 2e-3 /* kept on either side of a burst */
/* While collisions are being searched, the channels are decoded so much at a time. That evens out
 * the two threads' shares. It is done with one thread too, so that the result is the same. */
#define BUSY_BATCH 0.08
#define BUSY_HOLD 0.2

#define LARGEST_MMSI 999999999
#define MOST_THREADS 2 /* one for each channel */

enum {
    DEFAULT_EFFORT = 24,
    OFFSET_MEMORY = 256, /* messages */
    MOST_KEPT_SAMPLES = BSS_AIS_MAX_SAMPLES + BSS_AIS_SLOT_SAMPLES,
    ASSUMPTION_SIZE = 160,
};

typedef struct {
    bss_ais_receiver_config config;
    bss_ais_band_plan plan;
    bss_ais_band_search* band_search; /* unless the frequency was given */
    bss_ais_front_end front;
    bss_ais_channel channels[BSS_AIS_MAX_SUBBANDS];
    bss_ais_workspace workspaces[MOST_THREADS];
    bss_workers* workers;
    bss_outbox outbox;
    bss_ais_describer describer;
    float complex* kept_samples;
    char assumption[ASSUMPTION_SIZE];

    int effort;
    uint64_t frames;                /* that have been tuned */
    double next_decode, busy_until; /* seconds */
    double offset;                  /* Hz, the mean of recent messages', as the input has it */
    uint64_t messages, collided, repaired, unresolved;
} ais_decoder;

bss_ais_receiver_config bss_ais_receiver_defaults(double rate)
{
    return (bss_ais_receiver_config){.antennas = 1,
                                     .rate = rate,
                                     .frequency = BSS_AIS_FREQUENCY,
                                     .effort = DEFAULT_EFFORT,
                                     .threads = MOST_THREADS};
}

bss_status bss_ais_iq_named(const char* name, bss_ais_iq* iq, bss_error* error)
{
    static const char* const names[] = {"auto", "normal", "swapped"};
    for (size_t i = 0; i < BSS_COUNT(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *iq = (bss_ais_iq)i;
            return BSS_OK;
        }
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "the I/Q order must be auto, normal or swapped, not '%s'", name);
}

static bss_status check_config(const bss_ais_receiver_config* config, bss_error* error)
{
    if (config->audio && config->antennas != 1) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "discriminator audio must have 1 channel, not %zu",
                        config->antennas);
    }
    if (config->audio && config->keep_samples) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "discriminator audio has no I/Q samples to keep");
    }
    BSS_TRY(bss_check_range(error, "antennas", (double)config->antennas, 1, BSS_AIS_MAX_ANTENNAS));
    BSS_TRY(config->audio ? bss_check_range(error, "the audio's rate", config->rate, 19200, 384e3)
                          : bss_check_range(error, "rate", config->rate, 24e3, 20e6));
    if (!isnan(config->frequency)) {
        BSS_TRY(bss_check_range(error, "frequency", config->frequency, 0, 1e10));
    }
    BSS_TRY(bss_check_range(error, "effort", config->effort, 0, BSS_AIS_MAX_EFFORT));
    BSS_TRY(bss_check_range(error, "threads", config->threads, 0, MOST_THREADS));
    BSS_TRY(bss_check_range(error, "own_mmsi", (double)config->own_mmsi, 0, LARGEST_MMSI));
    return bss_check_range(error, "the I/Q order", config->iq, BSS_AIS_IQ_AUTO, BSS_AIS_IQ_SWAPPED);
}

static double seconds_tuned(const ais_decoder* self)
{
    return (double)self->frames / self->config.rate;
}

static void tune_subband(ais_decoder* self, int index, const bss_signals* piece)
{
    float complex* room[BSS_AIS_MAX_ANTENNAS];
    bss_ais_channel_room(&self->channels[index], room);
    const size_t count = bss_ais_front_end_read(&self->front, &self->plan, index, bss_read(piece),
                                                piece->frames, room);
    bss_ais_channel_append(&self->channels[index], (int)count, &self->workspaces[0]);
}

/* Starts a subband that the band search has led to, from the input that the search has kept. */
static void start_late_subband(ais_decoder* self, int index)
{
    const bss_signals history = bss_ais_band_search_history(self->band_search);
    bss_ais_front_end_start(&self->front, &self->plan, index);
    bss_ais_channel_start(&self->channels[index],
                          seconds_tuned(self) - (double)history.frames / self->config.rate,
                          self->plan.knowledge == BSS_AIS_SEARCHING);
    for (size_t at = 0; at < history.frames; at += self->front.step) {
        const bss_signals piece = bss_signals_part(&history, at, self->front.step);
        tune_subband(self, index, &piece);
    }
}

static void start_subbands(ais_decoder* self)
{
    bss_ais_front_end_retune(&self->front, &self->plan);
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        if (self->plan.subbands[i].in_use) {
            bss_ais_front_end_start(&self->front, &self->plan, i);
            bss_ais_channel_start(&self->channels[i], seconds_tuned(self), false);
        }
    }
    if (self->band_search) {
        bss_ais_band_search_reset(self->band_search);
    }
    bss_ais_describe_plan(&self->plan, self->assumption, sizeof self->assumption);
}

static void tune(ais_decoder* self, const bss_signals* piece)
{
    bss_ais_front_end_load(&self->front, &self->plan, bss_read(piece), piece->frames);
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        if (self->plan.subbands[i].in_use) {
            tune_subband(self, i, piece);
        }
    }
    self->frames += piece->frames;
    if (self->band_search && self->plan.knowledge == BSS_AIS_SEARCHING) {
        const double burst = bss_ais_band_search_watch(self->band_search, &self->plan, piece);
        const int index =
            isnan(burst) ? -1 : bss_ais_try_subband(&self->plan, burst, seconds_tuned(self));
        if (index >= 0) {
            start_late_subband(self, index);
        }
    }
}

static void add_samples(ais_decoder* self, const bss_ais_message* message, bss_fields* fields)
{
    const double seconds = message->duration + 2 * SAMPLES_MARGIN;
    const size_t count = bss_min((size_t)(seconds * BSS_AIS_CHANNEL_RATE), MOST_KEPT_SAMPLES);
    const double time =
        bss_ais_channel_recall(&self->channels[message->channel], message->time - SAMPLES_MARGIN,
                               count, self->kept_samples);
    const size_t total = count * self->config.antennas;
    const bool swapped = self->plan.mirror_lead > 0;
    for (size_t n = 0; n < total && swapped; n++) {
        self->kept_samples[n] = conjf(self->kept_samples[n]);
    }
    const double centre = (message->subband.mirrored ? -1 : 1) * message->subband.centre;
    bss_add_samples(fields, "samples", self->kept_samples, total);
    bss_add_number(fields, "samples_rate", BSS_AIS_CHANNEL_RATE);
    bss_add_number(fields, "samples_time", time);
    bss_add_number(fields, "samples_frequency", self->plan.frequency + centre);
}

static void announce_message(ais_decoder* self, const bss_ais_message* message)
{
    const bss_ais_subband* subband = &message->subband;
    const bool mirrored = subband->shared ? self->plan.mirror_lead > 0 : subband->mirrored;
    self->messages++;
    self->collided += message->collided;
    self->repaired += message->repaired;
    self->offset += (message->offset - self->offset) / fmin((double)self->messages, OFFSET_MEMORY);

    bss_fields fields = {0};
    bss_ais_describe(&self->describer, &message->payload,
                     bss_ais_channel_name(&self->plan, subband), message->time, &fields);
    bss_add_number(&fields, "power", 10 * log10(message->power));
    bss_add_number(&fields, "offset", mirrored ? -message->offset : message->offset);
    bss_add_integer(&fields, "repaired", message->repaired);
    bss_add_integer(&fields, "collided", message->collided);
    if (self->kept_samples) {
        add_samples(self, message, &fields);
    }
    const uint64_t sample = (uint64_t)llround(fmax(message->time, 0) * self->config.rate);
    bss_announce(&self->config.listener, "message", sample, BSS_WHOLE_STREAM, &fields);
}

static void announce_messages(ais_decoder* self, double horizon)
{
    for (const bss_ais_message* message; (message = bss_outbox_collect(&self->outbox, horizon));) {
        const bss_ais_knowledge before = self->plan.knowledge;
        const unsigned added = bss_ais_plan_hear(&self->plan, &message->subband);
        announce_message(self, message);
        for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
            if (added >> i & 1) {
                start_late_subband(self, i);
            }
        }
        if (self->plan.knowledge != before) {
            bss_ais_describe_plan(&self->plan, self->assumption, sizeof self->assumption);
        }
    }
}

static void gather_messages(ais_decoder* self, int index)
{
    bss_outbox* outbox = &self->channels[index].outbox;
    self->unresolved += self->channels[index].failures;
    self->channels[index].failures = 0;
    for (const bss_ais_message* held; (held = bss_outbox_collect(outbox, INFINITY));) {
        bss_ais_message message = *held;
        message.channel = index;
        message.subband = self->plan.subbands[index];
        bss_outbox_post(&self->outbox, message.time, &message);
    }
}

static void decode_subband(void* state, size_t subband, size_t thread)
{
    ais_decoder* self = state;
    if (self->plan.subbands[subband].in_use) {
        bss_ais_channel_decode(&self->channels[subband], &self->workspaces[thread], self->effort);
    }
}

/* Returns on how many collisions the effort ran out. */
static size_t decode(ais_decoder* self)
{
    const double now = seconds_tuned(self);
    bss_run_parts(now < self->busy_until ? self->workers : NULL, decode_subband, self,
                  BSS_AIS_MAX_SUBBANDS);
    double horizon = INFINITY;
    size_t cut_short = 0;
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        bss_ais_channel* channel = &self->channels[i];
        if (self->plan.subbands[i].in_use) {
            gather_messages(self, i);
            horizon = fmin(horizon, bss_ais_channel_horizon(channel));
            cut_short += channel->cut_short;
            self->busy_until = channel->searches > 0 ? now + BUSY_HOLD : self->busy_until;
        }
        channel->cut_short = channel->searches = 0;
    }
    self->next_decode = now < self->busy_until ? now + BUSY_BATCH : now;
    announce_messages(self, horizon);
    return cut_short;
}

static void finish(void* state)
{
    ais_decoder* self = state;
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        if (self->plan.subbands[i].in_use) {
            bss_ais_channel_flush(&self->channels[i], &self->workspaces[0], self->effort);
            gather_messages(self, i);
        }
    }
    announce_messages(self, INFINITY);
}

/* A receiver that was given no frequency searches again if this one would leave it deaf. */
static void retune(ais_decoder* self, double frequency)
{
    finish(self);
    if (!bss_ais_plan_band(&self->plan, frequency) && self->band_search) {
        bss_ais_plan_band(&self->plan, BSS_AIS_UNKNOWN_FREQUENCY);
    }
    self->config.frequency = frequency;
    start_subbands(self);
}

static size_t receive(void* state, const bss_step* step)
{
    ais_decoder* self = state;
    self->effort = (int)ceil(step->effort * self->config.effort);
    bss_signals piece = bss_signals_view(self->config.audio ? BSS_REAL : BSS_COMPLEX,
                                         (const float* const*)step->channels, self->config.antennas,
                                         self->front.step);
    if (!isnan(step->frequency) && step->frequency != self->config.frequency) {
        const bss_signals before = bss_signals_part(&piece, 0, step->break_at - step->position);
        tune(self, &before);
        retune(self, step->frequency);
        piece = bss_signals_part(&piece, before.frames, piece.frames);
    }
    tune(self, &piece);
    const size_t cut_short = seconds_tuned(self) >= self->next_decode ? decode(self) : 0;
    return self->effort < self->config.effort ? cut_short : 0;
}

static void report(const void* state, bss_fields* fields)
{
    static const char* const sources[] = {"given", "assumed", "found", "found"};
    const ais_decoder* self = state;
    const bool swapped = self->plan.mirror_lead > 0;
    bss_add_integer(fields, "messages", (int64_t)self->messages);
    bss_add_integer(fields, "collided", (int64_t)self->collided);
    bss_add_integer(fields, "repaired", (int64_t)self->repaired);
    bss_add_integer(fields, "unresolved", (int64_t)self->unresolved);
    bss_add_number(fields, "ppm",
                   1e6 * (swapped ? self->offset : 0 - self->offset) / BSS_AIS_FREQUENCY);
    bss_add_integer(fields, "swapped", swapped);
    bss_add_number(fields, "frequency", self->plan.frequency);
    bss_add_text(fields, "frequency_source", sources[self->plan.knowledge]);
    bss_add_text(fields, "assumption", self->assumption);
}

static void build(ais_decoder* self, bss_arena* arena)
{
    const bss_ais_receiver_config* config = &self->config;
    bss_ais_front_end_init(&self->front, arena, config);
    if (isnan(config->frequency) && !config->audio) {
        self->band_search =
            bss_ais_band_search_create(arena, config->antennas, config->rate, self->front.step);
    }
    self->workers = bss_workers_take(arena, config->audio ? 1 : config->threads);
    for (size_t thread = 0; thread < bss_workers_threads(self->workers); thread++) {
        self->workspaces[thread] = bss_ais_workspace_take(arena, config);
    }
    for (int i = 0; i < (config->audio ? 1 : BSS_AIS_MAX_SUBBANDS); i++) {
        bss_ais_channel_init(&self->channels[i], arena, config);
    }
    if (config->keep_samples) {
        self->kept_samples = BSS_TAKE(arena, float complex, MOST_KEPT_SAMPLES * config->antennas);
    }
    self->outbox = bss_ais_outbox_take(arena);
    self->describer.own_mmsi = (uint32_t)config->own_mmsi;
    if (!arena->failed) {
        start_subbands(self);
    }
}

bss_status bss_ais_receiver_create(const bss_ais_receiver_config* config,
                                   bss_ais_receiver** receiver, bss_error* error)
{
    BSS_TRY(check_config(config, error));
    bss_ais_band_plan plan = bss_ais_band_plan_for(config);
    if (!bss_ais_plan_band(&plan, config->frequency)) {
        return bss_fail(
            error, BSS_BAD_ARGUMENT,
            "%.0f S/s around %.4f MHz holds no AIS channel: they are at 161.975 and 162.025 MHz",
            config->rate, config->frequency / 1e6);
    }
    bss_arena arena = {0};
    ais_decoder* self = BSS_TAKE(&arena, ais_decoder, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->config = *config;
    self->plan = plan;
    self->effort = config->effort;
    build(self, &arena);
    const bss_decoder decoder = {
        .channels = config->antennas,
        .type = config->audio ? BSS_REAL : BSS_COMPLEX,
        .rate = config->rate,
        .time_share = config->time_share,
        .listener = config->listener,
        .step_frames = self->front.step,
        .flush_frames = (size_t)ceil(TUNER_DELAY * config->rate),
        .state = self,
        .step = receive,
        .finish = finish,
        .report = report,
    };
    return bss_receiver_create(&arena, &decoder, receiver, error);
}

void bss_ais_receiver_destroy(bss_ais_receiver* receiver)
{
    bss_receiver_destroy(receiver);
}

void bss_ais_receiver_process(bss_ais_receiver* receiver, const float* const* antennas,
                              size_t frames)
{
    bss_receiver_process(receiver, antennas, frames);
}

void bss_ais_receiver_finish(bss_ais_receiver* receiver)
{
    bss_receiver_finish(receiver);
}

void bss_ais_receiver_report(const bss_ais_receiver* receiver, const bss_listener* listener)
{
    bss_receiver_report(receiver, listener);
}
