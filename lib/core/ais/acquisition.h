/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds preambles: correlates the training bits and flag over delay, frequency and the four
 * forms of the preamble, after whitening across the antennas. */
#pragma once

#include "ais/budget.h"
#include "ais/residual.h"
#include "base/arena.h"

enum {
    BSS_AIS_MAX_CANDIDATES = 8,
    BSS_AIS_ACQUISITION_BLOCK = 256, /* samples in a transform */
    BSS_AIS_ACQUISITION_STEP = 128,  /* starts searched at a time */
};

typedef struct bss_ais_acquisition bss_ais_acquisition;

typedef struct {
    int from, to;    /* starts, in samples */
    float low, high; /* carriers, in radians a sample */
} bss_ais_region;

bss_ais_acquisition* bss_ais_acquisition_create(bss_arena* arena);

/* Gives up to `wanted` distinct candidates that noise would not explain, best first. */
int bss_ais_acquire(bss_ais_acquisition* acquisition, const bss_ais_residual* residual,
                    bss_ais_region region, int wanted, bss_ais_candidate* candidates,
                    bss_ais_work* work);

/* The best on the search's own grid, however poor, in one block of one antenna that begins at the
 * anchor of `region.from`. */
int bss_ais_correlate_block(bss_ais_acquisition* acquisition, float complex* block,
                            bss_ais_region region, int wanted, bss_ais_candidate* candidates,
                            bss_ais_work* work);

bool bss_ais_same_candidate(const bss_ais_candidate* a, const bss_ais_candidate* b);

/* Starts a track whose waveform is the candidate's preamble alone, with no steering yet. */
void bss_ais_start_track(bss_ais_track* track, const bss_ais_candidate* candidate, float index);

/* Sets a new track's steering from the residual, which must still hold it. */
void bss_ais_measure_steering(const bss_ais_residual* residual, bss_ais_track* track);
