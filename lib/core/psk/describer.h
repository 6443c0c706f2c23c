/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Says what one separated signal is, by the receiver's own acquisition. */
#pragma once

#include "psk/outputs.h"
#include "separator/method.h"

#include <math.h>

typedef struct {
    const char* modulation;     /* "bpsk", "qpsk", "8psk", "16qam", or "unknown" */
    double symbol_rate, offset; /* cycles a sample; NaN if unknown */
} bss_keying;

#define BSS_UNKNOWN_KEYING ((bss_keying){"unknown", NAN, NAN})

bss_keying bss_psk_keying_of(const bss_psk_description* signal);

typedef struct bss_describer bss_describer;

/* Its memory is not touched until it is used. */
bss_describer* bss_describer_take(bss_arena* arena, bss_sample_type type);

/* It needs about 500 symbols, at 2 samples each or more, and reads no further than it must: about
 * 1 ms of work for PSK, and a few for each 10,000 samples of anything else. */
bss_keying bss_describe(bss_describer* describer, const float* samples, size_t frames);

/* Adds "modulations", a word for each output, and "symbol_rates" and "carriers" in cycles a sample.
 * The fields point into `kept`. */
typedef struct {
    char modulations[8 * BSS_MAX_SOURCES + 1];
    double symbol_rates[BSS_MAX_SOURCES], carriers[BSS_MAX_SOURCES];
} bss_keying_fields;

void bss_add_keyings(bss_fields* fields, bss_keying_fields* kept, const bss_keying* keyings,
                     size_t count);

/* Wraps a separator's stage, so that its status describes its outputs. */
void bss_describe_outputs(const bss_separator_config* config, bss_arena* arena, bss_stage* stage);
