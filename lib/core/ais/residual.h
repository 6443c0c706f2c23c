/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One channel's recent samples, less the bursts that have been explained. */
#pragma once

#include "ais/track.h"
#include "kernels/arrays.h"

#define BSS_AIS_SILENCE 1e-34 /* a power below any signal's */

typedef struct {
    float complex* samples[BSS_AIS_MAX_ANTENNAS];
    float* model_error; /* the power, on one antenna, that imperfect subtraction may have left */
    int antennas, length;
    int padding; /* the last samples, which come after the stream's end */
    const bss_array_kernels* kernels;
} bss_ais_residual;

/* The mean over the antennas. */
float bss_ais_track_power(const bss_ais_track* track, int antennas);

void bss_ais_subtract(bss_ais_residual* residual, const bss_ais_track* track);
void bss_ais_restore(bss_ais_residual* residual, const bss_ais_track* track);

/* The mean over samples [from, to) and over the antennas. */
float bss_ais_residual_power(const bss_ais_residual* residual, int from, int to);

/* A lower triangular matrix that makes some stretch of the residual white, with unit power. */
typedef struct {
    float complex matrix[BSS_AIS_MAX_ANTENNAS][BSS_AIS_MAX_ANTENNAS];
    int antennas;
} bss_ais_whitening;

/* From samples [from, to), with their doubt. Sums of `smoothing` samples are whitened: at 1 that
 * is all the power, and at a symbol's length it is the noise density where a burst lies, whose
 * carrier is given. */
bss_ais_whitening bss_ais_whitening_of(const bss_ais_residual* residual, int from, int to,
                                       int smoothing, float carrier);

/* Returns the power of the result. */
float bss_ais_whiten_vector(const bss_ais_whitening* whitening, const float complex* vector,
                            float complex* white);

/* Whitens samples [from, from + length) into rows that are `stride` apart. */
void bss_ais_whiten(const bss_ais_whitening* whitening, const bss_ais_residual* residual, int from,
                    int length, float complex* white, int stride);
