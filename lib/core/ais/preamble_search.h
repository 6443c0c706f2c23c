/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Proposes who begins at an onset: a best-first search over sets of one to three preambles, which
 * adds, replaces or splits one at a time and fits each set jointly. */
#pragma once

#include "ais/preamble_fit.h"

enum { BSS_AIS_MAX_HYPOTHESES = 192 };

typedef struct {
    bss_ais_fit_window window;
    bss_ais_region region;
    float amplitude; /* by which the window was scaled down */
    int most_bursts;
    bss_ais_hypothesis hypotheses[BSS_AIS_MAX_HYPOTHESES];
    bool expanded[BSS_AIS_MAX_HYPOTHESES], proposed[BSS_AIS_MAX_HYPOTHESES];
    int count;
    int turn; /* the size of the set to expand next */
} bss_ais_preamble_search;

typedef struct {
    int sample;
    float low, high; /* carriers, in radians a sample */
    float power;     /* of everything, just after it */
    float newcomers; /* the part of that which the bursts sought may have */
    float floor;
    int most_bursts;
} bss_ais_onset;

/* The first of the BSS_AIS_FIT_SAMPLES that a search at this onset needs. */
int bss_ais_fit_window_start(int onset);

/* Copies those samples. */
void bss_ais_preamble_search_start(bss_ais_preamble_search* search, const float complex* samples,
                                   const bss_ais_onset* onset);

/* Searches on for a while, and gives the likeliest set that it has not given before; false if there
 * is none. Adds to `work`. */
bool bss_ais_next_hypothesis(bss_ais_preamble_search* search, bss_ais_acquisition* acquisition,
                             bss_ais_hypothesis* hypothesis, bss_ais_work* work);
