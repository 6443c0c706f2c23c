/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A band, and the rate at which it is carried; and the stages that take a signal there and back. */
#pragma once

#include "dsp/kernels.h"

/* Frequencies are in cycles a wideband sample. Narrowband sample k stands at wideband time
 * start + k ratio, and has been multiplied by exp(-j 2 pi centre n), n being wideband time. */
typedef struct {
    double centre;
    double ratio; /* wideband samples for each narrowband one: 1/64 to 2^20, whole or not */
    double pass;  /* flat within 0.02 dB this far either side of the centre; 1e-7 to 0.48 */
    double stop;  /* about 70 dB down from here; held within 1.05 pass and 1 / ratio */
    double start; /* 0 or more */
} bss_tuning;

/* Flat over 80% of the narrowband rate, and free of aliases there. */
static inline bss_tuning bss_tuning_for(double centre, double ratio)
{
    const double band = ratio > 1 ? 1 / ratio : 1;
    return (bss_tuning){centre, ratio, 0.4 * band, 0.6 * band, 0};
}

/* The rest is for the tuner and the upconverter. */
enum { BSS_MOST_HALVINGS = 21, BSS_MOST_RESAMPLER_TAPS = 512 };
#define BSS_WIDEST_PASS 0.48
#define BSS_TUNING_REJECTION_DB 70.0

typedef struct {
    double pass, stop; /* as held within their limits */
    size_t halvings;
    const bss_halfband* halfbands[BSS_MOST_HALVINGS]; /* from the wideband end */
} bss_tuning_plan;

/* Halves the rate for as long as a halfband filter can keep the band clean. */
bss_tuning_plan bss_plan_tuning(const bss_tuning* tuning);
