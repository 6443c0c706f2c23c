/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops of a Jacobi rotation over a set of matrices. Counts are multiples of BSS_TURN_GRAIN. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stddef.h>

enum { BSS_TURN_GRAIN = 16 };

typedef struct {
    /* The sums of h h^T, for h = (first - second, 2 real, 2 imaginary). */
    void (*gram)(const float* first, const float* second, const float* real, const float* imaginary,
                 size_t count, double sums[3][3]);
    /* a + j b is multiplied by conj(by), in `runs` runs that begin `stride` apart. */
    void (*turn)(float* a, float* b, size_t count, size_t runs, size_t stride, float _Complex by);
} bss_turn_kernels;

BSS_DECLARE_KERNELS(bss_turn_kernels);
