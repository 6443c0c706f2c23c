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
    double score; /* nats saved */
    double doubt; /* about the symbol error rate of its worst signal */
    size_t worst;
    bool plausible; /* each signal's symbols look like data of its own */
    bool valid;     /* and it saves something, with decisions that are sure enough to give out */
    bool explained; /* and the residual is flat across the band */
} bss_psk_hypothesis;

typedef struct {
    bss_psk_block* block;
    bss_stft stft;
    float complex* spectra[BSS_PSK_ANTENNAS];

    const bss_psk_samples* samples;
    int64_t from;
    size_t segments;
    bss_matrix floor; /* of the spectra */
    double baseline;  /* the cost with no signal */
} bss_psk_judge;

bss_psk_judge bss_psk_judge_take(bss_arena* arena, bss_psk_block* block, size_t antennas);

/* Chooses the block. Its tones earn no score. */
void bss_psk_judge_open(bss_psk_judge* judge, const bss_psk_samples* samples,
                        const bss_psk_tones* tones, int64_t from, size_t segments);

/* Whether its decisions are so sure that its residual shows more than the window does. */
static inline bool bss_psk_is_clean(const bss_psk_hypothesis* hypothesis)
{
    return hypothesis->valid && hypothesis->doubt < 0.01;
}

/* Detects and refits in turn until the residual stops falling, or if `patient` a dozen times. The
 * model is then anchored at the block's middle. */
void bss_psk_judge_fit(bss_psk_judge* judge, bss_psk_hypothesis* hypothesis, bool patient);
