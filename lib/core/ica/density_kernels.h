/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over samples of a kernel density estimate. An exact 0 is a missing sample. */
#pragma once

#include "kernels/dispatch.h"

#include <stddef.h>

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
    void (*count_line)(const float* in, size_t frames, bss_grid grid, float* counts);
    void (*count_radius)(const float* in, size_t frames, bss_grid grid, float* counts);
    /* out = f(in); and out = f(|in|) in / |in|. Both may be in place. */
    bss_score_sums (*score_line)(const float* in, size_t frames, bss_grid grid, const bss_knot* f,
                                 float* out);
    bss_score_sums (*score_radius)(const float* in, size_t frames, bss_grid grid, const bss_knot* f,
                                   float* out);
} bss_density_kernels;

BSS_DECLARE_KERNELS(bss_density_kernels);
