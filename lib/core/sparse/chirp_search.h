/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the lines in time and frequency along which a residual has most power.
 *
 * A search of every order of the transform costs the square of the window. This one dechirps short
 * segments at a few rates, adds their power along every line, and leaves the coherent search for
 * the few lines that stand out. It does so on spans of three lengths, the shorter for faster
 * sweeps. */
#pragma once

#include "sparse/chirp_residual.h"

typedef struct {
    size_t start, end;
    size_t segment; /* frames that were added coherently */
    bss_sweep sweep;
    double power;    /* summed along the line */
    double priority; /* roughly the energy that a chirp here would explain */
} bss_chirp_candidate;

typedef struct bss_chirp_search bss_chirp_search;

bss_chirp_search* bss_chirp_search_create(bss_arena* arena, size_t most_frames);

/* Returns how many there are, the most promising first, down to a priority of `least`. They last
 * until the next call. */
size_t bss_chirp_search_run(bss_chirp_search* search, bss_chirp_residual* residual, double least,
                            const bss_chirp_candidate** candidates);

/* Finds the sweep near a candidate's that gathers most energy coherently. False if the power that
 * made it a candidate has since been subtracted. */
bool bss_chirp_search_refine(bss_chirp_search* search, bss_chirp_residual* residual,
                             const bss_chirp_candidate* candidate, bss_sweep* sweep);
