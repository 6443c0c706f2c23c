/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A quick look at a window, to tell whether a method for sparse sources fits it. */
#pragma once

#include "base/arena.h"

#include <gnuradio/bss/core/base.h>

enum { BSS_SURVEY_FRAMES = 32768 };

typedef struct bss_sparse_survey bss_sparse_survey;

typedef struct {
    const char* method; /* "frft", "hop", or NULL if neither fits */
    size_t sources;     /* in different directions; 0 if neither fits */
} bss_sparse_verdict;

/* For two or more channels. It lives as long as the arena; check arena->failed. */
bss_sparse_survey* bss_sparse_survey_create(bss_arena* arena, size_t channels,
                                            bss_sample_type type);

/* Looks at the first BSS_SURVEY_FRAMES of the frames, which must be finite, and allocates nothing.
 * A method fits only if its sources account for most of what stands out from the noise. */
bss_sparse_verdict bss_sparse_survey_run(bss_sparse_survey* survey, const float* const* in,
                                         size_t frames);

/* A far cheaper first test, on one channel: whether the power at its frequencies comes and goes. */
bool bss_sparse_survey_flickers(bss_sparse_survey* survey, const float* in, size_t frames);
