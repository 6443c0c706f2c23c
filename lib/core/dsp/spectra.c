/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/spectra.h"

#include "base/numbers.h"

#include <string.h>

enum { ROWS_IN_HAND = 16 };

bss_cross_spectra bss_cross_spectra_take(bss_arena* arena, size_t most_signals)
{
    return (bss_cross_spectra){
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
    spectra->rows = signals->frames / BSS_CROSS_BINS;
    memset(spectra->sums, 0, values * sizeof *spectra->sums);
    for (size_t first = 0; first < spectra->rows; first += ROWS_IN_HAND) {
        const size_t rows = bss_min(ROWS_IN_HAND, spectra->rows - first);
        for (size_t b = 0; b < count; b++) {
            bss_stft_analyse(&spectra->spectrogram, signals->type,
                             signals->at[b] + first * BSS_CROSS_BINS * signals->type,
                             BSS_CROSS_BINS, rows, (float complex*)in_hand[b]);
            for (size_t a = 0; a <= b; a++) {
                spectra->spectrogram.kernels->add_cross_spectra(
                    in_hand[a], in_hand[b], rows, BSS_CROSS_BINS,
                    (float*)(spectra->sums + (a * count + b) * BSS_CROSS_BINS));
            }
        }
    }
    const float scale = 1 / (float)bss_max(spectra->rows, 1);
    for (size_t i = 0; i < values; i++) {
        spectra->sums[i] *= scale;
    }
}
