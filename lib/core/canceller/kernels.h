/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The canceller's loops over cells of time and frequency. Counts are multiples of 16.
 *
 * A cell keeps all its amplitude up to a limit on its power, and (limit / power)^4 of it beyond. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* A cell of noise passes this many times its mean once in a thousand. */
#define BSS_CHANCE_LEVEL 7.0F

typedef struct {
    double kept_limit; /* the sum of limit times a weak signal's gain, d(gain power) / d(power) */
    double power, kept_power; /* the sums of power, and of gain^2 * power */
} bss_gate_sums;

typedef struct {
    /* The sum over the channels of their cells from `first` on, times their row of weights. */
    void (*combine)(float _Complex* const* cells, size_t first, const float _Complex* weights,
                    size_t channels, size_t bins, float _Complex* sum);
    /* The mean power of noise among cells of which up to three quarters are jammed. Cells of
     * silence are left out. */
    float (*noise_among)(const float* power, size_t count);
    /* Leaves what the gate takes out of the cells. False if that is nothing. */
    bool (*reject)(float _Complex* cells, const float* power, const float* limits, size_t count);
    /* Adds what the gate would do to `sums`. */
    void (*assess)(const float* power, const float* limits, size_t count, bss_gate_sums* sums);
} bss_canceller_kernels;

BSS_DECLARE_KERNELS(bss_canceller_kernels);
