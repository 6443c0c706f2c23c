/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cuts a stretch of several antennas' samples where their covariance changes. A key-up adds a term
 * of rank one to it, and a key-down takes one away. */
#pragma once

#include "detect/waterfall.h"

enum {
    BSS_CHANGE_RESOLUTION = 16, /* independent samples in the shortest segment */
    BSS_MOST_SEGMENTS = 4096,
};

typedef struct {
    bss_span frames;
    double complex* sum;    /* of x x^H */
    double complex* lagged; /* the mean of x(t + lag) x(t)^H; NULL until it is asked for */
    double cost, gain;      /* its own, and what the cut after it saves; NaN if not known */
} bss_segment;

typedef struct {
    const bss_sample_kernels* kernels;
    double complex *sums, *lagged;
    bss_segment* segments;
    size_t count, sums_used;
    size_t step; /* frames in the shortest segment */
} bss_changes;

bss_changes bss_changes_take(bss_arena* arena, size_t antennas);

/* The signals have noise of unit power, and `worth` independent samples in each frame. */
void bss_changes_find(bss_changes* changes, const bss_signals* signals, double worth);

/* A segment's covariance over a lag, which must be the same for all. The signals are those that
 * were cut. */
const double complex* bss_changes_lagged(const bss_changes* changes, const bss_signals* signals,
                                         int64_t segment, int64_t lag);

/* The power in the lulls, if at least two segments are alike and far below the noise that was
 * assumed; else 1. */
double bss_changes_lull(const bss_changes* changes, size_t antennas, double worth);

/* No real signal is exactly of rank one. What lies this far below the strongest counts as noise. */
#define BSS_MODEL_ERROR 3e-4
