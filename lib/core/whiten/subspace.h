/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The principal axes of some channels, split into a signal and a noise subspace. */
#pragma once

#include "dsp/line.h"
#include "dsp/spectra.h"
#include "math/entries.h"

/* Frames that the noise and the count are judged from: plenty, and the most. */
enum { BSS_JUDGED_FRAMES = 16384, BSS_MOST_JUDGED_FRAMES = 32768 };

/* The few frames, if any, that stand far out of the rest. */
enum { BSS_MOST_OUTLIERS = 32 };
typedef struct {
    size_t count, at[BSS_MOST_OUTLIERS];
    double energy; /* of them all beyond a Gaussian's reach, over that of one axis */
} bss_outliers;

typedef struct {
    size_t rank;    /* axes that hold anything; zero and duplicated channels add none */
    size_t sources; /* axes that hold more than noise */
    double noise;   /* power on each channel; 0 if it cannot be told from the sources */
    /* The power that it would have if it filled the band at its level under the signals. */
    double noise_density;
    bool is_doubtful;                /* the strongest axis taken for noise may yet be a source */
    double powers[BSS_MAX_CHANNELS]; /* along each axis, falling */
    double _Complex means[BSS_MAX_CHANNELS];
    bss_outliers outliers;
    bss_matrix axes; /* unit columns */
} bss_subspace;

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    bss_signals components; /* along the last axes found, at unit power, over the frames judged */
    bss_cross_spectra spectra; /* of the components */
    bss_line_finder lines;
    bss_signals scratch, moments, shadows;
} bss_subspace_estimator;

bss_subspace_estimator bss_subspace_estimator_take(bss_arena* arena, bss_sample_type type,
                                                   size_t channels);

/* What is known before a count; {0} for nothing. */
typedef struct {
    size_t expected; /* up to this many, a hint of a source is enough */
    bool exactly;    /* there are just so many, as far as the rank allows */
    double mirror;   /* radians a sample by which an I/Q image lies off the conjugate */
} bss_count_prior;

/* The axes come from all of `channels`, less their means; the count and the noise from the first
 * `judged` frames. */
bss_subspace bss_estimate_subspace(bss_subspace_estimator* estimator, const bss_signals* channels,
                                   size_t judged, bss_count_prior prior);

/* Of each frame, in the estimator's scratch. */
const float* bss_squared_norms(const bss_subspace_estimator* estimator,
                               const bss_signals* components);

/* Takes the channels to their `outputs` strongest components, uncorrelated and of unit power.
 * Rows beyond the rank are zero. */
void bss_subspace_whitening(const bss_subspace* subspace, size_t outputs, bss_matrix* whitening);
