/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Sequence detection in a discriminator's audio, whose filters are learnt from each burst.
 *
 * Each sample is predicted from five symbols and from the samples before it, which takes in the
 * radio's filters and whitens its noise. The Viterbi algorithm finds the symbols that predict best.
 */
#pragma once

#include "ais/lattice.h"

enum {
    BSS_AIS_AUDIO_PHASES = 2, /* samples a symbol */
    BSS_AIS_AUDIO_TAPS = 5,   /* symbols */
    BSS_AIS_AUDIO_ORDER = 4,  /* samples */
    BSS_AIS_AUDIO_SAMPLES = BSS_AIS_AUDIO_PHASES * BSS_AIS_MAX_SYMBOLS,
};

/* Sample j of symbol k - 1 is predicted as the sum of taps[j][age] * symbol[k - age], of
 * predictor[j][i] * the sample i + 1 before it, and of a baseline. */
typedef struct {
    float taps[BSS_AIS_AUDIO_PHASES][BSS_AIS_AUDIO_TAPS];
    float predictor[BSS_AIS_AUDIO_PHASES][BSS_AIS_AUDIO_ORDER];
    float noise[BSS_AIS_AUDIO_PHASES]; /* the error's variance */
    float baseline_gain;               /* a sample, in each survivor */
} bss_ais_equaliser;

/* For an ideal discriminator, whose output is in radians a sample of the channel. */
bss_ais_equaliser bss_ais_ideal_equaliser(const bss_ais_timing* timing, float noise);

/* Sets the track's symbols from the anchor on, and leaves their competitors in the lattice. */
void bss_ais_equalise(const bss_ais_equaliser* equaliser, const float* samples,
                      bss_ais_lattice* lattice, bss_ais_track* track);

/* Takes out of the samples the slow drift, from a high-pass filter, that the symbols leave
 * unexplained. */
void bss_ais_level_baseline(const bss_ais_equaliser* ideal, const int8_t* symbols, int count,
                            float* samples);

/* Least squares over the first `count` symbols. False if they do not determine it. */
bool bss_ais_train_equaliser(bss_ais_equaliser* equaliser, const float* samples,
                             const int8_t* symbols, int count);
