/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps a lock on a stream: when to look, when to track, and when to start again.
 *
 * It works ahead of the output, so a fit serves the very samples that it was made from. A steady
 * channel gets a glance every few thousand frames and a full look ever more rarely. */
#pragma once

#include "track/acquire.h"
#include "track/echoes.h"
#include "track/match.h"

typedef enum {
    BSS_STARTING,
    BSS_LOCKED,
    BSS_SUSPECT, /* something has changed; the next look says whether for good */
    BSS_HOLDING  /* too few channels are left to learn from, so the lock is kept as it was */
} bss_phase;

typedef struct {
    bss_tools tools;
    bss_echoes echoes;
    bss_channel_health health[BSS_MAX_CHANNELS];
    bss_outputs outputs;
    bool exactly;        /* model only as many sources as there are outputs */
    size_t first_frames; /* to learn from before the first output */
    bss_lock lock, trial, spare;

    bss_phase phase;
    bool starved;  /* wants the longest window */
    bool retrying; /* to find a channel that had nothing in common with the rest */
    uint64_t next_glance, next_look, next_acquisition, next_wide_search;
    uint64_t last_break, rest, backoff, wide_backoff;
    uint64_t relocks, acquisitions;
    uint64_t revision; /* rises whenever the lock changes */
} bss_supervisor;

/* Frames that the supervisor wants to see from this position on. */
size_t bss_supervisor_need(const bss_supervisor* supervisor, uint64_t position);

/* Does what is due at the window's position. Returns how many frames the lock now serves; 0 means
 * that it did some work, and that the need may have changed. */
size_t bss_supervise(bss_supervisor* supervisor, const bss_window* window);
