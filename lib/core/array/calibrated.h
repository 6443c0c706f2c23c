/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Puts the calibrator in front of a stage or a receiver, which then sees aligned channels. Its
 * status gains "delays", "clock_ppm" and "frequency_offsets". */
#pragma once

#include "packets/decoder.h"
#include "stream/stage.h"

typedef struct {
    size_t channels; /* at least 2 */
    bss_sample_type type;
    double rate;           /* frames a second; 0 if unknown */
    uint64_t length;       /* 0 if unknown */
    size_t most_delay;     /* frames, either way; 0 for the usual */
    bss_listener listener; /* hears the slips */
} bss_calibrated_config;

/* A stage that can `realign` is its own lookahead, and lags no more than before. Any other waits
 * for the calibrator whenever the delays are in doubt. */
void bss_calibrate_stage(const bss_calibrated_config* config, bss_arena* arena, bss_stage* stage);

/* Leaves a decoder of one channel as it is. */
void bss_calibrate_decoder(size_t most_delay, bss_arena* arena, bss_decoder* decoder);
