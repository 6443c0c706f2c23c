/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Random symbols at any rate, whole or not, and the pulses that shape them. */
#pragma once

#include "dsp/constellation.h"
#include "scenes/waveform.h"

#include <math.h>

/* The first two options of a waveform that has symbols. */
// clang-format off
#define BSS_SYMBOL_OPTIONS \
    {"samples_per_symbol", BSS_OPTION_NUMBER, 4, 1, 8192, NULL, "need not be a whole number"}, \
    {"timing", BSS_OPTION_NUMBER, NAN, 0, 1, NULL, \
     "the first symbol's centre, in symbols; random unless given"}
// clang-format on

/* A pulse at `time` symbols from its centre. */
typedef double (*bss_pulse)(double time, double parameter);

typedef struct {
    unsigned bits_per_symbol;
    double samples_per_symbol;
    double timing; /* of the first symbol's centre, in symbols; NaN draws it */
    double span;   /* of the pulse, in symbols */
    bss_pulse pulse;
    double parameter;
    bool unit_power; /* scale the pulse so that the shaped signal has it */
} bss_train_config;

typedef struct {
    bss_symbol* symbols; /* those whose pulses reach the present piece */
    size_t count, capacity;
    int32_t pulse_length;
    int32_t lead; /* frames from a pulse's start to the first one at or past its centre */

    float complex points[1 << BSS_MAX_SYMBOL_BITS];
    unsigned bits_per_symbol;
    bss_bit_source bits, earlier_bits;
    size_t earlier; /* symbols still to come that precede the first counted one */
    float* pulses;  /* one for each of `timings` positions between two frames */
    uint64_t timings;
    int64_t next_centre, period; /* in frames from the piece's start, times 2^32 */
} bss_symbol_train;

/* Also describes the bits in `wave`. With no pulse, the symbols can only be held. */
void bss_train_create(bss_symbol_train* train, const bss_train_config* config, bss_random* random,
                      bss_arena* arena, bss_wave* wave);

/* Moves on to the next piece. */
void bss_train_advance(bss_symbol_train* train);

/* The frame of the piece at which symbols[0] is centred. */
double bss_train_first_centre(const bss_symbol_train* train);
