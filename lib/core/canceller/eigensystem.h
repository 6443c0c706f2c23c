/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What one bin holds: its directions, and which of them are noise, signals or jammers. */
#pragma once

#include "base/numbers.h"

#include <gnuradio/bss/core/base.h>

enum { BSS_HEARD_NOISE, BSS_HEARD_SIGNAL, BSS_HEARD_JAMMER };

/* One bin's covariance, taken apart after each channel is multiplied by its scale. */
typedef struct {
    float scales[BSS_MAX_CHANNELS];
    float values[BSS_MAX_CHANNELS];  /* the largest first */
    uint8_t kinds[BSS_MAX_CHANNELS]; /* the last is always BSS_HEARD_NOISE */
    float complex* vectors;          /* a row for each value */
} bss_eigensystem;

/* The share of signal k of one bin that another bin's nulls would take. */
double bss_share_nulled(size_t channels, const bss_eigensystem* heard, size_t k,
                        const bss_eigensystem* nulls);

/* The noise on each scaled channel, given that the first so many directions are not noise. */
void bss_find_channel_noise(const bss_eigensystem* system, size_t channels, size_t signals,
                            double* noise);
