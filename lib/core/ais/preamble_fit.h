/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Fits several overlapping preambles at once, on one antenna.
 *
 * Correlating one at a time leaves each biased by the others, and a joint decoder needs timing
 * within half a sample and the phase within a quarter of a radian. This is Gauss-Newton on every
 * burst's timing, carrier and modulation index, with the gains solved linearly. What the preambles
 * do not cover (ramps, data, other bursts) is noise whose power is learnt from place to place, so
 * the cost is the sum of the logarithms of the error's local power. */
#pragma once

#include "ais/acquisition.h"

enum {
    BSS_AIS_MAX_FITTED = 3,
    BSS_AIS_FIT_MARGIN = 16, /* samples by which a preamble may leave an acquisition block */
    BSS_AIS_FIT_SAMPLES = BSS_AIS_ACQUISITION_BLOCK + 2 * BSS_AIS_FIT_MARGIN,
};

typedef struct {
    float complex samples[BSS_AIS_FIT_SAMPLES]; /* scaled, so that all there is has unit power */
    int first;                                  /* the residual's number for the first */
    float floor;                                /* the least power that an error can have */
    float newcomers; /* the power that the bursts sought can have in all */
} bss_ais_fit_window;

typedef struct {
    bss_ais_estimate bursts[BSS_AIS_MAX_FITTED];
    int count;
    float cost;   /* negative log likelihood, in nats */
    float misfit; /* the error's power over the floor, where every preamble is present */
} bss_ais_hypothesis;

/* Moves the bursts to the nearest minimum, and sets their gains and the cost. */
void bss_ais_fit_preambles(const bss_ais_fit_window* window, bss_ais_hypothesis* hypothesis);

/* The window less a fitted hypothesis, but for the burst `spared` (-1 for none), and weighted as
 * the fit would weigh it. */
void bss_ais_weighted_error(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis,
                            int spared, float complex* error);
