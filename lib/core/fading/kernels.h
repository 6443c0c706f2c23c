/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over the samples of one block. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

/* A source's score function is a blend of y and of y |y|^2 / (|y|^2 + knee), for so many knees. */
enum { BSS_KNEES = 3, BSS_SCORE_TERMS = BSS_KNEES + 1 };

/* Means over the frames, for u = f(y). */
typedef struct {
    double yy, yu, uu, yyyy;
    double slope; /* du/dy */
} bss_score_moments;

/* The same for each term of the blend by itself. Term 0 is y. */
typedef struct {
    double products[BSS_SCORE_TERMS][BSS_SCORE_TERMS];
    double slopes[BSS_SCORE_TERMS];
} bss_term_moments;

typedef struct {
    /* out[n] = gain a[n] + (first + n slope) b[n]; may be in place. */
    void (*add_ramped)(bss_sample_type type, float gain, const float* a, float first, float slope,
                       const float* b, float* out, size_t frames);
    /* u = the blend of the terms that have knees. */
    bss_score_moments (*bend)(bss_sample_type type, const float* y, const float* blend, float* u,
                              size_t frames);
    bss_term_moments (*measure_terms)(bss_sample_type type, const float* y, size_t frames);
} bss_fading_kernels;

BSS_DECLARE_KERNELS(bss_fading_kernels);
