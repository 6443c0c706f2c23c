/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One band in which the transmitters move, tuned from the waterfall and run through the follower.
 */
#pragma once

#include "fading/follower.h"
#include "scan/survey.h"

/* The transmission on one of the follower's outputs. */
typedef struct {
    bool open;
    uint64_t id;
    size_t transmitter;
    int64_t start; /* input sample */
    double shift;  /* radians a frame, from the middle of the slice to the signal's own centre */
    double frames, energy, sinr_db, doppler; /* the last two are means so far */
    bss_signature signature;
} bss_lane_output;

typedef struct {
    bss_follower* follower;
    bss_stage stage;
    bool busy;
    bss_span bins, slice;
    int64_t origin, decimation; /* input samples: at frame 0, and for each frame */
    double width;               /* bins that hold 99% of the power */
    double gains[BSS_MAX_CHANNELS];

    /* The follower's history, then frames [done, tuned) that wait. */
    bss_signals queue;
    int64_t done, tuned;
    double restarts, unrest; /* the follower's: in all, and of late */
    bss_signals sources;
    bss_lane_output outputs[BSS_MAX_SOURCES];
} bss_lane;

/* Where a lane's transmissions go. */
typedef struct {
    bss_listener listener;
    double rate;
    uint64_t* given; /* transmissions so far, which numbers them */
} bss_lane_outlet;

void bss_lane_init(bss_lane* lane, bss_arena* arena, size_t antennas, bss_survey_shape shape);

/* Judges a band against these signatures, antennas x sources. If it fades, the lane is busy with it
 * from input sample `start`. */
bss_fading_verdict bss_lane_try(bss_lane* lane, const bss_band_survey* survey, bss_span bins,
                                double centre, double width, int64_t start,
                                const bss_matrix* signatures);

/* Takes in the survey's block, and gives out what it can. The lane is free again once the block has
 * reached `end`, or if the band turns out to hold bursts. */
void bss_lane_advance(bss_lane* lane, bss_band_survey* survey, int64_t end,
                      const bss_lane_outlet* outlet);
