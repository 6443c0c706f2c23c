/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Takes one transmission out of the waterfall, with the Wiener weights of each bin and moment:
 *   w(f, t) = p(f) R(f, t)^-1 a,   R = floor(f) I + sum of p(f) a a^H over the tracks that are on.
 * So a null is spent only on what shares both its frequency and its time. */
#pragma once

#include "kernels/arrays.h"
#include "scan/survey.h"

/* Powers times input samples. */
typedef struct {
    double signal, error;
} bss_fidelity;

double bss_fidelity_db(bss_fidelity fidelity);

typedef struct {
    const bss_array_kernels* kernels;
    const bss_transforms* transforms;
    float complex* weights; /* for each antenna, a slice */
    float complex *spectrum, *samples;
    float complex* rows;
} bss_combiner;

bss_combiner bss_combiner_take(bss_arena* arena, const bss_band_survey* survey, size_t thread);

/* Fills `rows` with the slice of each of the block's rows, and of the one after them; the output is
 * `gain` times the source. Returns how good that is. */
bss_fidelity bss_combine_track(bss_combiner* combiner, const bss_band_survey* survey,
                               const bss_track* track, bss_span slice, double complex gain);
