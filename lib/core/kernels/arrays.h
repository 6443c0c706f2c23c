/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Element-wise loops over single arrays. Plain products are VOLK's, which is as fast: call
 * volk_32fc_x2_multiply_32fc and its kin directly. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

enum { BSS_MOST_RANKED = 256 };

typedef struct {
    /* sum += gain * in, or its real part alone if `type` is real. */
    void (*add_scaled)(bss_sample_type type, float _Complex* sum, const float _Complex* in,
                       float _Complex gain, size_t count);

    /* out = (in - offset) * carrier * gain; may be in place. */
    void (*modulate)(float _Complex* out, const float _Complex* in, float _Complex offset,
                     const float _Complex* carrier, float _Complex gain, size_t count);

    /* Complex out = gain * in; not in place. */
    void (*to_complex)(bss_sample_type type, float _Complex* out, const float* in, float gain,
                       size_t count);

    /* sum += weight |in|^2 */
    void (*add_power)(float* sum, const float _Complex* in, float weight, size_t count);

    /* The sum of |in|. */
    double (*magnitude_sum)(const float _Complex* in, size_t count);

    /* Where the largest, to within 0.01%, of at most BSS_MOST_RANKED values is. None is negative.
     * Three times as fast as volk_32f_index_max_32u. */
    size_t (*largest)(const float* values, size_t count);
} bss_array_kernels;

BSS_DECLARE_KERNELS(bss_array_kernels);

/* VOLK's sums, as values. */
float _Complex bss_inner_product(const float _Complex* a, const float _Complex* b,
                                 size_t count); /* of a conj(b) */
float _Complex bss_dot_product(const float _Complex* a, const float _Complex* b, size_t count);
float bss_sum(const float* values, size_t count);
