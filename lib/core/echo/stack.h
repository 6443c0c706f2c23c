/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The channels and their delayed copies, stacked as one vector. A filter is a weight for each of
 * its entries, channel by channel, the oldest sample first. */
#pragma once

#include "base/arena.h"
#include "echo/window.h"

typedef struct {
    size_t channels, taps, behind;
    size_t size;                /* channels * taps */
    const float** entries;      /* into the window last measured */
    double complex* covariance; /* size x size: the mean of conj(row entry) * column entry */
    double complex* factor;     /* of the covariance plus loading */
    double complex* sums;       /* scratch */
    double loading;
} bss_stack;

void bss_stack_create(bss_stack* stack, bss_arena* arena, size_t channels, size_t taps);

/* Runs filters over a window, each into its output, unless that is NULL. */
void bss_stack_filter(const bss_stack* stack, const bss_echo_window* window,
                      const float complex* const* filters, size_t count, const float* const* in,
                      float* const* out);

/* Finds the covariance of a window. */
void bss_stack_measure(bss_stack* stack, const bss_echo_window* window, const float* const* in);

/* Readies projections, as if each channel had `loading` more noise. False in silence. */
bool bss_stack_factorise(bss_stack* stack, double loading);

/* For each target, the filter whose output is nearest to it. */
void bss_stack_project(bss_stack* stack, const bss_echo_window* window, const float* const* targets,
                       size_t count, float complex* const* filters);

/* The mean of (output of a) * conj(output of b), without filtering anything. */
double complex bss_stack_product(const bss_stack* stack, const float complex* a,
                                 const float complex* b);

/* The power that a filter passes of unit white noise. */
double bss_stack_noise_gain(const bss_stack* stack, const float complex* filter);

/* The level of the covariance's weakest directions. */
double bss_stack_noise_floor(bss_stack* stack);
