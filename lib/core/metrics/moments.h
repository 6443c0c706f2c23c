/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Means and correlations in double precision. Summed as floats, they would lose whatever lies
 * 70 dB below the signal, and differently for each vector width. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

typedef struct {
    double complex (*mean)(bss_sample_type type, const float* in, size_t frames);
    /* means[i] = the mean over time of conj(a[i]) b. */
    void (*correlate)(bss_sample_type type, const float* const* a, size_t count, const float* b,
                      size_t frames, double complex* means);
} bss_moment_kernels;

BSS_DECLARE_KERNELS(bss_moment_kernels);
