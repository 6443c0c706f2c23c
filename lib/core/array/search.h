/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the whole-sample delay and the frequency offset of one channel against another. */
#pragma once

#include "array/view.h"
#include "math/fft.h"

/* Tuned samples that one search takes from the reference, at most. */
enum { BSS_SEARCH_FRAMES = 16384 };

typedef struct {
    bss_viewer viewer;
    bss_fft* fft;
    bss_signals reference, candidate, work;
} bss_searcher;

typedef struct {
    const bss_window* window;
    size_t reference, channel;
    ptrdiff_t offset; /* into the window, where the samples to compare begin */
    double scale[2];  /* brings the reference, and the channel, to about unit power */
    bss_band band;    /* the search is made on its tuned samples */
} bss_search;

bss_searcher bss_searcher_take(bss_arena* arena, bss_sample_type type, size_t history);

/* Each changes the channel's alignment, and returns true, only on a clear finding. */

/* Within `range` samples of its present delay, by plain correlation. */
bool bss_search_near(const bss_searcher* searcher, const bss_search* search, size_t range,
                     bss_alignment* alignment);
/* Any delay up to `most` either way, also when the channels' correlation cancels or spins. */
bool bss_search_wide(const bss_searcher* searcher, const bss_search* search, size_t most,
                     bss_alignment* alignment);
/* At its present delay. */
bool bss_search_frequency(const bss_searcher* searcher, const bss_search* search,
                          bss_alignment* alignment);
