/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The separator's one false-alarm rate, and what follows from it. */
#pragma once

#include "math/quantile.h"

/* Standard deviations that a Gaussian passes, one way, 3 times in a million. */
#define BSS_BEYOND_CHANCE 4.5

/* A leak of -20 dB. What is beyond chance but under this is not worth acting on. */
#define BSS_HARMFUL_LEAK 0.01

/* The most that the mean of so many independent powers reaches, over its expectation. */
static inline double bss_chance_power(double samples)
{
    return bss_gamma_quantile(samples, BSS_BEYOND_CHANCE);
}

/* The most by which the eigenvalues of white noise differ, as a ratio (Marchenko and Pastur, with
 * room for the spread of the extremes). */
static inline double bss_chance_spread(size_t dimensions, double samples)
{
    const double reach = fmin((sqrt((double)dimensions) + 0.7) / sqrt(samples), 0.5);
    return pow((1 + reach) / (1 - reach), 2);
}
