/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps a lock on a stream: when to measure, when to track, and when to acquire again.
 *
 * It works ahead of the output, so a fit serves the very samples that it was made from. A steady
 * channel gets a quick test every few thousand frames, and a measurement ever more rarely. */
#pragma once

#include "array/offsets.h"
#include "track/acquire.h"
#include "track/echoes.h"
#include "track/ports.h"

typedef enum {
    BSS_ACQUIRING,
    BSS_LOCKED,
    BSS_CHECKING, /* something has changed; the next measurement says whether for good */
    BSS_HOLDING   /* too few channels are left to learn from, so the lock is kept as it was */
} bss_phase;

typedef struct {
    bss_workspace work;
    bss_echoes echoes;
    bss_channel_health health[BSS_MAX_CHANNELS];
    bss_dc_offsets dc;
    bss_port_table ports;
    bool exactly;         /* model only as many sources as there are outputs */
    size_t first_span;    /* tuned samples to learn from before the first output */
    size_t patience[2];   /* frames that the output may wait: at the start, and later */
    size_t longest_start; /* frames that the first output may wait, where that pays */
    size_t reach;         /* the longest window that the stream can give */

    bss_lock lock, fresh, trial;
    bss_phase phase;
    bool frozen;
    bool held_ahead;    /* the last acquisition was not lost within its own window */
    bool was_realigned; /* it found as many sources as before, at other delays */
    bool must_acquire;  /* whatever the next measurement would say */
    size_t wanted;      /* frames that an acquisition is waiting for */
    uint64_t next_check, next_source_check, next_measurement, next_acquisition, next_wide_search;
    uint64_t last_break, rest, backoff, wide_backoff;
    uint64_t realigned_at; /* the frames before it do not fit the present delays */
    uint64_t relocks, acquisitions;
    uint64_t revision; /* rises whenever the lock changes */
} bss_supervisor;

/* Frames that the supervisor wants to see from this position on. */
size_t bss_supervisor_need(const bss_supervisor* self, uint64_t position);

/* Does what is due at the window's position. Returns how many frames the lock now serves; 0 means
 * that it did some work, and that the need may have changed. */
size_t bss_supervise(bss_supervisor* self, const bss_window* window);

/* Forgets the sources, but not the calibration or the ports, and acquires from the next window. */
void bss_supervisor_restart(bss_supervisor* supervisor);
