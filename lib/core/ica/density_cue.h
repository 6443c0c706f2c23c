/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Evidence from the shape of each source's density: the maximum-likelihood equations, with kernel
 * density estimates for the scores.
 *
 * The score of the MMSE estimate of one source is uncorrelated with the zero-forcing estimate of
 * every other. Unlike the usual equations, that holds in noise too, so there is no bias. */
#pragma once

#include "ica/score.h"
#include "ica/spectral_cue.h"

typedef struct {
    bss_scorer scorer;
    bss_signals scores, derivatives;
} bss_density_cue;

bss_density_cue bss_density_cue_take(bss_arena* arena, bss_sample_type type, size_t most_sources,
                                     size_t most_frames, bss_density_settings settings);

/* `spectra` are those of the same window. Without them (NULL) the samples are taken as independent.
 */
void bss_density_cue_add(bss_density_cue* cue, const bss_signals* outputs,
                         const bss_spectral_cue* spectra, bool for_slopes, bss_evidence* evidence);
