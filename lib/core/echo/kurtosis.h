/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How far a signal is from Gaussian, and which way is further. */
#pragma once

#include "echo/window.h"

/* Gaussian symbols, filtered, can reach this kurtosis through their symbol clock; bursts pass it.
 */
#define BSS_BURSTY_KURTOSIS 0.45

typedef struct {
    double power;
    double outlier_share; /* the share of that power which lies far outside a Gaussian's range */
    double kurtosis;      /* fourth cumulant over power squared; 0 for silence */
    double support;       /* the fewest samples that could make a positive kurtosis so large */
    double noise_bound; /* over the signal, that any source could carry and still look like this */
    bool constant_modulus;
    double score_variance; /* power of the score's part that is unlike the signal, over the rest */
} bss_kurtosis;

/* Measures `y`, and writes the gradient of its fourth cumulant to `score`: a signal that correlates
 * with the dominant source in `y`, hardly with the others, and not with Gaussian noise (Shalvi and
 * Weinstein, "Super-exponential methods for blind deconvolution", 1993). Spoils `scratch`. */
bss_kurtosis bss_kurtosis_score(const bss_echo_window* window, const float* y, float* score,
                                float* scratch);
