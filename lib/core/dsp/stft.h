/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The short-time Fourier transform, and its inverse. White noise keeps its power in each bin. */
#pragma once

#include "dsp/taper.h"
#include "kernels/products.h"
#include "math/fft.h"

typedef struct {
    const bss_product_kernels* kernels;
    bss_fft *forward, *inverse;
    size_t bins;                        /* even; for real signals, a multiple of 16 */
    float *weights, *synthesis_weights; /* each twice */
    float* segment;
} bss_stft;

/* For analysis alone. */
bss_stft bss_stft_take(bss_arena* arena, size_t bins, bss_taper taper);

/* Adds the synthesis taper under which segments half their length apart add up to the signal. */
void bss_stft_make_invertible(bss_stft* stft, bss_arena* arena);

/* Both, for the sine taper, which is its own synthesis taper. */
bss_stft bss_stft_take_invertible(bss_arena* arena, size_t bins);

/* Moves 0 Hz from the first bin to the middle one, both ways. */
void bss_stft_centre(bss_stft* stft);

/* Writes `rows` spectra, of segments `hop` samples apart. `out` starts on 64 bytes. */
void bss_stft_analyse(const bss_stft* stft, bss_sample_type type, const float* in, size_t hop,
                      size_t rows, float _Complex* out);

/* The same for sums of cross-spectra, which for real signals take half the work: two segments share
 * each spectrum, as its real and its imaginary part. Returns the number of spectra. */
size_t bss_stft_analyse_packed(const bss_stft* stft, bss_sample_type type, const float* in,
                               size_t hop, size_t rows, float _Complex* out);

/* Turns a sum of cross-spectra of those into that of the segments themselves. */
void bss_stft_unpack(const bss_stft* stft, bss_sample_type type, float _Complex* sum);

/* Adds `gain` times a spectrum's segment to sum[0 .. bins). `spectrum` starts on 64 bytes. */
void bss_stft_synthesise(const bss_stft* stft, const float _Complex* spectrum, float gain,
                         float _Complex* sum);

/* Radians a sample, from -pi to pi. */
double bss_bin_frequency(size_t bin, size_t bins);
