/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Blanks the cells of time and frequency that stand above the noise in one channel.
 *
 * A pulse fills the fewest cells as plain samples, a sweep in short segments, and a tone, or the
 * lines of a fast sweep that repeats, in long ones. So every resolution is tried, and the one that
 * leaves a weak signal the best signal-to-noise ratio is used. */
#pragma once

#include "canceller/kernels.h"
#include "canceller/stretch.h"

typedef struct {
    const bss_canceller_kernels* kernels;
    const bss_product_kernels* products;
    float limit; /* a cell's power over the noise's */
    float _Complex *cells, *removed;
    float *power, *limits;
    float noise[BSS_ZONES]; /* in the latest channel */
    bool restores;
    size_t restoring_bins;
} bss_exciser;

/* `threshold` is a jammer's power over the noise's, and `margin` the stretches'. */
bss_exciser bss_exciser_take(bss_arena* arena, size_t most_frames, size_t margin, double threshold);

/* Returns the share of a weak signal's amplitude that was lost with the jammers. */
double bss_excise_jammers(bss_exciser* exciser, const bss_padded_stretch* stretch, size_t channel);

/* A null also takes the weak signals near its direction, even where its jammer is off. This gives
 * the channel just excised those cells of stretch->nulled that hold only noise, if they are most of
 * them. Channel 0 comes first and decides for all, so that the outputs stay an array. */
void bss_restore_quiet_cells(bss_exciser* exciser, const bss_padded_stretch* stretch,
                             size_t channel, const float bounds[BSS_ZONES]);
