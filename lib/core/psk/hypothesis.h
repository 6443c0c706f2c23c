/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Fits a set of signals to one block, and scores it by how much shorter it makes the block's
 * description: the symbols at their full entropy, and the residual as Gaussian noise of any smooth
 * spectrum. Noise and OFDM cannot be shortened, so they never score. */
#pragma once

#include "dsp/stft.h"
#include "psk/block.h"

enum { BSS_PSK_SCORE_BINS = 32 };

typedef struct {
    bss_psk_model model;
    double score;   /* nats saved */
    bool valid;     /* each signal stands above the noise, and its symbols look like data */
    bool explained; /* and the residual is flat across the band */
} bss_psk_hypothesis;

typedef struct {
    bss_psk_block* block;
    bss_stft stft;
    float complex* spectra[BSS_PSK_ANTENNAS];

    const bss_psk_samples* samples;
    int64_t from;
    size_t segments;
    double floor;    /* of the spectra */
    double baseline; /* the cost with no signal */
} bss_psk_judge;

bss_psk_judge bss_psk_judge_take(bss_arena* arena, bss_psk_block* block, size_t antennas);

/* Chooses the block. */
void bss_psk_judge_open(bss_psk_judge* judge, const bss_psk_samples* samples, int64_t from,
                        size_t segments);

/* Detects and refits in turn until the residual stops falling. The model is then anchored at the
 * block's middle. */
void bss_psk_judge_fit(bss_psk_judge* judge, bss_psk_hypothesis* hypothesis);
