/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Small delays, from the slope of the channels' phases within each signal.
 *
 * Every transmitter has phases of its own at the antennas, so a step from one signal to the next
 * says nothing. A delay turns every subband against its neighbour, and by the same angle. That
 * holds for any number of signals, and needs no model of them. */
#pragma once

#include "array/contrast.h"

typedef struct {
    bss_subbands merged;
    bss_prediction* predictions;
} bss_delay_fitter;

bss_delay_fitter bss_delay_fitter_take(bss_arena* arena, size_t channels, size_t most_subbands);

/* For each row, against the first, whose own entries are unused. */
typedef struct {
    size_t rows;
    double reach;                    /* frames: the doubt of a delay about which nothing is known */
    double delays[BSS_MAX_CHANNELS]; /* frames to add */
    double information[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];
    double variances[BSS_MAX_CHANNELS]; /* that follow from that */
    /* The log likelihood that the channels gain by predicting each other, for one sample of each
     * subband. Of two alignments, the true one has more. Before the fit, and after it. */
    double first_likeness, likeness;
} bss_delay_fit;

/* Whether any signal has shown a row's delay. */
static inline bool bss_is_seen(const bss_delay_fit* fit, size_t row)
{
    return 64 * fit->variances[row] < fit->reach * fit->reach;
}

/* Solves information x steps = pulls, and sets the variances. */
void bss_solve_delays(bss_delay_fit* fit, const double* pulls, double* steps);

/* Leaves the block turned by about those delays. */
bss_delay_fit bss_fit_delays(bss_delay_fitter* fitter, bss_block_analyser* analyser);

/* Whether the signals plainly show every channel at the delay that it has. */
bool bss_shows_no_error(const bss_delay_fit* fit);
/* Whether the block cannot place some channel closely. */
bool bss_is_vague(const bss_delay_fit* fit);
