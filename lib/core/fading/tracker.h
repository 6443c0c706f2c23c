/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows a known number of sources through fading, from a rough start. */
#pragma once

#include "fading/block.h"
#include "fading/noise.h"
#include "fading/path.h"

/* What one hop was like. */
typedef struct {
    double log_sinr[BSS_MAX_SOURCES],
        least_sinr[BSS_MAX_SOURCES]; /* the mean, and the worst block */
    double dispersions[BSS_MAX_SOURCES], ripples[BSS_MAX_SOURCES];
    double stray_power;
    double heard; /* blocks that were not silent */
    double cost;  /* their mean bss_block_cost(), plus Akaike's penalty for the path's freedom */
    bool interrupted; /* the hop ended at a sudden change, which calls for acquiring afresh */
} bss_hop_quality;

typedef struct {
    bss_sample_type type;
    size_t channels, sources;
    size_t block_frames, longest_block;
    bool backwards; /* time runs from the end of each window to its start */
    bool smoothed;  /* the first half of the window has states from the last hop */
    bool wary;      /* set by the caller: coast over glitches, and stop at a sudden change */
    double usual_stray_power;
    double offset_weight;  /* the mean of the measurements' */
    bss_block_model model; /* of the last block put out */
    double edge;           /* frames from that block's middle to where the output has got */
    bss_combiner combiner;
    bss_path paths[BSS_MAX_SOURCES];
    bss_score scores[BSS_MAX_SOURCES];
    double slope_powers[BSS_MAX_SOURCES]; /* the mean square of each number's slope */
    double age;                           /* frames behind those means */
    int passes;                           /* times that it has set off */
    double floor; /* the noise that the spectrum suggests, or 0; the caller may update it */
    bss_ripple_regression ripples[BSS_MAX_SOURCES];
    bss_block_workspace workspace;
    bss_measurement measurement;
} bss_fading_tracker;

/* NULL when memory runs out. */
bss_fading_tracker* bss_fading_tracker_take(bss_arena* arena, bss_sample_type type, size_t channels,
                                            size_t longest_block);

/* Forgets all but the mixing, noise and correlation time of `guess`. */
void bss_fading_tracker_start(bss_fading_tracker* tracker, const bss_block_model* guess);

/* Sets off from its model, where the output has got to, in either direction. */
void bss_fading_tracker_set_off(bss_fading_tracker* tracker, bool backwards);

static inline size_t bss_fading_tracker_window(const bss_fading_tracker* tracker)
{
    return BSS_WINDOW_BLOCKS * tracker->block_frames;
}

/* Reads a window, or what there is of one, and writes the sources of its first half. Returns the
 * frames written, by which `x` must then move on. `out` may be NULL. */
size_t bss_fading_tracker_hop(bss_fading_tracker* tracker, const bss_signals* x,
                              const bss_signals* out, bss_hop_quality* quality);

/* Cycles a frame: the largest shift of a Clarke spectrum that is as wide as the source's. */
double bss_fading_tracker_doppler(const bss_fading_tracker* tracker, size_t source);

/* Gives each of two outputs the other's path. */
void bss_fading_tracker_exchange(bss_fading_tracker* tracker, size_t a, size_t b);
