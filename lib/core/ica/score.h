/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The part of a signal's score function that a Gaussian lacks, from its own density estimate. */
#pragma once

#include "dsp/line.h"
#include "ica/density.h"
#include "math/signals.h"

typedef struct {
    const bss_sample_kernels* samples;
    bss_density_settings settings;
    bss_density density;
    bss_line_finder coarse, fine;
    bss_signals scratch, parts;
} bss_scorer;

/* phi(y + d) is about phi(y) + slope d + twist c^2 conj(d), where c = exp(j (phase + rate n)) is
 * the carrier of a signal that, like BPSK, lies along one turning line. Otherwise `twist` is 0. */
typedef struct {
    double slope, power;
    double twist, phase, rate;
} bss_score;

bss_scorer bss_scorer_take(bss_arena* arena, bss_sample_type type, size_t most_frames,
                           bss_density_settings settings);

/* Replaces a signal of about unit power by its score. It is zero in all but this `share` of the
 * frames. */
bss_score bss_score_signal(bss_scorer* scorer, bss_sample_type type, float* signal, size_t frames,
                           double share);
