/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The noise floor across the band, and how it differs between antennas.
 *
 * Noise is what is left when each way of telling a signal from it has been used: the weakest
 * direction in space, at the quietest recent time, with bumps narrower than a filter's passband cut
 * off. Filter skirts and slopes, which are no bumps, are followed. */
#pragma once

#include "detect/waterfall.h"

/* Of the band: no radio's passband is narrower, so a steady bump that is must be a signal. */
#define BSS_NARROWEST_PASSBAND 0.09

enum { BSS_MOST_FLOOR_GROUPS = 128, BSS_FLOOR_MEMORY = 8 };

typedef struct {
    const bss_sample_kernels* kernels;
    size_t antennas, bins;
    size_t groups, width; /* of bins, for each of which the floor is measured */

    float gain[BSS_MAX_CHANNELS]; /* of amplitude: evens out the antennas' noise */
    float* power;                 /* for each bin, on any one antenna after its gain */

    double antenna_noise[BSS_MAX_CHANNELS];                  /* relative, as a leaky sum */
    float quietest[BSS_FLOOR_MEMORY][BSS_MOST_FLOOR_GROUPS]; /* in each recent block */
    float beside_gaps[BSS_MOST_FLOOR_GROUPS]; /* too low, so only for want of those */
    float least[BSS_MOST_FLOOR_GROUPS];       /* of those */
    float level[BSS_MOST_FLOOR_GROUPS];       /* the same without its bumps */
    size_t blocks;
    unsigned dead;               /* a bit for each antenna that was silent in the last tile */
    size_t failed_at;            /* `blocks` when that last changed; 0 if it has not */
    double loudest;              /* group power in this block */
    double complex* covariances; /* of one tile's groups */
} bss_floor;

bss_floor bss_floor_take(bss_arena* arena, size_t antennas, size_t bins);

/* Forgets all that it has measured. */
void bss_floor_restart(bss_floor* floor, size_t bins);

/* Takes in one block of rows. */
void bss_floor_measure(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows);

/* Sets `power`. It does not rise in bins that are `held` by a known transmission. */
void bss_floor_update(bss_floor* floor, const bool* held);

/* The levels without the bumps that are narrower than this share of the band. */
void bss_floor_open(const bss_floor* floor, const float* levels, double width, float* opened);

/* Takes what stands above these levels, in these groups, for a signal. */
void bss_floor_lower(bss_floor* floor, bss_span groups, const float* levels);

/* Has the floor in a band be nowhere above this power. */
void bss_floor_cap(bss_floor* floor, bss_span band, float power);

/* The sum of `power` over a band. */
double bss_floor_in(const bss_floor* floor, bss_span band);

/* Over the bins; NaN before any has been measured. */
double bss_floor_median(const bss_floor* floor);
