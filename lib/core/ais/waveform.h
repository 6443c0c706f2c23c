/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The GMSK waveform, as the receiver models it. */
#pragma once

#include "ais/standard.h"

#include <complex.h>
#include <math.h>
#include <stdint.h>

enum { BSS_AIS_OVERSAMPLING = 4 }; /* samples a symbol inside the receiver */
#define BSS_AIS_CHANNEL_RATE (BSS_AIS_OVERSAMPLING * BSS_AIS_BIT_RATE)
#define BSS_AIS_RADIANS_PER_HERTZ ((float)(2 * M_PI / BSS_AIS_CHANNEL_RATE))

/* A symbol is first felt half a symbol early, so its four samples straddle its start. Into
 * sample j of them the phase turns by the modulation index times the sum of weight[j][age]
 * times the symbol, for this symbol (age 0) and the two before. */
typedef struct {
    int first; /* sample 0 of symbol 0 */
    float weight[BSS_AIS_OVERSAMPLING][3];
} bss_ais_timing;

/* For a burst whose symbol 0 begins at the fractional sample `start`. */
bss_ais_timing bss_ais_timing_at(double start);

/* The turn into sample n of a burst, over its modulation index. n >= 2 * BSS_AIS_OVERSAMPLING. */
static inline float bss_ais_phase_step(const bss_ais_timing* timing, const int8_t* symbols, int n)
{
    const float* weight = timing->weight[n % BSS_AIS_OVERSAMPLING];
    const int8_t* symbol = symbols + n / BSS_AIS_OVERSAMPLING;
    return weight[0] * symbol[0] + weight[1] * symbol[-1] + weight[2] * symbol[-2];
}

/* Writes the samples of symbols[0..count), continuing from a sample equal to 1. Reads the two
 * symbols before the first. The carrier is in radians a sample. */
void bss_ais_waveform(const bss_ais_timing* timing, float index, float carrier,
                      const int8_t* symbols, int count, float complex* samples);
