/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Least-squares fits of one signal by others, with a free constant. */
#pragma once

#include "base/arena.h"
#include "metrics/moments.h"

typedef struct {
    const bss_moment_kernels* kernels;
    bss_sample_type type;
    const float** terms; /* the caller fills these in */
    double complex* weights;

    size_t count, frames;
    double complex *means, *covariance, *factor, *cross;
    double* scales;
    bool factorised;
} bss_regression;

void bss_regression_create(bss_regression* self, bss_sample_type type, size_t most_terms,
                           bss_arena* arena);

/* Takes the first `count` terms as they now stand. */
void bss_regression_prepare(bss_regression* self, size_t count, size_t frames);

/* Finds the weights, and returns the power that they explain over the power that is left. */
double bss_regress(bss_regression* self, const float* target);
