/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Locks on from scratch: calibrates the channels, tunes to the signals, and separates them. */
#pragma once

#include "track/fit.h"

typedef struct {
    const bss_window* window;
    size_t offset;          /* where the frames to fit begin */
    const bss_lock* before; /* gives the alignment to start from */
    size_t sources;         /* as in bss_fit_request */
    bool exactly;
    size_t patience; /* the longest window that it may wait for */
    size_t
        search_patience; /* the same, to find a channel that has nothing in common with the rest */
    bool search_wide;    /* whether to look for such channels at all */
    size_t first_span;   /* tuned samples that the window should hold; 0 for what the fit needs */
} bss_acquisition;

/* `health` says which channels are live. Returns 0 with a new `lock`, or the frames of a longer
 * window that it would rather have. `trial` is working memory. */
size_t bss_acquire(bss_workspace* work, const bss_acquisition* acquisition,
                   bss_channel_health* health, bss_lock* lock, bss_lock* trial);
