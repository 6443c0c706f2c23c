/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From raw samples to a lock: the timing, the maps, their gains and the noise. */
#pragma once

#include "chaos/clock.h"
#include "chaos/period.h"
#include "chaos/quality.h"
#include "chaos/search.h"

typedef struct {
    bss_chaos_model model;
    bss_chaos_quality quality;
    bss_step_clock clock;
} bss_chaos_lock;

typedef struct {
    double period;
    bss_chaos_decoder* decoder;
    bss_chaos_search* search;
    bss_step_sampler* sampler;
    bss_line_finder finder;
    bss_chaos_path path;
} bss_chaos_receiver;

/* For spans of up to `capacity` samples. */
bss_status bss_chaos_receiver_create(bss_chaos_receiver* receiver, const bss_chaos_problem* problem,
                                     size_t capacity, bss_arena* arena, bss_error* error);

/* The best lock to be found in the range, which may be a poor one: see its quality. */
void bss_chaos_acquire(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                       bss_chaos_lock* lock);

/* Fits a lock that is roughly right to the later part of the range. */
void bss_chaos_refine(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                      bss_chaos_lock* lock);

/* Whether the maps explain the input, so that searching on would be pointless. */
static inline bool bss_chaos_is_settled(bss_chaos_state state)
{
    return state >= BSS_CHAOS_INSEPARABLE;
}

bool bss_chaos_is_better(bss_chaos_quality a, bss_chaos_quality b);
