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
    BSS_PSK_HISTORY = 1 << 19,        /* input samples: twice what the finest resolution averages */
    BSS_PSK_LEAD = 32 * BSS_PSK_STEP, /* by which the input may be ahead of that */
    BSS_PSK_RING = BSS_PSK_HISTORY + BSS_PSK_LEAD,
};

/* The latest input: sample n is at n % BSS_PSK_RING. */
typedef struct {
    size_t antennas;
    bss_sample_type type;
    float* at[BSS_MAX_CHANNELS];
    uint64_t from, to;
    /* The latest means of a step, as real and imaginary parts. Their median is the DC offset. */
    float means[BSS_MAX_CHANNELS][2][BSS_PSK_MEANS];
    size_t averaged;
} bss_psk_history;

static inline float* bss_psk_sample_at(const bss_psk_history* history, size_t antenna,
                                       uint64_t sample)
{
    return history->at[antenna] + sample % BSS_PSK_RING * history->type;
}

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
    double floor;                           /* of the last average; 0 if none was completed */
} bss_psk_bands;

/* At one resolution. */
typedef struct {
    const bss_array_kernels* kernels;
    bss_stft stft;
    float* power;
    size_t spectra;
    uint64_t next; /* the sample at which the next one starts */
    float complex* spectrum;
    float *smoothed, *sorted;
} bss_psk_survey;

/* Scale 0 is the coarsest. */
bss_psk_survey bss_psk_survey_take(bss_arena* arena, size_t scale);
void bss_psk_survey_restart(bss_psk_survey* survey, uint64_t sample);

/* Takes in the ring's samples up to `end`, and gives the bands of each average that is complete, or
 * with `last` of one that has been begun. */
void bss_psk_survey_run(bss_psk_survey* survey, const bss_psk_history* history, uint64_t end,
                        bool last, bss_psk_bands* bands);

void bss_psk_merge_bands(bss_psk_bands* bands, const bss_psk_bands* more);
