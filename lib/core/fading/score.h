/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the tracker learns of a source's waveform: the score function of its envelope. */
#pragma once

#include "fading/kernels.h"

typedef struct {
    bss_term_moments moments; /* averaged over time */
    double weight;            /* of that average, in independent samples */
    float blend[BSS_KNEES];
    double information;    /* Fisher's, at unit power: 1 for a Gaussian, and more for all else */
    double level_variance; /* of a block's amplitude, times its independent samples */

    /* While `rectilinear`, the source is taken to lie along an axis that turns with its carrier. */
    bool rectilinear;
    bool on_axis_alone;  /* even in blocks where it does not look so, as while pulling in */
    double carrier;      /* radians a frame */
    double straightness; /* averaged over blocks */
} bss_score;

/* A blend that serves most waveforms. */
bss_score bss_score_unknown(void);

/* Takes in the moments of so many independent samples. */
void bss_score_add(bss_score* score, const bss_term_moments* moments, double samples);

/* Score matching (Pham and Garat, 1997). */
void bss_score_fit(bss_score* score);
