/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An AIS burst as a function of time, so that it can be sampled at any rate and in pieces. */
#pragma once

#include "ais/standard.h"
#include "dsp/gmsk.h"

#include <gnuradio/bss/core/ais_transmitter.h>

#include <complex.h>

enum { BSS_AIS_MODULATOR_PIECE = 1024 }; /* the most samples at a time */

typedef struct {
    int8_t symbols[BSS_AIS_MAX_SYMBOLS];
    float wander[BSS_AIS_MAX_SYMBOLS + 2]; /* radians */
    int count;
    uint64_t first, end; /* samples */
    double lead;         /* samples from the start to the first of those */
    double cycles_per_sample, index;
} bss_ais_modulator;

bss_gmsk_modulator bss_ais_gmsk_take(bss_arena* arena, double rate);
void bss_ais_modulator_init(bss_ais_modulator* modulator, const bss_ais_burst* burst);

/* Writes the samples [from, from + count), which must lie within [first, end). */
void bss_ais_modulate(const bss_ais_modulator* modulator, const bss_gmsk_modulator* gmsk,
                      uint64_t from, size_t count, float complex* samples);
