/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the occupied bands of the input, at four resolutions, so that a burst of 1000 symbols shows
 * at any width. */
#pragma once

#include "dsp/stft.h"
#include "kernels/arrays.h"

enum {
    BSS_PSK_SCALES = 4,
    BSS_PSK_MOST_BANDS = 16,
    BSS_PSK_STEP = 4096, /* input samples that come at once */
    BSS_PSK_MEANS = 15,
    BSS_PSK_HISTORY = 1 << 19, /* input samples: twice what the finest resolution averages */
};

/* The latest input: sample n is at n % BSS_PSK_HISTORY. */
typedef struct {
    size_t antennas;
    bss_sample_type type;
    float* at[BSS_MAX_CHANNELS];
    uint64_t from, to;
    /* The latest means of a step, as real and imaginary parts. Their median is the DC offset. */
    float means[BSS_MAX_CHANNELS][2][BSS_PSK_MEANS];
    size_t averaged;
} bss_psk_history;

typedef struct {
    double centre, width; /* cycles a sample */
    double density;       /* as a power a sample, at the mean antenna */
    double floor;         /* the noise's */
    double clearance;     /* from its centre to the nearest neighbour that would disturb it */
    uint64_t from;        /* a sample before it began, unless it has been seen already */
    uint64_t until;       /* by when it will have been seen again, if it stays */
} bss_psk_band;

typedef struct {
    size_t count;
    bss_psk_band items[BSS_PSK_MOST_BANDS]; /* the strongest first */
} bss_psk_bands;

typedef struct {
    const bss_array_kernels* kernels;
    struct bss_psk_scale {
        bss_stft stft;
        float* power;
        size_t spectra;
        uint64_t next; /* the sample at which the next one starts */
    } scales[BSS_PSK_SCALES];
    float complex* spectrum;
    float *smoothed, *sorted;
    double floor; /* the latest */
} bss_psk_survey;

bss_psk_survey bss_psk_survey_take(bss_arena* arena);
void bss_psk_survey_restart(bss_psk_survey* survey, uint64_t sample);

/* Takes in the history's new samples, and gives the bands of each average that is complete, or
 * with `last` of each that has been begun. */
void bss_psk_survey_run(bss_psk_survey* survey, const bss_psk_history* history, bool last,
                        bss_psk_bands* bands);
