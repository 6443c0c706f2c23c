/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A fixed-lag Kalman smoother for one source's signature.
 *
 * The signature is `size` real numbers. Each is white noise through a third-order Butterworth
 * filter, so the state is the signature, its slope and its curvature, one after the other. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

enum { BSS_MOTION_ORDER = 3, BSS_LONGEST_SIGNATURE = BSS_COMPLEX * BSS_MAX_CHANNELS };

/* What some interval does to each number of the signature and its derivatives. */
typedef struct {
    double transition[BSS_MOTION_ORDER][BSS_MOTION_ORDER];
    double noise[BSS_MOTION_ORDER][BSS_MOTION_ORDER];
} bss_motion;

/* With n = BSS_MOTION_ORDER * size. */
typedef struct {
    size_t size;
    double* mean;       /* n */
    double* covariance; /* n x n */
} bss_belief;

/* What an update leaves for the backward pass. With S = L L' the innovation's covariance: */
typedef struct {
    double* factor;     /* L, size x size; on entry, the measurement's covariance */
    double* gain;       /* L^-1 times the covariance's first rows, size x n */
    double* innovation; /* L^-1 (measurement - mean), size; on entry, the measurement */
} bss_kalman_step;

typedef struct {
    void (*predict)(const bss_motion* motion, const bss_belief* belief);
    void (*update)(const bss_belief* belief, const bss_kalman_step* step);
    /* The adjoint, n numbers, from after an update to before it (Durbin and Koopman, 2002). */
    void (*look_back)(size_t size, const bss_kalman_step* step, double* adjoint);
} bss_kalman_kernels;

BSS_DECLARE_KERNELS(bss_kalman_kernels);
