/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds and follows the channels' delays, clocks and oscillators, whatever is on the air.
 *
 * It examines one block of the stream at a time, and ever fewer while nothing changes:
 *   subbands   the aligned channels' covariance, in narrow bands
 *   clocks     has it turned since the last block?
 *   fine       does it slope within the signals?
 *   relate     are the channels alike? If not, `search` looks at every delay and frequency
 *   evidence   changes a delay that is clearly wrong */
#pragma once

#include "array/clocks.h"
#include "array/evidence.h"
#include "array/fine.h"
#include "array/relate.h"
#include "array/slips.h"

enum { BSS_USUAL_DELAY = 65536, BSS_LONGEST_DELAY = 1 << 22 };

/* A search that found nothing new is made again after twice as long. */
typedef struct {
    double due, wait; /* frames */
} bss_backoff;

typedef struct {
    bss_searcher searcher;
    bss_block_analyser analyser;
    bss_delay_fitter fitter;
    bss_clock_follower clocks, probe; /* from block to block, and within one */
    bss_slipper slipper;
    size_t longest_block;

    double next_block;   /* the frame at which it begins */
    double wanted_to;    /* the frame up to which a search waits for input */
    double broken_at;    /* the radio's last break */
    size_t rest, rested; /* blocks to pass over, and those that have been */
    size_t unsettled;    /* blocks with a signal that are still to confirm the delays */
    bss_backoff searches, prompted_searches;

    /* Of the last block that was examined: */
    float levels[BSS_MOST_SUBBANDS];
    double loudness, whole_loudness; /* the second, of the last in which the channels were alike */
    bool had_signal, was_whole, was_suspect;

    bss_channel_groups groups; /* of the task's rows */
    bss_delay_evidence evidence;
    bool lost[BSS_MAX_CHANNELS];
    bool has_probed;
    bool was_right; /* some block has confirmed the delays since they last jumped */
    double
        held_to; /* after a jump: the frame up to which they were right, or 0 if they never were */
} bss_calibrator;

/* Frames that the viewer must be able to read before a window, for a stream of this length. */
size_t bss_calibrator_history(size_t most_delay, size_t length);

/* The viewer holds BSS_LONGEST_BLOCK tuned samples, or the whole stream. `length` is SIZE_MAX if
 * it is unknown. The calibrator must be zeroed. */
void bss_calibrator_init(bss_calibrator* calibrator, bss_arena* arena, const bss_viewer* viewer,
                         size_t most_delay, size_t length, bss_listener listener);

/* Forgets all but the slips, and examines the stream from this frame on. */
void bss_calibrator_restart(bss_calibrator* calibrator, double frame);

typedef struct {
    const bss_window* window;
    bss_channel_list live;
    bss_band band;
    size_t block;    /* tuned samples, a power of two; fewer if the stream has no more */
    bool once;       /* stop as soon as the delays are settled */
    bool has_signal; /* even if the spectrum is flat */
    bool near_only;  /* make no search for channels that are far out of line */
    bool may_wait;   /* for more input, where a search has too little history */
    bool may_refine; /* settled delays, by changes that do not matter to the separation */
} bss_calibration;

/* A quick test that is true before every call of bss_calibrate() that would do something. */
bool bss_calibrator_is_due(const bss_calibrator* calibrator, const bss_calibration* task);

/* Examines the blocks that are due in the window. Returns whether the alignment has jumped, so that
 * what was aligned before no longer fits it. */
bool bss_calibrate(bss_calibrator* calibrator, const bss_calibration* task,
                   bss_alignment* alignment);

/* For the start of every step: notes the radio's breaks, and slips. After true, the window is out
 * of date and the step must return 0. */
bool bss_calibrator_keep_step(bss_calibrator* calibrator, const bss_window* window,
                              bss_alignment* alignment);
