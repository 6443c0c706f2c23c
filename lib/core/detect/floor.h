/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The noise floor across the band, and how it differs between antennas.
 *
 * Noise is what is left when each way of telling a signal from it has been used: the weakest
 * direction in space, at the quietest recent time, with bumps narrower than a filter's passband cut
 * off. Filter skirts and slopes, which are no bumps, are followed. */
#pragma once

#include "detect/waterfall.h"

enum { BSS_MOST_FLOOR_GROUPS = 128, BSS_FLOOR_MEMORY = 8 };

typedef struct {
    const bss_sample_kernels* kernels;
    size_t antennas, bins;
    size_t groups, width; /* of bins, for each of which the floor is measured */

    float gain[BSS_MAX_CHANNELS]; /* of amplitude: evens out the antennas' noise */
    float* power;                 /* for each bin, on any one antenna after its gain */

    double antenna_noise[BSS_MAX_CHANNELS];                  /* relative, as a leaky sum */
    float quietest[BSS_FLOOR_MEMORY][BSS_MOST_FLOOR_GROUPS]; /* in each recent block */
    float level[BSS_MOST_FLOOR_GROUPS];
    size_t blocks;
    double loudest;              /* group power in this block */
    double complex* covariances; /* of one tile's groups */
} bss_floor;

bss_floor bss_floor_take(bss_arena* arena, size_t antennas, size_t bins);

/* Forgets all that it has measured. */
void bss_floor_reset(bss_floor* floor);

/* Takes in one block of rows. */
void bss_floor_measure(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows);

/* Sets `power`. It does not rise in bins that are `held` by a known transmission. */
void bss_floor_update(bss_floor* floor, const bool* held);

/* The sum of `power` over a band. */
double bss_floor_in(const bss_floor* floor, bss_span band);

/* Over the bins; NaN before any has been measured. */
double bss_floor_median(const bss_floor* floor);
