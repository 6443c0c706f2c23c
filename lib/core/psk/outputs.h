/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Gives each signal an output, and announces its events. Units here are the input's. */
#pragma once

#include "base/arena.h"
#include "psk/labels.h"

#include <gnuradio/bss/core/psk_receiver.h>

typedef struct {
    unsigned bits;
    double symbol_rate, offset; /* cycles a sample */
    double roll_off;
    double noise_bandwidth; /* of its waveform */
    double start;           /* of the first symbol that is given with this */
    double power;           /* at the mean antenna */
    double snr;
    double complex signature[BSS_PSK_MAX_ANTENNAS];
} bss_psk_description;

typedef struct bss_psk_output {
    bool taken;
    int64_t id;
    bss_psk_alphabet alphabet;
    bss_psk_description latest;
    double start;
    uint64_t count;              /* symbols announced */
    double errors;               /* that their soft bits predict */
    double weight, power, noise; /* sums over its symbols: of 1, its power, and power / snr */
    uint64_t next_sample;        /* of its waveform; UINT64_MAX before that has begun */
    float previous[BSS_PSK_MOST_POINTS]; /* the last symbol's costs */

    /* Symbols gather here, and wait until a sync word has settled their rotation. */
    bss_psk_sync sync;
    uint64_t latest_bits;
    size_t held;
    double held_from;
    float complex* held_symbols;
    float* held_costs[BSS_PSK_MOST_POINTS];
} bss_psk_output;

typedef struct bss_psk_outputs bss_psk_outputs;

/* The configuration has been checked. */
bss_psk_outputs* bss_psk_outputs_take(bss_arena* arena, const bss_psk_receiver_config* config);

/* How badly a signal suits its best free output: infinite if it can have none. */
double bss_psk_outputs_misfit(const bss_psk_outputs* outputs, const bss_psk_description* signal);

/* Whether another band has given out this signal, or the one of which it is a sidelobe. */
bool bss_psk_outputs_have(const bss_psk_outputs* outputs, const bss_psk_description* signal,
                          const void* band);

/* Announces it on that output. */
bss_psk_output* bss_psk_outputs_open(bss_psk_outputs* outputs, const bss_psk_description* signal,
                                     const void* band);

/* At most BSS_PSK_MAX_PIECE symbols. */
void bss_psk_give_symbols(bss_psk_outputs* outputs, bss_psk_output* output,
                          const bss_psk_description* signal, const float complex* symbols,
                          bss_psk_costs costs, size_t count);

/* The next samples; their real parts, doubled, for real input. They may be overwritten. */
void bss_psk_give_waveform(const bss_psk_outputs* outputs, bss_psk_output* output,
                           float complex* samples, size_t count);

void bss_psk_outputs_close(bss_psk_outputs* outputs, bss_psk_output* output);

const bss_psk_output* bss_psk_output_at(const bss_psk_outputs* outputs, size_t index);

/* Forgets all signals, with no events. */
void bss_psk_outputs_restart(bss_psk_outputs* outputs);

size_t bss_psk_outputs_taken(const bss_psk_outputs* outputs);
int64_t bss_psk_outputs_found(const bss_psk_outputs* outputs);

/* The same, in Hz, for whoever knows `rate`: infinite if the signal does not fit. */
double bss_psk_hint_misfit(const bss_psk_hint* hint, const bss_psk_description* signal,
                           double rate);
