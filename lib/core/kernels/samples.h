/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over samples that most methods share. Signals are planar: one array a channel. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

typedef struct {
    /* Copies floats, with 0 for each that is NaN or beyond `limit`. Returns how many were. */
    size_t (*copy_finite)(float* to, const float* from, size_t count, float limit);

    /* out[r] = sum over c of matrix[r * columns + c] * in[c], plus offsets[r] unless that is NULL.
     * Real signals use the real parts. At most BSS_MAX_CHANNELS columns; not in place. */
    void (*mix)(bss_sample_type type, const double _Complex* matrix, const double _Complex* offsets,
                size_t rows, size_t columns, const float* const* in, float* const* out,
                size_t frames);

    /* sums[r * columns + c] = sum over time of a[r] * conj(b[c]). Half the work if a == b. */
    void (*correlate)(bss_sample_type type, const float* const* a, size_t rows,
                      const float* const* b, size_t columns, size_t frames, double _Complex* sums);

    double _Complex (*sum)(bss_sample_type type, const float* in, size_t frames);
    /* The sum of the floats' squares. */
    double (*energy)(const float* in, size_t count);
} bss_sample_kernels;

BSS_DECLARE_KERNELS(bss_sample_kernels);
