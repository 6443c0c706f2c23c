/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "frft": more chirps than antennas. */
#include "base/status.h"
#include "base/workers.h"
#include "separator/method.h"
#include "sparse/chirp_sources.h"
#include "sparse/purity.h"

#include <string.h>

/* Frames analysed on each side of those put out, so that no output comes from a fit's very edge. */
enum { MARGIN = 1024 };

/* Each window is fitted on its own, so a long recording's are fitted in groups, on any threads. */
enum { LONG_RECORDING = 1 << 20, GROUP_FRAMES = 1 << 18, LARGEST_GROUP = BSS_MOST_THREADS };

/* A plain chirp's gain, frequency, rate and ends, as complex numbers. */
enum { PLAIN_PARAMETERS = 3 };

enum { WINDOW, SAMPLE_RATE };
static const bss_option options[] = {
    [WINDOW] = {"window", BSS_OPTION_INTEGER, 16384, 1024, 1 << 20, NULL,
                "samples fitted at once; more resolve slower sweeps, fewer come out sooner"},
    [SAMPLE_RATE] = {"sample_rate", BSS_OPTION_NUMBER, 0, 0, 1e12, NULL,
                     "if given, rates and start frequencies are reported in hertz too"},
    {NULL},
};

typedef struct {
    bss_workers* workers;
    bss_chirp_pursuit* pursuits[LARGEST_GROUP];
    size_t group, next; /* windows that are fitted together, and which of them goes out next */
    bss_chirp_sources tracker;
    bss_sparse_sources reported;
    bss_purity purity;
    bss_listener listener;
    size_t window;
    double sample_rate;
    double in_hertz[2][BSS_MAX_SOURCES];
} chirp_separator;

/* Adds frames [from, to) of a chirp to an output whose first frame is `from`. */
static void add_to_output(const chirp_separator* self, const bss_chirp* chirp, int source,
                          size_t from, size_t to, float* out)
{
    bss_chirp_residual* residual = &self->pursuits[self->next]->residual;
    const float complex gain = (float complex)(
        residual->scale * bss_direction_inner(&self->tracker.sources.columns[source], &chirp->gains,
                                              residual->channels));
    const float complex* waveform = bss_chirp_waveform(residual, chirp, from);
    if (residual->type == BSS_COMPLEX) {
        residual->arrays->add_scaled(BSS_COMPLEX, (float complex*)out, waveform, gain, to - from);
        return;
    }
    for (size_t n = 0; n < to - from; n++) {
        out[n] += crealf(gain * waveform[n]);
    }
}

static void announce(const chirp_separator* self, const bss_chirp* chirp, int source, size_t from,
                     size_t to, uint64_t position)
{
    const bss_sample_type type = self->pursuits[0]->residual.type;
    const bss_sweep sweep = bss_chirp_sweep_at(chirp, type, from);
    bss_fields fields;
    fields.count = 0;
    bss_add_integer(&fields, "length", (int64_t)(to - from));
    bss_add_number(&fields, "start_frequency", sweep.frequency);
    bss_add_number(&fields, "chirp_rate", sweep.rate);
    /* The band that it covers, which is all of it if the sweep runs over an edge. */
    const double swept = sweep.rate * (double)(to - from);
    const double lowest = type == BSS_REAL ? 0 : -0.5;
    const bool within = sweep.frequency + swept >= lowest && sweep.frequency + swept <= 0.5;
    bss_add_number(&fields, "frequency", within ? sweep.frequency + swept / 2 : (lowest + 0.5) / 2);
    bss_add_number(&fields, "bandwidth", within ? fabs(swept) + 2 * chirp->width : 0.5 - lowest);
    bss_announce(&self->listener, "chirp", position + from, source, &fields);
}

/* The frames of one window that are analysed, either side of the first that is put out. */
typedef struct {
    size_t behind, ahead, written;
} extent;

/* The last window takes the margin with it, and a short one looks farther back instead. */
static extent extent_of(const chirp_separator* self, const bss_window* window, size_t start)
{
    const size_t ahead = bss_min(window->frames - start, self->window + MARGIN);
    return (extent){bss_min(window->position + start, self->window + 2 * MARGIN - ahead), ahead,
                    ahead < self->window + MARGIN ? ahead : self->window};
}

typedef struct {
    const chirp_separator* separator;
    const bss_window* window;
} group;

static void fit_window(void* state, size_t index, size_t thread)
{
    (void)thread;
    const group* all = state;
    const size_t start = index * all->separator->window;
    const extent own = extent_of(all->separator, all->window, start);
    bss_chirp_pursuit_run(all->separator->pursuits[index], all->window->in,
                          (ptrdiff_t)start - (ptrdiff_t)own.behind, own.behind + own.ahead);
}

static size_t need(const void* state)
{
    const chirp_separator* self = state;
    return (self->group - self->next) * self->window + MARGIN;
}

static size_t step(void* state, const bss_window* window)
{
    chirp_separator* self = state;
    if (self->next == 0) {
        const size_t whole = (window->frames - bss_min(window->frames, MARGIN)) / self->window;
        bss_run_parts(self->workers, fit_window, &(group){self, window},
                      bss_min(whole + 1, self->group));
    }
    const bss_chirp_pursuit* pursuit = self->pursuits[self->next];
    const bss_sample_type type = pursuit->residual.type;
    const size_t behind = extent_of(self, window, 0).behind;
    const size_t written = extent_of(self, window, 0).written;
    const uint64_t position = window->position - behind;
    bss_chirp_sources_assign(&self->tracker, pursuit, position);

    for (size_t j = 0; j < bss_sparse_outputs(&self->tracker.sources); j++) {
        memset(window->out[j], 0, written * type * sizeof(float));
    }
    double parameters[BSS_MAX_SOURCES] = {0};
    for (size_t i = 0; i < pursuit->count; i++) {
        const bss_chirp* chirp = &pursuit->chirps[i];
        const int source = self->tracker.owners[i];
        const size_t from = bss_max(chirp->start, behind);
        const size_t to = bss_min(chirp->end, behind + written);
        if (source != BSS_NO_SOURCE && from < to) {
            add_to_output(self, chirp, source, from, to,
                          window->out[source] + (from - behind) * type);
            announce(self, chirp, source, from, to, position);
            parameters[source] += chirp->width > 0 ? INFINITY : PLAIN_PARAMETERS;
        }
    }
    for (size_t j = 0; j < BSS_MAX_SOURCES; j++) {
        self->purity.parameters[j] = isfinite(parameters[j]) ? parameters[j] : 0;
    }
    bss_purity_measure(&self->purity, &self->tracker.sources, window, written);
    self->next = (self->next + 1) % self->group;
    return written;
}

static size_t outputs(const void* state)
{
    return bss_sparse_outputs(&((const chirp_separator*)state)->tracker.sources);
}

static void report(void* state, bss_fields* fields)
{
    chirp_separator* self = state;
    bss_chirp_sources* tracker = &self->tracker;
    const size_t count = outputs(self);
    self->reported = tracker->sources;
    bss_chirp_sources_keep_real(tracker, self->reported.columns);
    bss_sparse_report(&self->reported, "chirps", fields);
    bss_purity_report(&self->purity, count, fields);
    bss_add_numbers(fields, "chirp_rates", tracker->rates, count);
    bss_add_numbers(fields, "start_frequencies", tracker->start_frequencies, count);
    if (self->sample_rate > 0) {
        for (size_t j = 0; j < count; j++) {
            self->in_hertz[0][j] = tracker->rates[j] * self->sample_rate * self->sample_rate;
            self->in_hertz[1][j] = tracker->start_frequencies[j] * self->sample_rate;
        }
        bss_add_numbers(fields, "chirp_rates_hz_per_s", self->in_hertz[0], count);
        bss_add_numbers(fields, "start_frequencies_hz", self->in_hertz[1], count);
    }
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    chirp_separator* self = BSS_TAKE(arena, chirp_separator, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->window = (size_t)values[WINDOW].number;
    if (config->length > 0) {
        self->window = bss_min(self->window, config->length);
    }
    const size_t group_frames = config->length >= LONG_RECORDING ? GROUP_FRAMES : 0;
    self->group = bss_max(bss_min(group_frames / self->window, LARGEST_GROUP), 1);
    self->workers = bss_workers_take(arena, bss_min(config->threads, self->group));
    for (size_t i = 0; i < self->group; i++) {
        self->pursuits[i] = bss_chirp_pursuit_create(arena, config->channels, config->type,
                                                     self->window + 2 * MARGIN);
    }
    self->tracker.sources.channels = config->channels;
    self->tracker.sources.wanted = config->sources;
    self->purity = bss_purity_take(arena, config->type, false);
    self->listener = config->listener;
    self->sample_rate = values[SAMPLE_RATE].number;
    *stage = (bss_stage){.state = self,
                         .history = self->window + 2 * MARGIN,
                         .reach = need(self),
                         .hop = self->window + MARGIN,
                         .capacity = bss_sparse_capacity(&self->tracker.sources),
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}

const bss_method bss_method_frft = {
    {"frft", "Chirps, plain or modulated, even more of them than antennas", options}, create};
