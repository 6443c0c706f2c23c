/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over the waterfall's cells. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stddef.h>

typedef struct {
    /* The largest |in|^2, to within a factor of 2. `count` is a multiple of 16. */
    float (*peak_power)(const float complex* in, size_t count);

    /* sum[i] += the sum over antennas c of weights[c * count + i] * cells[c * stride + i]. */
    void (*combine)(const float complex* weights, const float complex* cells, size_t stride,
                    size_t antennas, size_t count, float complex* sum);

    /* sum[i] += the sum over antennas c of weights[c] |cells[c * count + i]|^2. `count` is a
     * multiple of 16. */
    void (*add_powers)(const float* weights, const float complex* cells, size_t antennas,
                       size_t count, float* sum);
} bss_waterfall_kernels;

BSS_DECLARE_KERNELS(bss_waterfall_kernels);
