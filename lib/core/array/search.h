/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the whole-sample delay and the frequency offset of one channel against another. */
#pragma once

#include "array/view.h"
#include "dsp/lag_search.h"
#include "dsp/line.h"

/* Tuned samples of one channel that a search looks for in the other, at most. */
enum { BSS_SEARCH_FRAMES = 16384 };

typedef struct {
    const bss_viewer* viewer;
    size_t most_delay; /* frames, either way */
    bss_lag_search lags;
    bss_line_finder lines;
    bss_signals work;
} bss_searcher;

/* For blocks of `frames` tuned samples, a power of two. The viewer must hold two of them, or else
 * the whole stream. */
bss_searcher bss_searcher_take(bss_arena* arena, const bss_viewer* viewer, size_t frames,
                               size_t most_delay);

typedef struct {
    bss_stretch stretch; /* where there is a signal to look for */
    size_t reference, channel;
    bss_band band; /* the search is made on its tuned samples */
    bool
        thorough; /* also for channels whose correlation cancels or spins, at four times the cost */
    bool has_changed; /* shortly before the stretch, so that the history may mislead */
} bss_search;

/* Returns whether the channel was found. Its alignment changes only if it was clearly wrong. */
bool bss_search_delay(bss_searcher* searcher, const bss_search* search, bss_alignment* alignment);
