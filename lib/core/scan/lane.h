/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One band in which the transmitters move, tuned from the waterfall and run through the follower.
 */
#pragma once

#include "fading/follower.h"
#include "scan/piece.h"
#include "scan/survey.h"

/* The transmission on one of the follower's outputs. */
typedef struct {
    bool open;
    bss_piece piece; /* the latest. Its samples are still about the middle of the slice */
    double frames;   /* so far */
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

/* Where a lane's pieces go. A transmission's first piece has no id yet, and the outlet may set one.
 */
typedef struct {
    void (*take)(void* state, bss_lane* lane, size_t output);
    void* state;
    bool is_in_step; /* it needs the whole of each block at once, and a row more */
} bss_lane_outlet;

/* The most frames that are made before they are due, if the outlet is in step. */
size_t bss_lane_most_ahead(const bss_lane* lane);

static inline double bss_lane_middle(const bss_lane* lane, const bss_band_survey* survey)
{
    return bss_band_survey_offset(survey, (double)(lane->slice.first + lane->slice.end) / 2);
}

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
