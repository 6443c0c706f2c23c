/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "hop": hoppers, bursts and speech, on any number of antennas from two. */
#include "base/status.h"
#include "separator/method.h"
#include "sparse/hop_filter.h"
#include "sparse/hop_tracker.h"
#include "sparse/purity.h"

#include <string.h>

/* Frames analysed before and after those put out. Hops are followed into the look-ahead, so that
 * one that ends there is announced before its first frame goes out. */
enum { HISTORY = 2 * BSS_LONGEST_SLICE, LOOK_AHEAD = 2 * BSS_LONGEST_SLICE };
/* Slices that the filter wants on each side of one that it estimates. */
enum { CONTEXT_SLICES = 4 };

enum { WINDOW, SLICE };
static const bss_option options[] = {
    [WINDOW] = {"window", BSS_OPTION_INTEGER, 32768, 8192, 1 << 20, NULL,
                "samples over which directions are found; rounded up to a multiple of 1024"},
    [SLICE] = {"fft_size", BSS_OPTION_INTEGER, 0, 0, BSS_LONGEST_SLICE, NULL,
               "points of the short-time transform, a power of two from 64; 0 takes the sparsest"},
    {NULL},
};

typedef struct {
    bss_spectrogram spectrogram;
    bss_hop_directions directions;
    bss_hop_filter filter;
    bss_purity purity;
    bss_hop_tracker trackers[BSS_MAX_SOURCES];
    float complex* sums[BSS_MAX_SOURCES]; /* the outputs, from half a slice before the window */
    size_t window, given_size, size;
    uint64_t tracked; /* the trackers have had the slices centred before this frame */
} hop_separator;

static void track_hops(hop_separator* self, size_t slice, uint64_t centre)
{
    const double noise_margin = 10;
    const double peak_margin = 0.1;
    const bss_spectrogram* spectrogram = &self->spectrogram;
    for (size_t j = 0; j < self->directions.sources.found; j++) {
        const double threshold = fmax(noise_margin * self->directions.noise,
                                      peak_margin * self->directions.histories[j].peak);
        bss_hop_tracker_add(&self->trackers[j], spectrogram, centre,
                            bss_hop_filter_row(&self->filter, self->filter.real, slice, j),
                            bss_hop_filter_row(&self->filter, self->filter.imaginary, slice, j),
                            (float)bss_clamp(threshold / pow(spectrogram->scale, 2), 1e-9, 1e30));
    }
    self->tracked = centre + 1;
}

static float complex* first_frame(const hop_separator* self, size_t source)
{
    return self->sums[source] + BSS_LONGEST_SLICE / 2;
}

static void add_slice(hop_separator* self, size_t slice)
{
    bss_spectrogram* spectrogram = &self->spectrogram;
    const size_t half = spectrogram->size / 2;
    for (size_t j = 0; j < self->directions.sources.found; j++) {
        bss_spectrogram_synthesise(
            spectrogram, bss_hop_filter_row(&self->filter, self->filter.real, slice, j),
            bss_hop_filter_row(&self->filter, self->filter.imaginary, slice, j),
            first_frame(self, j) - half + slice * half);
    }
}

/* Whether all sources are hoppers, and some so strong that its clicks stand above the noise. */
static bool has_clicks(const hop_separator* self)
{
    const double least_peak = 300; /* times the noise */
    const bss_hop_directions* directions = &self->directions;
    bool strong = false;
    for (size_t j = 0; j < directions->sources.found; j++) {
        if (!bss_hop_is_narrow(&directions->histories[j])) {
            return false;
        }
        strong |= directions->histories[j].peak > least_peak * directions->noise;
    }
    return strong && self->size > BSS_SHORTEST_SLICE;
}

static void separate_tones(hop_separator* self, const bss_window* window, size_t behind,
                           bool clicks)
{
    const bss_spectrogram* spectrogram = &self->spectrogram;
    const bss_sparse_sources* sources = &self->directions.sources;
    const bool crowded = sources->found > sources->channels;
    bss_hop_filter_run(
        &self->filter, spectrogram, &self->directions,
        (bss_hop_filter_plan){.passes = 4, .slices = 5, .reach = 2, .exclusive = crowded});
    for (size_t t = 0; t < spectrogram->slices; t++) {
        const uint64_t centre = window->position - behind + t * self->size / 2;
        if (centre >= bss_max(self->tracked, window->position) &&
            (window->last || t + CONTEXT_SLICES <= spectrogram->slices)) {
            track_hops(self, t, centre);
        }
        if (clicks) {
            bss_hop_filter_drop_skirts(&self->filter, t);
        }
        add_slice(self, t);
    }
}

/* Each change of frequency is a click, which covers the band and so meets every other hopper's in a
 * long slice. With the tones subtracted, short slices tell the clicks apart by their times. */
static void separate_clicks(hop_separator* self, size_t frames)
{
    bss_spectrogram* spectrogram = &self->spectrogram;
    const bss_sparse_sources* sources = &self->directions.sources;
    spectrogram->frames = bss_min(spectrogram->frames, frames + self->size);
    for (size_t j = 0; j < sources->found; j++) {
        for (size_t c = 0; c < sources->channels; c++) {
            spectrogram->arrays->add_scaled(
                spectrogram->type, spectrogram->samples[c], first_frame(self, j),
                (float complex) - sources->columns[j].at[c], spectrogram->frames);
        }
    }
    bss_spectrogram_analyse(spectrogram, bss_max(self->size / 8, BSS_SHORTEST_SLICE));
    bss_hop_filter_run(&self->filter, spectrogram, &self->directions,
                       (bss_hop_filter_plan){.passes = 2, .slices = 1, .reach = 3});
    for (size_t t = 0; t < spectrogram->slices; t++) {
        add_slice(self, t);
    }
}

static void separate(hop_separator* self, const bss_window* window, size_t behind, size_t written)
{
    const bss_spectrogram* spectrogram = &self->spectrogram;
    const size_t sources = self->directions.sources.found;
    const bool clicks = has_clicks(self);
    for (size_t j = 0; j < sources; j++) {
        memset(self->sums[j], 0,
               (spectrogram->frames + 2 * BSS_LONGEST_SLICE) * sizeof(float complex));
        self->trackers[j].end = window->position + window->frames;
    }
    separate_tones(self, window, behind, clicks);
    for (size_t j = 0; window->last && j < sources; j++) {
        bss_hop_tracker_flush(&self->trackers[j], spectrogram);
    }
    if (clicks) {
        separate_clicks(self, behind + written);
    }
    for (size_t j = 0; j < sources; j++) {
        bss_sparse_store(window->out[j], spectrogram->type, first_frame(self, j) + behind, written,
                         (float)spectrogram->scale);
    }
}

static size_t step(void* state, const bss_window* window)
{
    hop_separator* self = state;
    bss_spectrogram* spectrogram = &self->spectrogram;
    const bss_sparse_sources* sources = &self->directions.sources;
    const size_t written = window->last ? window->frames : self->window;
    /* The slice size is settled along with the first source, as hops are tracked in its bins. */
    const bool settled = sources->found > 0;
    const size_t context = settled && !window->last ? CONTEXT_SLICES * self->size / 2 : HISTORY;
    const size_t behind = bss_min(window->position, context);

    bss_spectrogram_load(spectrogram, window->in, -(ptrdiff_t)behind, behind + window->frames);
    if (!settled) {
        self->size =
            self->given_size ? self->given_size : bss_spectrogram_sparsest_size(spectrogram);
    }
    bss_spectrogram_analyse(spectrogram, self->size);
    bss_hop_directions_update(&self->directions, spectrogram, window->last && behind == 0);

    for (size_t j = sources->found; j < bss_sparse_outputs(sources); j++) {
        memset(window->out[j], 0, written * spectrogram->type * sizeof(float));
    }
    if (sources->found > 0) {
        separate(self, window, behind, written);
        bss_purity_measure(&self->purity, sources, window, written);
    }
    return written;
}

static size_t outputs(const void* state)
{
    return bss_sparse_outputs(&((const hop_separator*)state)->directions.sources);
}

static void report(void* state, bss_fields* fields)
{
    hop_separator* self = state;
    bss_sparse_report(&self->directions.sources, "sparse sources", fields);
    bss_purity_report(&self->purity, outputs(self), fields);
    bss_add_integer(fields, "fft_size", (int64_t)self->size);
    bss_add_number(fields, "noise_power", self->directions.noise);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    const size_t size = (size_t)values[SLICE].number;
    if (config->channels < 2) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "hop tells sources apart by direction, so it needs at least 2 channels");
    }
    if (size > 0 && (size < BSS_SHORTEST_SLICE || size != bss_next_power_of_two(size))) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "fft_size must be 0 or a power of two from %d to %d, not %zu",
                        BSS_SHORTEST_SLICE, BSS_LONGEST_SLICE, size);
    }
    hop_separator* self = BSS_TAKE(arena, hop_separator, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->window = bss_round_up((size_t)values[WINDOW].number, BSS_LONGEST_SLICE / 2);
    self->given_size = size;
    self->purity = bss_purity_take(arena, config->type, true);
    self->directions.points = bss_hop_points_take(arena);
    self->directions.sources.channels = config->channels;
    self->directions.sources.wanted = config->sources;
    const size_t capacity = bss_sparse_capacity(&self->directions.sources);
    const size_t most_frames = HISTORY + self->window + LOOK_AHEAD;
    bss_spectrogram_init(&self->spectrogram, arena, config->channels, config->type, most_frames);
    bss_hop_filter_init(&self->filter, arena, capacity, most_frames, config->threads);
    for (size_t j = 0; j < capacity; j++) {
        self->sums[j] =
            bss_arena_take_raw(arena, most_frames + 2 * BSS_LONGEST_SLICE, sizeof(float complex));
        self->trackers[j] = (bss_hop_tracker){.listener = config->listener, .output = (int)j};
    }
    *stage = (bss_stage){.state = self,
                         .history = HISTORY,
                         .reach = self->window + LOOK_AHEAD,
                         .hop = self->window + LOOK_AHEAD,
                         .capacity = capacity,
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}

const bss_method bss_method_hop = {
    {"hop", "Hoppers, bursts and speech, even more of them than antennas", options}, create};
