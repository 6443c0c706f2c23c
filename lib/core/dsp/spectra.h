/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cross-spectra, averaged from short-time spectra. */
#pragma once

#include "dsp/stft.h"
#include "math/signals.h"

enum { BSS_CROSS_BINS = 64 };
/* Neighbouring bins of a Hann taper overlap, so each is worth this much of a sample. */
#define BSS_CROSS_BIN_WORTH 0.55

typedef struct {
    const bss_sample_kernels* samples;
    bss_stft spectrogram;
    bss_signals rows_in_hand;
    float _Complex* sums;
    bss_sample_type type;
    size_t count, rows;
} bss_cross_spectra;

bss_cross_spectra bss_cross_spectra_take(bss_arena* arena, size_t most_signals);

/* Averages over frames that do not overlap; `rows` is then 0 if the signals are shorter than one.
 * They should be of about unit power, since the sums are kept in single precision. */
void bss_cross_spectra_measure(bss_cross_spectra* spectra, const bss_signals* signals);

/* The means of a conj(b) in all the bins, for a <= b. */
static inline float _Complex* bss_cross_sums(const bss_cross_spectra* spectra, size_t a, size_t b)
{
    return spectra->sums + (a * spectra->count + b) * BSS_CROSS_BINS;
}

/* The same in one bin, for any a and b. */
static inline double _Complex bss_cross_spectrum(const bss_cross_spectra* spectra, size_t a,
                                                 size_t b, size_t bin)
{
    return a <= b ? bss_cross_sums(spectra, a, b)[bin] : conjf(bss_cross_sums(spectra, b, a)[bin]);
}

static inline double bss_power_spectrum(const bss_cross_spectra* spectra, size_t signal, size_t bin)
{
    return creal(bss_cross_spectrum(spectra, signal, signal, bin));
}

/* The power in each bin of the sum of conj(weights[a]) times signal a. */
void bss_beam_spectrum(const bss_cross_spectra* spectra, const double _Complex* weights,
                       float* power);

/* The covariance of the first `count` signals, averaged over some bins. Each signal is multiplied
 * by its gain, unless `gains` is NULL. */
void bss_band_covariance(const bss_cross_spectra* spectra, size_t count, size_t first_bin,
                         size_t bins, const double* gains, bss_matrix* covariance);
