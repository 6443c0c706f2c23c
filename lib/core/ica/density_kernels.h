/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over samples of a kernel density estimate. An exact 0 is a missing sample. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

enum { BSS_DENSITY_BINS = 256 };

/* A value v lies at bin v * scale + origin, held to the ends. */
typedef struct {
    float scale, origin;
} bss_grid;

/* A function that is straight between bins: its value at each, and its rise to the next. */
typedef struct {
    float value, rise;
} bss_knot;

/* Sums over the samples, of the score's derivative and of its square. */
typedef struct {
    double slope, power;
} bss_score_sums;

typedef struct {
    /* Add to `counts` the nearest bin of each real value, or of each complex one's modulus. */
    void (*count)(bss_sample_type type, const float* in, size_t frames, bss_grid grid,
                  float* counts);
    /* Replaces each real y by f(y), and each complex one by f(|y|) y / |y|. */
    bss_score_sums (*score)(bss_sample_type type, float* y, size_t frames, bss_grid grid,
                            const bss_knot* f);
} bss_density_kernels;

BSS_DECLARE_KERNELS(bss_density_kernels);
