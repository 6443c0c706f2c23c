/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The symbol rates that a beam may hold, and where in its band each one's signal lies. */
#pragma once

#include "dsp/stft.h"
#include "psk/model.h"
#include "psk/peaks.h"

enum { BSS_PSK_MOST_RATES = 5, BSS_PSK_PROFILE_BINS = 256 };

/* In cycles a sample. */
typedef struct {
    double width;        /* of the spectrum at half its power */
    bool has_other_rate; /* than the one given */
    size_t count;
    double rates[BSS_PSK_MOST_RATES];
    double centres[BSS_PSK_MOST_RATES];
} bss_psk_rates;

/* What is known or suspected beforehand, in cycles a sample. */
typedef struct {
    unsigned bits; /* of every signal, or 0 */
    double rate;   /* of every signal, within 1%, or 0 */
    size_t most_signals;
    bool expectant; /* of a new signal, so that faint lines are worth a try */
    size_t count;
    double likely_rates[2 * BSS_PSK_SIGNALS]; /* within 1% */
} bss_psk_priors;

typedef struct {
    bss_stft stft;
    float complex* spectrum;
} bss_psk_rate_finder;

bss_psk_rate_finder bss_psk_rate_finder_take(bss_arena* arena);

/* From the lines of |x|^2, and from the side lines of x^4 and x^2, which show a rate that a wider
 * signal hides there, or that two signals half a symbol apart cancel. */
bss_psk_rates bss_psk_find_rates(const bss_psk_rate_finder* finder, bss_line_finder* lines,
                                 const float complex* beam, size_t length, double pass,
                                 const bss_psk_priors* priors);
