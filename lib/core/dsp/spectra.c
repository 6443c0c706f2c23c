/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/spectra.h"

#include "base/numbers.h"
#include "kernels/combine.h"

#include <string.h>

enum { ROWS_IN_HAND = 16 };

bss_cross_spectra bss_cross_spectra_take(bss_arena* arena, size_t most_signals)
{
    return (bss_cross_spectra){
        .samples = bss_sample_kernels_select(),
        .spectrogram = bss_stft_take(arena, BSS_CROSS_BINS, BSS_TAPER_HANN),
        .rows_in_hand =
            bss_signals_take(arena, BSS_COMPLEX, most_signals, ROWS_IN_HAND * BSS_CROSS_BINS),
        .sums = bss_arena_take_raw(arena, most_signals * most_signals * BSS_CROSS_BINS,
                                   sizeof(float complex)),
    };
}

void bss_cross_spectra_measure(bss_cross_spectra* spectra, const bss_signals* signals)
{
    const size_t count = spectra->count = signals->count;
    const size_t values = count * count * BSS_CROSS_BINS;
    float* const* in_hand = spectra->rows_in_hand.at;
    spectra->type = signals->type;
    spectra->rows = signals->frames / BSS_CROSS_BINS;
    memset(spectra->sums, 0, values * sizeof *spectra->sums);
    for (size_t first = 0; first < spectra->rows; first += ROWS_IN_HAND) {
        const size_t rows = bss_min(ROWS_IN_HAND, spectra->rows - first);
        for (size_t b = 0; b < count; b++) {
            const size_t packed =
                bss_stft_analyse_packed(&spectra->spectrogram, signals->type,
                                        signals->at[b] + first * BSS_CROSS_BINS * signals->type,
                                        BSS_CROSS_BINS, rows, (float complex*)in_hand[b]);
            for (size_t a = 0; a <= b; a++) {
                spectra->spectrogram.kernels->add_cross_spectra(
                    in_hand[a], in_hand[b], packed, BSS_CROSS_BINS,
                    (float*)bss_cross_sums(spectra, a, b));
            }
        }
    }
    const float scale = 1 / (float)bss_max(spectra->rows, 1);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a; b < count; b++) {
            float complex* sums = bss_cross_sums(spectra, a, b);
            for (size_t bin = 0; bin < BSS_CROSS_BINS; bin++) {
                sums[bin] *= scale;
            }
            bss_stft_unpack(&spectra->spectrogram, signals->type, sums);
        }
    }
}

void bss_beam_spectrum(const bss_cross_spectra* spectra, const double complex* weights,
                       float* power)
{
    enum { MOST_PAIRS = BSS_MAX_CHANNELS * (BSS_MAX_CHANNELS + 1) / 2 };
    double complex gains[MOST_PAIRS];
    const float* terms[MOST_PAIRS];
    size_t count = 0;
    for (size_t a = 0; a < spectra->count; a++) {
        for (size_t b = a; b < spectra->count; b++) {
            gains[count] = (a < b ? 2 : 1) * conj(weights[a]) * weights[b];
            terms[count++] = (const float*)bss_cross_sums(spectra, a, b);
        }
    }
    float complex sums[BSS_CROSS_BINS];
    bss_combine(spectra->samples, BSS_COMPLEX, gains, terms, count, 0, (float*)sums,
                BSS_CROSS_BINS);
    for (size_t bin = 0; bin < BSS_CROSS_BINS; bin++) {
        power[bin] = crealf(sums[bin]);
    }
}

void bss_band_covariance(const bss_cross_spectra* spectra, size_t count, size_t first_bin,
                         size_t bins, const double* gains, bss_matrix* covariance)
{
    covariance->rows = covariance->columns = count;
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a; b < count; b++) {
            double complex sum = 0;
            for (size_t bin = first_bin; bin < first_bin + bins; bin++) {
                sum += bss_cross_spectrum(spectra, a, b, bin);
            }
            BSS_AT(covariance, a, b) = sum * ((gains ? gains[a] * gains[b] : 1) / (double)bins);
            BSS_AT(covariance, b, a) = conj(BSS_AT(covariance, a, b));
        }
    }
}
