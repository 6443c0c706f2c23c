/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Explains a window as a sum of chirps: finds the strongest, fits and subtracts them, refits all
 * that have been found, and searches again until only noise is left. */
#pragma once

#include "sparse/chirp_residual.h"
#include "sparse/chirp_search.h"

enum { BSS_MAX_CHIRPS = 384, BSS_MAX_MODULATED_CHIRPS = 48 };

typedef struct {
    bss_chirp_residual residual;
    bss_chirp* chirps; /* after a run, the most energetic first */
    size_t count;
    double noise; /* the power a sample that is left, on the scale of a chirp's `floor` */

    bss_chirp_search* search;
    float complex* free_waveforms[BSS_MAX_MODULATED_CHIRPS];
    size_t free_count;
    double threshold; /* on a plain chirp's energy over its floor */
    /* Envelopes widen step by step, each taking in only what is stronger than this, so that the
     * skirts of a strong chirp cannot swallow a weak one that is still to be found. */
    double level;
    int round;
} bss_chirp_pursuit;

bss_chirp_pursuit* bss_chirp_pursuit_create(bss_arena* arena, size_t channels, bss_sample_type type,
                                            size_t most_frames);

/* Works on frames [first, first + frames) of the input. */
void bss_chirp_pursuit_run(bss_chirp_pursuit* pursuit, const float* const* in, ptrdiff_t first,
                           size_t frames);

/* Whether `piece` runs along `whole`, within `near` cycles a sample beyond their main lobes. */
bool bss_chirp_runs_along(const bss_chirp_pursuit* pursuit, const bss_chirp* piece,
                          const bss_chirp* whole, double near);

/* Which of the first `count` chirps, if any, `piece` is only a part of: they share a direction and
 * a line. */
bss_chirp* bss_chirp_find_whole(bss_chirp_pursuit* pursuit, const bss_chirp* piece, size_t count);

/* The distance (see direction.h) to be expected between a chirp's direction and its source's. */
double bss_chirp_uncertainty(const bss_chirp_pursuit* pursuit, const bss_chirp* chirp);
