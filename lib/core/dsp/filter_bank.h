/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A fast-convolution (overlap-save) filter bank: one FFT of a block serves any number of bands, of
 * any width and place, each cut out at a low rate or put back (Renfors et al., 2014).
 *
 * With N bins, block b delivers the N / 2 samples from b N / 2 on, and reads N / 4 more on either
 * side. The bank keeps nothing between calls, so stored spectra can be cut later and in any order.
 * Spectra are in the FFT's order, start on 64 bytes, and keep the power of white noise in each bin.
 * Errors and leaks are under -70 dB. */
#pragma once

#include "kernels/arrays.h"
#include "kernels/products.h"
#include "math/fft.h"

enum {
    BSS_BAND_SKIRT = 10, /* bins in which a band's gain falls from 1 to 0 */
    BSS_SMALLEST_BAND = 32,
    BSS_BAND_SIZES = 16,
};

/* Bins count from 0 Hz, and may be negative. The gain is a half just outside bins `first` and
 * `end - 1`, so that bands which meet add up to 1. Narrowband sample k stands at wideband time
 * k N / size, and has been mixed down by exactly centre / N cycles a sample from time 0. */
typedef struct {
    ptrdiff_t first, end;
    ptrdiff_t centre;
    size_t size; /* a power of two up to N; the band and its skirts lie within size / 2 of centre */
} bss_bank_band;

typedef struct {
    const bss_array_kernels* kernels;
    const bss_product_kernels* products;
    size_t bins;
    bss_fft *forward[BSS_BAND_SIZES], *inverse[BSS_BAND_SIZES];
    float skirt[BSS_BAND_SKIRT];
    float _Complex *samples, *spectrum;
} bss_filter_bank;

/* `bins` is a power of two from 64 to 2^20. One bank serves any number of channels. */
bss_filter_bank bss_filter_bank_take(bss_arena* arena, size_t bins);

/* The band that is flat from `low` to `high` cycles a sample, at the lowest rate that holds it and
 * is at least `least_rate`, as a share of the wideband rate. One too wide for skirts is all N bins.
 */
bss_bank_band bss_bank_band_covering(const bss_filter_bank* bank, double low, double high,
                                     double least_rate);

/* `in` is the N samples from b N / 2 - N / 4. */
void bss_bank_analyse(const bss_filter_bank* bank, bss_sample_type type, const float* in,
                      float _Complex* spectrum);

/* The spectrum as a Hann taper would have given it, for detection; not in place. */
void bss_bank_hann(const bss_filter_bank* bank, const float _Complex* spectrum,
                   float _Complex* tapered);

/* Writes the size / 2 narrowband samples from b size / 2. */
void bss_bank_cut(const bss_filter_bank* bank, const bss_bank_band* band, int64_t block,
                  const float _Complex* spectrum, float _Complex* out);

/* Adds a narrowband signal to a spectrum. `in` is the `size` samples from b size / 2 - size / 4.
 * All that lies more than BSS_BAND_SKIRT bins inside the narrowband rate comes back as it was. */
void bss_bank_paste(const bss_filter_bank* bank, const bss_bank_band* band, int64_t block,
                    const float _Complex* in, float _Complex* spectrum);

/* sum += gain times the band of `spectrum`: filters and combines channels without leaving the
 * wideband rate. */
void bss_bank_add_band(const bss_filter_bank* bank, const bss_bank_band* band, float _Complex gain,
                       const float _Complex* spectrum, float _Complex* sum);

/* Writes the N / 2 samples from b N / 2. */
void bss_bank_synthesise(const bss_filter_bank* bank, const float _Complex* spectrum,
                         float _Complex* out);
