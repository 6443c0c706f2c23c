/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/stft.h"

#include "base/numbers.h"

#include <volk/volk.h>

bss_stft bss_stft_take(bss_arena* arena, size_t bins, bss_taper taper)
{
    const bss_stft stft = {.kernels = bss_product_kernels_select(),
                           .forward = bss_fft_plan(arena, bins, BSS_FFT_FORWARD),
                           .bins = bins,
                           .weights = bss_arena_take_raw(arena, 2 * bins, sizeof(float)),
                           .segment = bss_arena_take_raw(arena, 2 * bins, sizeof(float))};
    if (arena->failed) {
        return stft;
    }
    float energy = 0;
    bss_taper_fill(taper, stft.segment, bins);
    volk_32f_x2_dot_prod_32f(&energy, stft.segment, stft.segment, bins);
    const float gain = 1 / sqrtf(energy);
    for (size_t n = 0; n < bins; n++) {
        stft.weights[2 * n] = stft.weights[2 * n + 1] = gain * stft.segment[n];
    }
    return stft;
}

void bss_stft_make_invertible(bss_stft* stft, bss_arena* arena)
{
    const size_t bins = stft->bins;
    stft->inverse = bss_fft_plan(arena, bins, BSS_FFT_INVERSE);
    stft->synthesis_weights = bss_arena_take_raw(arena, 2 * bins, sizeof(float));
    for (size_t i = 0; !arena->failed && i < 2 * bins; i++) {
        const float here = stft->weights[i];
        const float overlapped = stft->weights[i < bins ? i + bins : i - bins];
        stft->synthesis_weights[i] = here / ((float)bins * (here * here + overlapped * overlapped));
    }
}

bss_stft bss_stft_take_invertible(bss_arena* arena, size_t bins)
{
    bss_stft stft = bss_stft_take(arena, bins, BSS_TAPER_SINE);
    bss_stft_make_invertible(&stft, arena);
    return stft;
}

static void alternate_signs(float* weights, size_t bins)
{
    for (size_t n = 1; weights && n < bins; n += 2) {
        weights[2 * n] = weights[2 * n + 1] = -weights[2 * n];
    }
}

void bss_stft_centre(bss_stft* stft)
{
    alternate_signs(stft->weights, stft->bins);
    alternate_signs(stft->synthesis_weights, stft->bins);
}

void bss_stft_analyse(const bss_stft* stft, bss_sample_type type, const float* in, size_t hop,
                      size_t rows, float complex* out)
{
    for (size_t row = 0; row < rows; row++) {
        if (type == BSS_REAL) {
            stft->kernels->taper(in + row * hop, NULL, stft->weights, stft->segment, stft->bins);
        } else {
            stft->kernels->multiply(in + 2 * row * hop, stft->weights, stft->segment,
                                    2 * stft->bins);
        }
        bss_fft_run(stft->forward, (const float complex*)stft->segment, out + row * stft->bins);
    }
}

size_t bss_stft_analyse_packed(const bss_stft* stft, bss_sample_type type, const float* in,
                               size_t hop, size_t rows, float complex* out)
{
    const size_t pairs = type == BSS_REAL ? rows / 2 : 0;
    for (size_t pair = 0; pair < pairs; pair++, in += 2 * hop, out += stft->bins) {
        stft->kernels->taper(in, in + hop, stft->weights, stft->segment, stft->bins);
        bss_fft_run(stft->forward, (const float complex*)stft->segment, out);
    }
    bss_stft_analyse(stft, type, in, hop, rows - 2 * pairs, out);
    return rows - pairs;
}

/* The terms that mix two segments cancel between a bin and its mirror image. */
void bss_stft_unpack(const bss_stft* stft, bss_sample_type type, float complex* sum)
{
    for (size_t bin = 0; type == BSS_REAL && bin <= stft->bins / 2; bin++) {
        const size_t mirror = bin > 0 ? stft->bins - bin : 0;
        sum[bin] = (sum[bin] + conjf(sum[mirror])) / 2;
        sum[mirror] = conjf(sum[bin]);
    }
}

void bss_stft_synthesise(const bss_stft* stft, const float complex* spectrum, float gain,
                         float complex* sum)
{
    bss_fft_run(stft->inverse, spectrum, (float complex*)stft->segment);
    stft->kernels->add_product(stft->segment, stft->synthesis_weights, gain, (float*)sum,
                               2 * stft->bins);
}

double bss_bin_frequency(size_t bin, size_t bins)
{
    return BSS_TWO_PI * ((double)bin / (double)bins - (2 * bin >= bins));
}
