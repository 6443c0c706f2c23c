/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The multi-tap separator's filters and scratch, and the operations on them that its steps share.
 * Detection, extraction and refinement stand on this file, and multitap.c on them. */
#pragma once

#include "echo/direct_ray.h"
#include "echo/kurtosis.h"
#include "echo/sizes.h"
#include "echo/stack.h"

typedef enum {
    BSS_ECHO_NOISE_ONLY,
    BSS_ECHO_UNRESOLVED, /* one of several Gaussian sources; its filter stands still */
    BSS_ECHO_GAUSSIAN,   /* known only as what the others leave */
    BSS_ECHO_NON_GAUSSIAN
} bss_echo_kind;

typedef struct {
    bss_echo_kind kind;
    bss_timing_reference timing_reference;
    bss_kurtosis fitted;   /* what the output looked like at the fit */
    bss_kurtosis latest;   /* and in the last window */
    double crosstalk;      /* share of its power that other outputs explain */
    double misadjustment;  /* error left by the window's finite length, over the signal */
    double tracking_error; /* and by the channel's movement */
    bool moving;           /* chance does not explain the last update */
    double sinr;
    float complex* filter;
} bss_echo_output;

typedef struct bss_multitap {
    bss_echo_window window;
    bss_line_finder line_finder;
    bss_stack stack;
    bss_responses responses;
    size_t count; /* of outputs */
    bss_echo_output outputs[BSS_MAX_CHANNELS];
    bss_matrix mixing;
    size_t holdoff; /* frames to let pass before the next update */

    /* Scratch: filters, and signals with room for BSS_ECHO_REACH zeros either side. */
    float complex* initial_filters[BSS_MAX_CHANNELS];
    float complex* proposals[BSS_MAX_CHANNELS];
    float complex *step, *trial;
    float* signals[BSS_MAX_CHANNELS];
    float* estimates[BSS_MAX_CHANNELS];
    float* scratch;
} bss_multitap;

/* A signal for `signals`, `estimates` or `scratch`. */
float* bss_echo_take_signal(bss_arena* arena, bss_sample_type type);

/* Sets the window's length, and readies the work space of `count` outputs for it. */
void bss_echo_open_window(bss_multitap* self, size_t frames, size_t count);

/* Runs one filter over the window. */
void bss_echo_run(const bss_multitap* self, const float complex* filter, const float* const* in,
                  float* out);

/* Scales a filter to unit power, in phase with the output of `like`. False if it passes nothing. */
bool bss_echo_normalise(const bss_multitap* self, float complex* filter, const float complex* like);
