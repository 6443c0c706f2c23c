/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The working memory of the separator, and one measurement of a window with it. */
#pragma once

#include "array/calibrator.h"
#include "array/health.h"
#include "ica/start.h"
#include "track/errors.h"

typedef struct {
    bss_sample_type type;
    size_t channels;
    size_t most_delay; /* to search for; 0 leaves the channels as they come */
    bss_viewer viewer;
    bss_calibrator* calibrator; /* NULL if `most_delay` is 0 */
    bss_subspace_estimator estimator;
    bss_starter starter;
    bss_assessor assessor;
    bss_probe* probe;
    bss_signals whitened;
} bss_workspace;

/* For a stream of at most `length` frames. `history` is the frames that can be read before a
 * window. */
void bss_workspace_take(bss_workspace* work, bss_arena* arena, bss_sample_type type,
                        size_t channels, size_t length, size_t most_delay, size_t history,
                        bss_cues cues);

/* The lock's span from `offset` on, or from where all its channels have samples, clear of gaps.
 * It may begin up to `leeway` frames later for that. */
bss_stretch bss_stretch_of(const bss_workspace* work, const bss_lock* lock,
                           const bss_window* window, ptrdiff_t offset, size_t leeway);

/* The live channels: aligned, tuned, and with white noise. They last until the next view. */
bss_signals bss_view_of(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch);
