/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The weighted least-squares sums over the bins of two outputs' cross-spectrum. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stddef.h>

/* In each bin, cross - noise = signal[0] e_0 + signal[1] e_1 + an error, whose variance is in
 * proportion to the product of the outputs' powers. */
typedef struct {
    size_t bins; /* a multiple of 16 */
    const float* cross;
    double complex noise;
    const float *inverse_power[2], *signal[2], *offset[2];
    const float*
        trust[2]; /* 0 to 1; a bin counts as far as either output is more than noise there */
} bss_bin_pair;

typedef struct {
    double complex gradient[2];
    double hessian_diagonal[2], hessian_cross;
} bss_bin_sums;

typedef struct {
    /* `slope` has each signal multiplied by its offset in frequency. */
    void (*weigh_bins)(const bss_bin_pair* pair, bss_bin_sums* level, bss_bin_sums* slope);
} bss_bin_kernels;

BSS_DECLARE_KERNELS(bss_bin_kernels);
