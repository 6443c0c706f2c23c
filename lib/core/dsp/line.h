/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Spectral lines of a power of a signal. x^2 has one at twice the carrier of BPSK, x^4 at four
 * times that of QPSK and QAM, and |x|^2 at the symbol rate. */
#pragma once

#include "kernels/arrays.h"
#include "kernels/sweeps.h"
#include "math/fft.h"

enum { BSS_SQUARED_ENVELOPE = 0 }; /* as an exponent: |x|^2, less its mean */

typedef struct {
    const bss_array_kernels* kernels;
    const bss_sweep_kernels* sweeps;
    bss_fft* fft;
    size_t bins, frames;
    float _Complex* values;   /* the signal's power, and then zeros */
    float _Complex* spectrum; /* unscaled, in the FFT's order */
    float* power;             /* |spectrum|^2 */
} bss_line_finder;

typedef struct {
    double frequency;          /* cycles a sample, from -1/2 to 1/2, between bins */
    double _Complex amplitude; /* the line is amplitude exp(j 2 pi frequency n) */
    double prominence;         /* its bin's power over the mean of those searched */
    size_t bin;
} bss_line;

/* With twice as many bins as frames, a clean line is placed within 0.03 bins. */
bss_line_finder bss_line_finder_take(bss_arena* arena, size_t bins);

/* Takes the spectrum of in^exponent, for an exponent of 1, 2, 4, 8 or BSS_SQUARED_ENVELOPE, from at
 * most `bins` frames of about unit power. `in` may be the finder's own `values`, if complex. */
void bss_line_spectrum(bss_line_finder* finder, bss_sample_type type, const float* in,
                       size_t frames, unsigned exponent);

/* Adds another stretch's power spectrum to that. Amplitudes are then of this last stretch. */
void bss_line_add_spectrum(bss_line_finder* finder, bss_sample_type type, const float* in,
                           size_t frames, unsigned exponent);

/* The strongest line from `low` to `high` cycles a sample; -0.5 and 0.5 search every bin. In white
 * noise, each independent bin passes a prominence of t with probability exp(-t). */
bss_line bss_strongest_line(const bss_line_finder* finder, double low, double high);

/* Hides the bins within `reach` cycles a sample of a frequency from later searches. */
void bss_line_exclude(bss_line_finder* finder, double frequency, double reach);
