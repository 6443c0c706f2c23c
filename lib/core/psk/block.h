/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One block of working samples: its symbols, and what is left when their waveforms are taken away.
 *
 * A block needs nothing from its neighbours, so blocks can be walked either way or done again. The
 * symbols of a margin at each end are detected too, but only the core's are trusted. */
#pragma once

#include "base/workers.h"
#include "kernels/arrays.h"
#include "kernels/products.h"
#include "kernels/sweeps.h"
#include "psk/metric.h"
#include "psk/model.h"
#include "psk/search.h"

enum {
    BSS_PSK_MOST_CORE = 96,   /* segments */
    BSS_PSK_MOST_MARGIN = 10, /* segments */
    BSS_PSK_MOST_SEGMENTS = BSS_PSK_MOST_CORE + 2 * BSS_PSK_MOST_MARGIN,
    BSS_PSK_MOST_SAMPLES = BSS_PSK_MOST_SEGMENTS * BSS_PSK_SEGMENT,
    BSS_PSK_MOST_SYMBOLS = BSS_PSK_MOST_SAMPLES * 5 / 9, /* of one signal */
    BSS_PSK_MOST_LAGS = 4096,                            /* in a correlation of pulses */
    BSS_PSK_MOST_PIECES = 8,                             /* into which a search is cut */
};

typedef float complex bss_psk_gains[BSS_PSK_ANTENNAS][BSS_PSK_MOST_SEGMENTS];

/* One signal's part in a block. */
typedef struct {
    bss_psk_filter filter;
    int64_t first;       /* symbol */
    bss_psk_instants at; /* from the block's origin */
    bss_psk_clock prior; /* before this block was seen */
    bss_psk_gains gains; /* beside `carrier` */

    float complex* carrier;

    float* costs[BSS_PSK_MOST_POINTS];
    float complex* symbols; /* from which `wave` was made */
    float variance;         /* of each of them, if they are posterior means */
    float complex *wave, *slope;
    float wave_energies[BSS_PSK_MOST_SEGMENTS], slope_energies[BSS_PSK_MOST_SEGMENTS];
    bss_psk_gains gain_errors; /* the residual's correlation with `wave` */

    /* With this signal as the later: the difference of carriers for which each was made. */
    double correlated_at[BSS_PSK_SIGNALS];
} bss_psk_lane;

typedef struct {
    float complex* carrier;
    bss_psk_gains gains; /* by which it has been taken from the samples */
} bss_psk_tone_lane;

typedef enum {
    BSS_PSK_HARD,     /* the likeliest points */
    BSS_PSK_UNBIASED, /* posterior means where symbols are sliced one by one, as EM needs */
    BSS_PSK_SOFT,     /* posterior means */
} bss_psk_decisions;

typedef struct {
    const bss_psk_kernels* kernels;
    const bss_psk_search_kernels* search_kernels;
    const bss_product_kernels* products;
    const bss_array_kernels* arrays;
    const bss_sweep_kernels* sweeps;
    bss_psk_pulse_workspace pulses;
    bss_psk_search search;
    bss_workers* workers;
    bss_psk_search_scratch scratches[BSS_PSK_MOST_PIECES]; /* by thread */
    size_t survivors;                                      /* the most that the search may keep */

    size_t antennas;
    double pass;
    int64_t origin;
    size_t segments, margin;
    size_t heard_from, heard_to; /* the samples that exist */
    float complex *samples[BSS_PSK_ANTENNAS], *residual[BSS_PSK_ANTENNAS];
    /* Of the residual, by the metric's two weights. */
    float energies[BSS_PSK_MOST_SEGMENTS], quiet_energies[BSS_PSK_MOST_SEGMENTS];
    bss_psk_lane lanes[BSS_PSK_SIGNALS];
    bss_psk_tone_lane tones[BSS_PSK_TONES];
    bss_matrix precision;  /* the inverse of the noise's covariance */
    bss_psk_metric metric; /* white until the block is detected */
    bool searched;         /* else each symbol was sliced on its own */
    /* One signal alone on one antenna, with a Nyquist pulse: `soft` holds its symbols, at these
     * gains. */
    bool plain;
    float complex sliced_gains[BSS_PSK_MOST_SEGMENTS];
    double mean_survivors;
    double correlation_step; /* samples */

    float complex *baseband, *soft; /* scratch */
    float* snrs;
} bss_psk_block;

bss_psk_block* bss_psk_block_take(bss_arena* arena, size_t antennas, size_t most_survivors,
                                  size_t threads);

/* Drops the filters that it keeps for as long as they are near enough. */
void bss_psk_block_forget(bss_psk_block* block);

/* Loads a core of so many segments, less the model's tones, and predicts its gains and clocks. */
void bss_psk_block_open(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                        int64_t from, size_t segments);

/* Finds each symbol's costs: by a slicer where that loses nothing, else by the joint search. */
void bss_psk_detect(bss_psk_block* block, bss_psk_model* model);

/* Makes each signal's waveform from its costs, and then the residual. */
void bss_psk_remodulate(bss_psk_block* block, const bss_psk_model* model,
                        bss_psk_decisions decisions);

/* Makes a lane's waveform from its `symbols`. */
void bss_psk_modulate(bss_psk_block* block, bss_psk_lane* lane);

/* Makes the residual again, after the gains have changed. */
void bss_psk_cancel(bss_psk_block* block, const bss_psk_model* model);

/* Takes a waveform, times its gains, from each antenna of `from`. */
void bss_psk_subtract_wave(const bss_psk_block* block, const float complex* wave,
                           const bss_psk_gains gains, float complex* const* from);

/* Into `baseband`: the antennas of `in`, combined for one signal through the inverse of a
 * covariance, at 0 Hz. With `unit_gain` the signal comes out as it was sent. `snrs` gets the Es/N0
 * of each of its symbols. */
void bss_psk_combine(bss_psk_block* block, const bss_psk_lane* lane, float complex* const* in,
                     const bss_matrix* precision, bool unit_gain);

/* A signal's symbols between two times, which count from the origin, and the index of the first in
 * its lane. */
bss_psk_instants bss_psk_symbols_between(const bss_psk_lane* lane, double from, double to,
                                         size_t* first);

static inline size_t bss_psk_core_end(const bss_psk_block* block)
{
    return block->segments - block->margin;
}

static inline bool bss_psk_is_in_core(const bss_psk_block* block, size_t segment)
{
    return segment >= block->margin && segment < bss_psk_core_end(block);
}

static inline bss_psk_instants bss_psk_core_symbols(const bss_psk_block* block,
                                                    const bss_psk_lane* lane, size_t* first)
{
    return bss_psk_symbols_between(lane, (double)(block->margin * BSS_PSK_SEGMENT),
                                   (double)(bss_psk_core_end(block) * BSS_PSK_SEGMENT), first);
}

/* The segment in which a time lies, or the nearest. */
static inline size_t bss_psk_segment_at(const bss_psk_block* block, double time)
{
    return (size_t)bss_clamp(time / BSS_PSK_SEGMENT, 0, (double)block->segments - 1);
}

/* How many of a lane's symbols lie in a segment or before it. */
static inline size_t bss_psk_segment_end(const bss_psk_block* block, const bss_psk_lane* lane,
                                         size_t segment)
{
    const double reached =
        ((double)((segment + 1) * BSS_PSK_SEGMENT) - lane->at.time) / lane->at.period + 1;
    return segment + 1 < block->segments ? (size_t)bss_clamp(reached, 0, (double)lane->at.count)
                                         : lane->at.count;
}

/* a^H b in the block's metric, between two segments' gains. */
static inline double complex bss_psk_gain_product(const bss_psk_block* block, const bss_psk_gains a,
                                                  size_t i, const bss_psk_gains b, size_t j)
{
    double complex left[BSS_PSK_ANTENNAS], right[BSS_PSK_ANTENNAS];
    for (size_t r = 0; r < block->antennas; r++) {
        left[r] = a[r][i];
        right[r] = b[r][j];
    }
    return bss_psk_product(&block->metric, left, right);
}

static inline double bss_psk_gain_power(const bss_psk_block* block, const bss_psk_gains gains,
                                        size_t segment)
{
    return creal(bss_psk_gain_product(block, gains, segment, gains, segment));
}

/* Of the samples, over the antennas. */
void bss_psk_core_covariance(const bss_psk_block* block, bss_matrix* covariance);

/* Its angle is the gains' mean turn in a segment. */
double complex bss_psk_gain_turn(const bss_psk_block* block, const bss_psk_gains gains,
                                 size_t first, size_t last);

/* a^H matrix b, for the gains in one segment. */
double complex bss_psk_coupling(const bss_matrix* matrix, const bss_psk_lane* a,
                                const bss_psk_lane* b, size_t segment);

/* matrix += weight gains gains^H */
void bss_psk_add_signature(bss_matrix* matrix, const bss_psk_lane* lane, size_t segment,
                           double weight);
