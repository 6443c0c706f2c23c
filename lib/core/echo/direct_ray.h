/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Separation finds each source only up to a filter. This finds the filter that turns it back into
 * the source as its direct ray brings it to the first channel. */
#pragma once

#include "echo/responses.h"

/* What a source's statistics allow to be equalised. */
typedef enum {
    BSS_EQUALISE_NOTHING, /* bursts and Gaussian signals look the same through any filter */
    BSS_EQUALISE_PHASE,   /* PSK and QAM: kurtosis undoes dispersion, but reshapes the pulse */
    BSS_EQUALISE_ALL      /* a constant modulus */
} bss_equalisation;

/* A source is timed by the first channel or, if it is faint there, by another plus an offset. */
typedef struct {
    size_t channel;
    double offset; /* frames */
} bss_timing_reference;

typedef struct {
    const bss_responses* fit; /* with the channels as its first targets */
    const double* powers;     /* of the channels */
    size_t channels;
    bss_sample_type type;
    size_t source;   /* a reference of the fit */
    size_t estimate; /* a target of the fit, which is a better copy of that source */
    bss_equalisation equalisation;
    bool timing_known; /* the source is in use: its timing is given, and its phase is kept */
} bss_ray_search;

/* What the estimate should be filtered by. */
void bss_direct_ray_correction(const bss_ray_search* search, bss_timing_reference* timing_reference,
                               float complex* correction);
