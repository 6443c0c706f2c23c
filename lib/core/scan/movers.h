/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Transmitters that move. A track has one signature, so the survey sees such a transmitter as a
 * chain of short tracks, each handing over to the next. Their band is then given to a lane. */
#pragma once

#include "scan/lane.h"

enum { BSS_LANES = 4 };

typedef struct {
    bss_lane lanes[BSS_LANES];
    size_t lane_count;
    bss_lane_outlet outlet;
    int64_t rest, blocks_to_rest; /* after a trial that failed */
} bss_movers;

void bss_movers_init(bss_movers* movers, bss_arena* arena, size_t antennas, bss_survey_shape shape,
                     const bss_lane_outlet* outlet);

/* For a new stream. */
void bss_movers_restart(bss_movers* movers);

/* Passes a command on to the lanes. */
void bss_movers_control(bss_movers* movers, const bss_command* command);

/* Once the survey has decided a block: looks for new bands that fade. */
void bss_movers_look(bss_movers* movers, const bss_band_survey* survey);

/* Whether a lane delivers what this track stands for. */
bool bss_movers_hold(const bss_movers* movers, const bss_band_survey* survey,
                     const bss_track* track);

/* Gives out the lanes' part of the block. */
void bss_movers_deliver(bss_movers* movers, bss_band_survey* survey);

bool bss_movers_are_busy(const bss_movers* movers);

/* Transmissions that have begun and not ended. */
size_t bss_movers_active(const bss_movers* movers);
