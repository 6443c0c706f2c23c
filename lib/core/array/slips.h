/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps a drifting delay within the delay line, by moving its whole samples into the stream's
 * queues. The aligned channels are the same with a slip as without. */
#pragma once

#include "array/alignment.h"

/* Frames of history that a drifting delay needs beyond the longest that is looked for. */
enum { BSS_DRIFT_FRAMES = 2048 };

typedef struct {
    size_t channels, most_delay;
    bss_listener listener;
    uint64_t position;
    double drifted[BSS_MAX_CHANNELS]; /* frames, since the channel's last slip */
    bool overrun[BSS_MAX_CHANNELS];   /* it has drifted further than the stream can hold */
} bss_slipper;

/* The stage's `backlog`, for a stream of this length, or of 0 if that is unknown. */
size_t bss_slip_backlog(uint64_t length);

/* For the start of every step. After true, the window is out of date and the step must return 0. */
bool bss_slip(bss_slipper* slipper, const bss_window* window, bss_alignment* alignment);

/* For a channel that cannot be found after a break. Radios that deliver equal counts start in step
 * again, so what its slips have left waiting in the queues is undone. Returns as bss_slip(). */
bool bss_undo_slips(bss_slipper* slipper, const bss_window* window, size_t channel,
                    bss_alignment* alignment);
