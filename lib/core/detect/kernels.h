/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over the waterfall's cells. Halves are multiples of 32, and rows start on 64 bytes. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    /* Tapers 2 `half` samples, and makes the first butterflies of their FFT: `out` gets a + b and
     * then (a - b) twiddles, for the halves a and b. Returns the largest squared real or imaginary
     * part, over the least such peak of any eighth of the samples. */
    float (*fold)(const float complex* in, const float* taper, const float complex* twiddles,
                  size_t half, float complex* out);

    /* Interleaves the FFTs of those two into `row`, and adds weight |row|^2 to `power`. With
     * `stream`, the row goes past the caches. */
    void (*unfold)(const float complex* in, size_t half, float weight, bool stream,
                   float complex* row, float* power);

    /* sum[i] += the sum over antennas c of weights[c * count + i] * cells[c * stride + i]. */
    void (*combine)(const float complex* weights, const float complex* cells, size_t stride,
                    size_t antennas, size_t count, float complex* sum);

} bss_waterfall_kernels;

BSS_DECLARE_KERNELS(bss_waterfall_kernels);
