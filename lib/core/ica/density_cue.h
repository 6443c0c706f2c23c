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
    struct bss_density_terms* terms; /* of the last window */
} bss_density_cue;

bss_density_cue bss_density_cue_take(bss_arena* arena, bss_sample_type type, size_t most_sources,
                                     size_t most_frames, bss_density_settings settings);

/* The three steps on one window, in order. The first gives each source's Fisher information; if it
 * `doubts_floor`, it stops with false at one that so much noise would not allow. */
bool bss_density_cue_score(bss_density_cue* cue, const bss_signals* outputs, bool doubts_floor,
                           bss_evidence* evidence);
void bss_density_cue_add(const bss_density_cue* cue, const bss_signals* outputs,
                         bss_evidence* evidence);
/* The evidence on delays. */
void bss_density_cue_add_slopes(const bss_density_cue* cue, const bss_signals* outputs,
                                bss_evidence* evidence);

/* Any time after the first step. Until then the samples are taken as independent. */
void bss_density_cue_use_spectra(const bss_density_cue* cue, const bss_spectral_cue* spectra,
                                 const bss_evidence* evidence);
