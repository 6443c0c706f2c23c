/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Evidence from where each source lies in frequency and time: independent outputs are uncorrelated
 * in every cell of the spectrogram, and a leak shows best where its host is quiet. This is the
 * Gaussian likelihood, so it serves OFDM, noise jammers and bursts. */
#pragma once

#include "dsp/spectra.h"
#include "ica/bin_kernels.h"
#include "ica/evidence.h"

enum { BSS_FEWEST_BINS = 16, BSS_MOST_BINS = 1024, BSS_BIN_CHOICES = 7 };

typedef struct {
    const bss_bin_kernels* loops;
    bss_stft choices[BSS_BIN_CHOICES];
    bss_signals spectrograms, sums, inverse_cells, signal_cells;

    /* Of the last window; NULL if it was too short. */
    const bss_stft* chosen;
    bss_signals power;  /* each output's spectrum */
    bss_signals trust;  /* 0 to 1: how surely each bin holds more than noise */
    bss_signals signal; /* the part of that which is its source */
    bss_signals offset; /* of each bin from the source's centre, in radians a sample */
} bss_spectral_cue;

bss_spectral_cue bss_spectral_cue_take(bss_arena* arena, size_t most_outputs, size_t most_frames);

/* Each output's own spectrum. Returns false if the window is too short. */
bool bss_spectral_cue_measure(bss_spectral_cue* cue, const bss_signals* outputs,
                              bss_evidence* evidence);

/* Then, for the same window: adds to the evidence for the slopes, and for the leaks if asked. */
void bss_spectral_cue_add(bss_spectral_cue* cue, const bss_signals* outputs, bool for_leaks,
                          bss_evidence* evidence);
