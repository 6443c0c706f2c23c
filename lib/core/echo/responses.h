/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Explains signals as filtered copies of a few references, frequency by frequency. */
#pragma once

#include "base/arena.h"
#include "dsp/spectra.h"
#include "echo/window.h"

enum {
    BSS_ECHO_BINS = 128,
    BSS_ECHO_REACH = 24 /* frames that a response may span either way when it is applied */
};

typedef float complex bss_response[BSS_ECHO_BINS];

typedef struct {
    bss_stft stft;
    bss_fft* inverse;
    bss_response* spectra;  /* of one segment */
    bss_response* products; /* (references, then targets) x references */
    size_t references, segments;
} bss_responses;

void bss_responses_create(bss_responses* self, bss_arena* arena, size_t references, size_t targets);

/* Fits each target on all the references at once, by Welch's method. */
void bss_responses_fit(bss_responses* self, const bss_echo_window* window,
                       const float* const* references, size_t reference_count,
                       const float* const* targets, size_t target_count);

/* Of the last fit: the filter from a reference to a target. */
const float complex* bss_responses_between(const bss_responses* self, size_t target,
                                           size_t reference);

/* Sums to the reference's power. */
const float complex* bss_responses_spectrum(const bss_responses* self, size_t reference);

/* The power that a reference brings to a target. */
double bss_responses_explained(const bss_responses* self, size_t target, size_t reference);

/* The share of a reference that is filtered copies of the others, beyond what chance would give. */
double bss_responses_crosstalk(const bss_responses* self, size_t reference);

/* The unscaled inverse transform, with negative lags at the end. */
void bss_responses_to_lags(const bss_responses* self, const float complex* response,
                           float complex* lags);

/* Filters `in`, which must be readable for BSS_ECHO_REACH frames either side. */
void bss_responses_filter(const bss_responses* self, const bss_echo_window* window,
                          const float complex* response, const float* in, float* out);

/* Takes out of `signal` all that filtered references explain. Spoils `scratch` and the last fit. */
void bss_deflate(bss_responses* self, const bss_echo_window* window, const float* const* references,
                 size_t count, float* signal, float* scratch);
