/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/stft.h"

#include "base/numbers.h"

bss_stft bss_stft_take(bss_arena* arena, size_t bins, bss_taper taper)
{
    const bss_stft stft = {.kernels = bss_product_kernels_select(),
                           .forward = bss_fft_plan(arena, bins, BSS_FFT_FORWARD),
                           .bins = bins,
                           .weights = BSS_TAKE(arena, float, 2 * bins),
                           .segment = BSS_TAKE(arena, float, 2 * bins)};
    if (arena->failed) {
        return stft;
    }
    double energy = 0;
    bss_taper_fill(taper, stft.segment, bins);
    for (size_t n = 0; n < bins; n++) {
        energy += (double)stft.segment[n] * stft.segment[n];
    }
    const float gain = (float)(1 / sqrt(energy));
    for (size_t n = 0; n < bins; n++) {
        stft.weights[2 * n] = stft.weights[2 * n + 1] = gain * stft.segment[n];
    }
    return stft;
}

bss_stft bss_stft_take_invertible(bss_arena* arena, size_t bins)
{
    bss_stft stft = bss_stft_take(arena, bins, BSS_TAPER_SINE);
    stft.inverse = bss_fft_plan(arena, bins, BSS_FFT_INVERSE);
    return stft;
}

void bss_stft_centre(bss_stft* stft)
{
    for (size_t n = 1; stft->weights && n < stft->bins; n += 2) {
        stft->weights[2 * n] = stft->weights[2 * n + 1] = -stft->weights[2 * n];
    }
}

void bss_stft_analyse(const bss_stft* stft, bss_sample_type type, const float* in, size_t hop,
                      size_t rows, float complex* out)
{
    for (size_t row = 0; row < rows; row++) {
        stft->kernels->taper(type, in + row * hop * type, stft->weights, stft->segment, stft->bins);
        bss_fft_run(stft->forward, (const float complex*)stft->segment, out + row * stft->bins);
    }
}

void bss_stft_synthesise(const bss_stft* stft, const float complex* spectrum, float gain,
                         float complex* sum)
{
    bss_fft_run(stft->inverse, spectrum, (float complex*)stft->segment);
    /* Every sample lies in two segments. */
    stft->kernels->add_product(stft->segment, stft->weights, gain / 2, (float*)sum, 2 * stft->bins);
}

double bss_bin_frequency(size_t bin, size_t bins)
{
    return BSS_TWO_PI * ((double)bin / (double)bins - (2 * bin >= bins));
}
