/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Sixteen separation problems side by side, one in each vector lane.
 *
 * Decoding is a recursion in time, so it is vectorised across problems: competing guesses at the
 * gains during a search, and overlapping pieces of the stream once locked. */
#pragma once

#include "chaos/map.h"

enum { BSS_CHAOS_LANES = 16, BSS_LANE_MAX_STEPS = 576 };

typedef float bss_lane_row[BSS_CHAOS_LANES];

/* observed = offset + sum of gain x orbit + noise, where `observed` has about unit variance. */
typedef struct {
    size_t steps;
    bss_lane_row gain[BSS_CHAOS_MAX_SOURCES];
    bss_lane_row offset;
    bss_lane_row noise; /* variance */
    bss_lane_row observed[BSS_LANE_MAX_STEPS];
    bss_lane_row valid[BSS_LANE_MAX_STEPS]; /* 1, or 0 where the decoder is still warming up */
    bss_lane_row orbit[BSS_CHAOS_MAX_SOURCES][BSS_LANE_MAX_STEPS];
    bss_lane_row information[BSS_CHAOS_MAX_SOURCES][BSS_LANE_MAX_STEPS]; /* nats in each symbol */
} bss_chaos_lanes;
