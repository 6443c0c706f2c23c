/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/line.h"

#include "dsp/peak.h"

#include <string.h>
#include <volk/volk.h>

bss_line_finder bss_line_finder_take(bss_arena* arena, size_t bins)
{
    return (bss_line_finder){.kernels = bss_array_kernels_select(),
                             .sweeps = bss_sweep_kernels_select(),
                             .fft = bss_fft_plan(arena, bins, BSS_FFT_FORWARD),
                             .bins = bins,
                             .values = bss_arena_take_raw(arena, bins, sizeof(float complex)),
                             .spectrum = bss_arena_take_raw(arena, bins, sizeof(float complex)),
                             .power = bss_arena_take_raw(arena, bins, sizeof(float))};
}

static void raise_to(bss_line_finder* self, unsigned exponent)
{
    float complex* values = self->values;
    for (unsigned reached = 1; reached < exponent; reached *= 2) {
        volk_32fc_x2_multiply_32fc(values, values, values, self->frames);
    }
    if (exponent == BSS_SQUARED_ENVELOPE) {
        const float mean = crealf(bss_inner_product(values, values, self->frames)) /
                           (float)bss_max(self->frames, 1);
        volk_32fc_x2_multiply_conjugate_32fc(values, values, values, self->frames);
        for (size_t n = 0; n < self->frames; n++) {
            values[n] -= mean;
        }
    }
}

void bss_line_add_spectrum(bss_line_finder* finder, bss_sample_type type, const float* in,
                           size_t frames, unsigned exponent)
{
    finder->frames = frames = bss_min(frames, finder->bins);
    if (in != (const float*)finder->values) {
        finder->kernels->to_complex(type, finder->values, in, 1, frames);
    }
    raise_to(finder, exponent);
    memset(finder->values + frames, 0, (finder->bins - frames) * sizeof *finder->values);
    bss_fft_run(finder->fft, finder->values, finder->spectrum);
    finder->kernels->add_power(finder->power, finder->spectrum, 1, finder->bins);
}

void bss_line_spectrum(bss_line_finder* finder, bss_sample_type type, const float* in,
                       size_t frames, unsigned exponent)
{
    memset(finder->power, 0, finder->bins * sizeof *finder->power);
    bss_line_add_spectrum(finder, type, in, frames, exponent);
}

static size_t wrapped(const bss_line_finder* self, double bin)
{
    const double bins = (double)self->bins;
    return (size_t)(bin - bins * floor(bin / bins));
}

/* The mean of values[n] exp(-j 2 pi frequency n). */
static double complex amplitude_at(const bss_line_finder* self, double frequency)
{
    enum { PIECE = 256 };
    float complex carrier[PIECE];
    const double radians = BSS_TWO_PI * frequency;
    const double complex step = bss_phasor(-radians * PIECE);
    double complex phasor = 1;
    double complex sum = 0;
    self->sweeps->generate(carrier, (bss_sweep){.frequency = frequency}, 1, PIECE);
    for (size_t at = 0; at < self->frames; at += PIECE, phasor *= step) {
        sum += phasor *
               bss_inner_product(self->values + at, carrier, bss_min(PIECE, self->frames - at));
    }
    return sum / (double)bss_max(self->frames, 1);
}

bss_line bss_strongest_line(const bss_line_finder* finder, double low, double high)
{
    const double bins = (double)finder->bins;
    const float* power = finder->power;
    const double first = ceil(low * bins);
    const size_t count = (size_t)bss_clamp(floor(high * bins) - first + 1, 1, bins);
    size_t best = wrapped(finder, first);
    double total = 0;
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t from = wrapped(finder, first + (double)done);
        uint32_t highest = 0;
        run = bss_min(count - done, finder->bins - from);
        volk_32f_index_max_32u(&highest, power + from, run);
        best = power[from + highest] > power[best] ? from + highest : best;
        total += bss_sum(power + from, run);
    }
    const double between =
        bss_parabolic_peak(sqrtf(power[wrapped(finder, (double)best - 1)]), sqrtf(power[best]),
                           sqrtf(power[wrapped(finder, (double)best + 1)]), 0.5);
    const double frequency = remainder(((double)best + between) / bins, 1);
    return (bss_line){frequency, amplitude_at(finder, frequency),
                      total > 0 ? power[best] * (double)count / total : 0, best};
}

void bss_line_exclude(bss_line_finder* finder, double frequency, double reach)
{
    const double bins = (double)finder->bins;
    const double first = ceil((frequency - reach) * bins);
    const size_t count = (size_t)bss_clamp(floor((frequency + reach) * bins) - first + 1, 0, bins);
    for (size_t i = 0; i < count; i++) {
        finder->power[wrapped(finder, first + (double)i)] = 0;
    }
}
