/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From the radio's samples to each subband's, at BSS_AIS_CHANNEL_RATE. */
#pragma once

#include "ais/band_plan.h"
#include "dsp/dc.h"
#include "dsp/tuner.h"

#define BSS_AIS_CHANNEL_PASS 13.5e3 /* Hz: just holds a burst that is 60 ppm off */

/* At high rates a first stage keeps only the band of a pair of channels. */
typedef struct {
    bss_tuner* tuner;
    double centre; /* Hz */
    float complex* samples[BSS_AIS_MAX_ANTENNAS];
    size_t count;
} bss_ais_first_stage;

typedef struct {
    size_t antennas;
    size_t step;                         /* the most input frames at a time */
    double decimation;                   /* of the first stages; 1 if there are none */
    bss_ais_first_stage first_stages[2]; /* as the channels should be, and mirrored */
    bss_tuner* tuners[BSS_AIS_MAX_SUBBANDS];
    const bss_sample_kernels* kernels;
    bss_dc dc[BSS_AIS_MAX_ANTENNAS]; /* a zero-IF radio's own offset */
} bss_ais_front_end;

void bss_ais_front_end_init(bss_ais_front_end* front, bss_arena* arena,
                            const bss_ais_receiver_config* config);

/* For a plan that has started afresh; each of its subbands must then be started too. */
void bss_ais_front_end_retune(bss_ais_front_end* front, const bss_ais_band_plan* plan);
void bss_ais_front_end_start(bss_ais_front_end* front, const bss_ais_band_plan* plan, int index);

/* Runs what the subbands share over the next frames. */
void bss_ais_front_end_load(bss_ais_front_end* front, const bss_ais_band_plan* plan,
                            const float* const* in, size_t frames);

/* Then writes a subband's samples from the same frames, and returns how many. One that is not
 * nominal needs no load, so it can also be given earlier frames. */
size_t bss_ais_front_end_read(bss_ais_front_end* front, const bss_ais_band_plan* plan, int index,
                              const float* const* in, size_t frames, float complex* const* out);
