/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Sample-by-sample products, for spectra and higher moments. Counts are in floats unless said. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

/* The largest value below some limit, and how many floats have it. */
typedef struct {
    float value, count;
} bss_peak;

typedef struct {
    /* Complex out = (real + j imaginary) * window, for `frames` frames; `window` holds each weight
     * twice. `imaginary` may be NULL. */
    void (*taper)(const float* real, const float* imaginary, const float* window, float* out,
                  size_t frames);
    void (*multiply)(const float* a, const float* b, float* out, size_t count);
    /* sum += gain a b */
    void (*add_product)(const float* a, const float* b, float gain, float* sum, size_t count);
    /* The real and imaginary parts of a conj(b), for `frames` complex frames. */
    void (*split_product)(const float* a, const float* b, float* real, float* imaginary,
                          size_t frames);
    /* sums[k] += a conj(b) at bin k of each of `rows` spectra. `bins` is a multiple of 8. */
    void (*add_cross_spectra)(const float* a, const float* b, size_t rows, size_t bins,
                              float* sums);
    /* out = in * |by|^2, for `frames` frames. */
    void (*times_power)(bss_sample_type type, const float* in, const float* by, float* out,
                        size_t frames);
    /* out[n] = sum over k of taps[k] * in[n + k * stride]. */
    void (*filter)(const float* in, const float* taps, size_t tap_count, size_t stride, float* out,
                   size_t count);
    /* Complex out[n] = (in[n] - mean) * factor * exp(j rate n); may be in place. */
    void (*rotate)(const float* in, const float mean[2], double _Complex factor, double rate,
                   float* out, size_t frames);
    /* The sum of a b, unconjugated, over `frames` complex frames. */
    double _Complex (*dot)(const float* a, const float* b, size_t frames);
    /* Real out = |in|^2, for `frames` frames. */
    void (*power)(bss_sample_type type, const float* in, float* out, size_t frames);
    bss_peak (*peak)(const float* in, size_t count, float below);
} bss_product_kernels;

BSS_DECLARE_KERNELS(bss_product_kernels);
