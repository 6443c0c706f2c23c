/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The jammer canceller as a stream: a window for each thread, and the status of them all. */
#include "base/numbers.h"
#include "base/status.h"
#include "base/workers.h"
#include "canceller/cleaner.h"

#include <stdio.h>

enum {
    LEAST_WINDOW = 1 << 12,
    USUAL_WINDOW = 1 << 16,
    MOST_WINDOW = 1 << 20,
    MOST_THREADED_SAMPLES = 1 << 22, /* in a step, which then needs about 300 MB */
};

/* A window counts as jammed if it loses half its power. */
static const double jammed_db = 3;
static const double most_excised = 0.5;
/* Above the threshold: more than an antenna's noise drifts by. */
static const double most_noise_rise_db = 10;

/* Since the start, or the last reset. */
typedef struct {
    bss_cleaning latest;
    double most_removed_db, least_noise, noise_rise_db;
    uint64_t frames, jammed_frames;
    char warning[160];
} findings;

typedef struct {
    bss_jammer_canceller_config config;
    bss_workers* workers;
    bss_cleaner cleaners[BSS_MOST_THREADS];
    const bss_window* window; /* of the step */
    bool frozen;
    findings found;
} canceller;

bss_jammer_canceller_config bss_jammer_canceller_defaults(size_t channels, bss_sample_type type)
{
    return (bss_jammer_canceller_config){
        .channels = channels, .type = type, .outputs = 1, .window = USUAL_WINDOW, .threads = 1};
}

/* A wide jammer that is one too many is just like noise, so only its coming tells of it. Nulls take
 * noise too, and that counts towards the level to beat. */
static void note_cleaning(findings* found, const bss_cleaning* latest)
{
    const double whole = latest->noise + latest->nulled_noise;
    if (latest->noise > 0) {
        found->least_noise = found->least_noise > 0 ? fmin(found->least_noise, whole) : whole;
    }
    found->noise_rise_db =
        latest->noise > found->least_noise ? 10 * log10(latest->noise / found->least_noise) : 0;
    found->most_removed_db = fmax(found->most_removed_db, latest->removed_db);
    found->frames += latest->frames;
    found->jammed_frames += latest->removed_db > jammed_db ? latest->frames : 0;
    found->latest = *latest;
}

/* The latest fault stays in the status, with the sample at which its window began. */
static void diagnose(canceller* self, unsigned long long position)
{
    findings* found = &self->found;
    const bss_cleaning* latest = &found->latest;
    if (latest->silent >= 0) {
        snprintf(found->warning, sizeof found->warning, "channel %d was silent at sample %llu",
                 latest->silent, position);
    } else if (latest->clipped >= 0 && latest->removed_db > jammed_db) {
        snprintf(found->warning, sizeof found->warning,
                 "channel %d clipped at sample %llu, which spreads the jammer beyond any null; "
                 "lower the gain",
                 latest->clipped, position);
    } else if (latest->excised > most_excised) {
        snprintf(found->warning, sizeof found->warning,
                 "%.0f%% of the signal was blanked with the jammers at sample %llu; another "
                 "antenna would null them",
                 100 * latest->excised, position);
    } else if (found->noise_rise_db > self->config.threshold_db + most_noise_rise_db) {
        snprintf(
            found->warning, sizeof found->warning,
            "the noise stood %.0f dB higher at sample %llu: unless the gain was raised, a wide "
            "jammer %s",
            found->noise_rise_db, position,
            self->frozen ? "has escaped the frozen nulls" : "is one too many for the antennas");
    }
}

/* A freeze ahead of the first window holds the nulls of that window. */
static void clean_part(void* state, size_t part, size_t thread)
{
    (void)thread;
    canceller* self = state;
    bss_cleaner* cleaner = &self->cleaners[part];
    const size_t first = part * cleaner->window;
    const size_t reach = cleaner->window + cleaner->stretch.margin;
    const float* in[BSS_MAX_CHANNELS];
    float* out[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < self->config.channels; c++) {
        in[c] = self->window->in[c] + first * cleaner->type;
        out[c] = c < self->config.outputs ? self->window->out[c] + first * cleaner->type : NULL;
    }
    const size_t left = self->window->frames - first;
    const bss_window window = {.in = in,
                               .out = out,
                               .frames = bss_min(left, reach),
                               .last = left < reach,
                               .position = self->window->position + first};
    bss_clean(cleaner, &window, self->frozen && self->found.frames > 0);
}

static size_t step(void* state, const bss_window* window)
{
    canceller* self = state;
    const size_t margin = self->cleaners[0].stretch.margin;
    const size_t whole = (bss_max(window->frames, margin) - margin) / self->config.window;
    const size_t parts = whole + window->last;
    self->window = window;
    bss_run_parts(self->workers, clean_part, self, parts);
    size_t written = 0;
    for (size_t part = 0; part < parts; part++) {
        note_cleaning(&self->found, &self->cleaners[part].latest);
        diagnose(self, window->position + written);
        written += self->found.latest.frames;
    }
    return written;
}

static void report(void* state, bss_fields* fields)
{
    const findings* found = &((const canceller*)state)->found;
    bss_add_integer(fields, "jammers", (int64_t)found->latest.jammers);
    bss_add_number(fields, "removed_db", found->latest.removed_db);
    bss_add_number(fields, "excised", found->latest.excised);
    bss_add_number(fields, "noise_rise_db", found->noise_rise_db);
    bss_add_number(fields, "most_removed_db", found->most_removed_db);
    bss_add_number(fields, "jammed_share",
                   found->frames ? (double)found->jammed_frames / (double)found->frames : 0);
    if (found->warning[0]) {
        bss_add_text(fields, "warning", found->warning);
    }
}

static bool control(void* state, const bss_command* command)
{
    canceller* self = state;
    if (command->kind == BSS_SET_BAND || command->kind == BSS_PIN || self->config.threads > 1) {
        return false;
    }
    self->frozen = command->kind == BSS_FREEZE;
    if (command->kind == BSS_RESET) {
        self->found = (findings){0};
    }
    return true;
}

static bss_status check_config(const bss_jammer_canceller_config* config, bss_error* error)
{
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(bss_check_range(error, "outputs", (double)(ptrdiff_t)config->outputs, 1,
                            (double)config->channels));
    BSS_TRY(bss_check_range(error, "threads", (double)(ptrdiff_t)config->threads, 1, INFINITY));
    BSS_TRY(bss_check_range(error, "threshold_db", config->threshold_db, 0, 60));
    BSS_TRY(bss_check_range(error, "window", (double)(ptrdiff_t)config->window, LEAST_WINDOW,
                            MOST_WINDOW));
    return config->window == bss_next_power_of_two(config->window)
               ? BSS_OK
               : bss_fail(error, BSS_BAD_ARGUMENT, "window must be a power of two, not %zu",
                          config->window);
}

bss_status bss_jammer_canceller_create(const bss_jammer_canceller_config* config,
                                       bss_stream** stream, bss_error* error)
{
    *stream = NULL;
    BSS_TRY(check_config(config, error));
    bss_arena arena = {0};
    const size_t most_threads = MOST_THREADED_SAMPLES / (config->window * config->channels);
    bss_workers* workers = bss_workers_take(&arena, bss_min(config->threads, most_threads));
    const size_t threads = bss_workers_threads(workers);
    canceller* self = BSS_TAKE(&arena, canceller, 1);
    for (size_t part = 0; self && part < threads; part++) {
        self->config = *config;
        self->workers = workers;
        self->cleaners[part] = bss_cleaner_take(&arena, config);
    }
    const size_t margin = config->window / BSS_MARGINS_IN_WINDOW;
    const bss_stage stage = {.state = self,
                             .history = config->window + 2 * margin,
                             .reach = threads * config->window + margin,
                             .hop = threads * config->window + margin,
                             .capacity = config->outputs,
                             .step = step,
                             .report = report,
                             .control = control};
    return bss_stream_create(&arena, &stage, config->channels, config->type, stream, error);
}
