/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Delays between the antennas, from the whole band.
 *
 * Each transmitter has phases of its own at the antennas, so a phase that changes from one channel
 * to the next says nothing. A delay shows within a channel, as a slope that all channels share. */
#pragma once

#include "detect/occupancy.h"

typedef struct {
    size_t most_frames; /* in the search for long delays; 0 if there is to be none */
    bss_fft *forward, *inverse;
    float complex *reference, *spectrum, *samples;
    struct bss_slope_band* bands;
    int64_t
        search_due; /* the row before which there is no new search; 0 has all antennas searched */
} bss_delay_finder;

/* The search takes `frames`, a power of two or 0, and finds delays up to about half of them. */
bss_delay_finder bss_delay_finder_take(bss_arena* arena, size_t antennas, size_t frames);

typedef struct {
    const bss_reel* reel;
    const bss_waterfall* waterfall;
    const bss_floor* floor;
    const bss_occupancy* occupancy;
    const bss_occupied_band* bands;
    size_t band_count;
    bss_span rows;
} bss_band_view;

typedef enum { BSS_DELAYS_UNKNOWN, BSS_DELAYS_RIGHT, BSS_DELAYS_WRONG } bss_delay_verdict;

/* Judges the waterfall's delays. If they are clearly wrong, `changes` is what to add to them. */
bss_delay_verdict bss_check_delays(bss_delay_finder* finder, const bss_band_view* view,
                                   double changes[BSS_MAX_CHANNELS]);
