/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Separates a stream window by window: follows its lock, and looks for a new one where that fails.
 */
#pragma once

#include "chaos/acquire.h"

typedef struct {
    bss_chaos_receiver receiver;
    bss_chaos_lock lock; /* has no model while its state is BSS_CHAOS_SILENT */
    bool holds_steps;    /* rather than shaping them as they were received */
    uint64_t locks;      /* times that a search has succeeded */
    uint64_t samples_in[BSS_CHAOS_LOCKED + 1]; /* each state, so far */
    bss_chaos_state state;                     /* of most of the latest samples */

    /* For each sample of the span, the best explanation so far. */
    uint8_t* states;
    float* errors;
    float* best[BSS_CHAOS_MAX_SOURCES];
    float* trial[BSS_CHAOS_MAX_SOURCES];

    size_t unrefined_steps;
    double search_work;     /* work on failed searches that tracking has yet to match */
    double power_at_search; /* of the input, at the last failed one */
} bss_chaos_tracker;

/* For spans of up to `capacity` samples. The tracker starts zeroed. */
bss_status bss_chaos_tracker_create(bss_chaos_tracker* tracker, const bss_chaos_problem* problem,
                                    size_t capacity, bss_arena* arena, bss_error* error);

/* Leaves the sources of the body in `best`. The rest of the span is context. */
void bss_chaos_tracker_step(bss_chaos_tracker* tracker, const bss_span* span, bss_range body);
