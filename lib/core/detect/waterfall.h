/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The recent short-time spectra of every antenna, from which any band can be tuned afterwards.
 *
 * Row r is the spectrum of the `bins` samples centred on sample r * hop, with hop = bins / 2, so
 * rows r to s give back the samples from r * hop up to s * hop. 0 Hz is in the middle bin. */
#pragma once

#include "base/workers.h"
#include "detect/kernels.h"
#include "detect/reel.h"
#include "detect/transforms.h"
#include "dsp/dc.h"
#include "kernels/arrays.h"
#include "math/signals.h"

typedef struct {
    size_t antennas, bins, hop;
    size_t depth; /* rows kept */
    int64_t rows; /* added so far */
    float complex* cells;
    float* powers; /* for each row kept, the sum over the antennas of weight |cell|^2 */
    float weights[BSS_MAX_CHANNELS];
    float complex* twiddles;
    bss_workers* workers;
    bss_transforms* transforms; /* for each of their threads */
    const bss_sample_kernels* samples;
    const bss_array_kernels* arrays;
    const bss_waterfall_kernels* kernels;
    unsigned* gaps; /* for each row kept, a bit for each antenna that has a run of zeros in it */
    bss_dc dc[BSS_MAX_CHANNELS];
    double quietest_at_dc;   /* power in a cell beside it */
    float complex* dc_shape; /* the spectrum of a constant, with 1 at 0 Hz */
} bss_waterfall;

/* `bins` is a power of two from 64 to BSS_MOST_BINS. */
bss_waterfall bss_waterfall_take(bss_arena* arena, size_t antennas, size_t bins, size_t depth,
                                 bss_workers* workers);

/* Empties it, and gives it at most the bins that it was taken with. */
void bss_waterfall_restart(bss_waterfall* waterfall, size_t bins);

/* Adds the rows up to `end`. Each needs the samples up to (row + 1) * hop. */
void bss_waterfall_add(bss_waterfall* waterfall, const bss_reel* reel, int64_t end);

static inline float complex* bss_waterfall_row(const bss_waterfall* waterfall, int64_t row,
                                               size_t antenna)
{
    const size_t place = (size_t)row % waterfall->depth * waterfall->antennas + antenna;
    return waterfall->cells + place * waterfall->bins;
}

static inline float* bss_waterfall_powers(const bss_waterfall* waterfall, int64_t row)
{
    return waterfall->powers + (size_t)row % waterfall->depth * waterfall->bins;
}

/* For cells or weights that have changed since the rows were added. */
void bss_waterfall_sum_powers(bss_waterfall* waterfall, bss_span rows, bss_span bins);

/* Sets the weights to the squares of these gains, from these rows on, unless they are near enough.
 */
void bss_waterfall_weigh(bss_waterfall* waterfall, const float* gains, bss_span rows);

/* The waterfall is larger than the caches, and a band's rows lie too far apart to be foreseen. */
static inline void bss_waterfall_prefetch(const bss_waterfall* waterfall, int64_t row,
                                          size_t antenna, bss_span band)
{
    enum { LINE_CELLS = 8, MOST_CELLS = 256 };
    const float complex* cells = bss_waterfall_row(waterfall, row, antenna);
    for (int64_t bin = band.first; bin < band.end && bin < band.first + MOST_CELLS;
         bin += LINE_CELLS) {
        __builtin_prefetch(cells + bin);
    }
}

/* Whether some antenna falls silent, or comes back, within these rows. */
bool bss_waterfall_has_gap(const bss_waterfall* waterfall, bss_span rows);

/* A slice is a power of two of bins about an even one, which lets its rows join in phase as they
 * are. This is the narrowest that holds the band. It may reach past the waterfall's sides. */
bss_span bss_slice_around(const bss_waterfall* waterfall, bss_span band);

static inline int64_t bss_slice_size(bss_span slice)
{
    const int64_t size = slice.end - slice.first;
    return size > BSS_NARROWEST_SLICE ? size : BSS_NARROWEST_SLICE;
}

/* A band of some rows, in a slice that holds it. */
typedef struct {
    bss_span band, slice, rows;
} bss_tuning;

/* One antenna's band, mixed down to the middle of its slice and decimated to the slice's width.
 * Noise of power P in each of the slice's bins comes out at P gain^2. `room` needs one row more on
 * either side; the result is where the samples begin in it. */
float complex* bss_waterfall_tune(const bss_waterfall* waterfall, const bss_transforms* transforms,
                                  size_t antenna, const bss_tuning* tuning, float gain,
                                  float complex* room);
