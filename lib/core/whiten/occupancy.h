/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which part of the band the signals occupy, and what the noise is like in the rest. */
#pragma once

#include "dsp/spectra.h"

/* The noise's covariance across the channels, up to a factor: colouring colouring^H. */
typedef struct {
    bool is_white; /* both matrices are then the identity */
    bool is_known; /* it has been seen, and not assumed */
    bss_matrix colouring, whitening;
} bss_noise_shape;

bss_noise_shape bss_white_noise(size_t channels);

typedef struct {
    double centre, width; /* cycles a sample; for real signals, of the positive frequencies */
    bool has_gaps;        /* free parts within that, as between channels */
    bss_noise_shape noise;
    double noise_density;          /* where the noise was seen, in whitened units; else 0 */
    double levels[BSS_CROSS_BINS]; /* of the weakest dimension, in the same units */
    double median;                 /* of those, or of a wider band's if that is lower */
} bss_occupancy;

/* The spectra are of channels that were divided by `amplitudes`. A noise shape that `is_known` is
 * kept. The width is 1 if the signals fill the band. */
bss_occupancy bss_find_occupancy(const bss_cross_spectra* spectra, bss_sample_type type,
                                 const double* amplitudes, const bss_noise_shape* noise,
                                 double median);
