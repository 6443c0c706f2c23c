/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops that change a signal's rate. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>
#include <math.h>

/* A time in samples, below 2^20. */
typedef uint64_t bss_fixed;
enum { BSS_FRACTION_BITS = 44, BSS_PHASE_BITS = 5, BSS_PHASES = 1 << BSS_PHASE_BITS };
#define BSS_FIXED_ONE ((bss_fixed)1 << BSS_FRACTION_BITS)

static inline bss_fixed bss_to_fixed(double samples)
{
    return (bss_fixed)llround(samples * BSS_FIXED_ONE);
}

enum {
    BSS_MOST_HALFBAND_PAIRS = 12,
    BSS_MOST_HALVED = 1024,  /* outputs of one call */
    BSS_HALFBAND_SLACK = 32, /* samples that may be read or spoilt after the last one needed */
};

/* Its middle tap is 1/2, and taps[k] stands 2 k + 1 samples either side of that. */
typedef struct {
    double clean; /* cycles a sample, at the higher rate, that it keeps free of aliases */
    size_t pairs;
    float taps[BSS_MOST_HALFBAND_PAIRS];
} bss_halfband;

typedef struct {
    /* out[n] stands at in[2 n + 2 pairs - 1]. */
    void (*halve_rate)(const bss_halfband* filter, const float _Complex* in, float _Complex* out,
                       size_t count);

    /* A polyphase filter with BSS_PHASES + 1 rows of `width` floats, a multiple of 16; or with one
     * row if `step` is whole. For complex signals each tap is there twice. */
    void (*resample)(bss_sample_type type, const float* taps, size_t width, const float* in,
                     bss_fixed position, bss_fixed step, float* out, size_t count);
} bss_dsp_kernels;

BSS_DECLARE_KERNELS(bss_dsp_kernels);
