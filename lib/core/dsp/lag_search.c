/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/lag_search.h"

#include "base/numbers.h"

#include <string.h>
#include <volk/volk.h>

enum { SMALLEST_FFT = 2048, SAMPLES_SEARCHED = 1 << 16 };

void bss_lag_search_create(bss_lag_search* self, size_t references, size_t max_lag,
                           bss_arena* arena)
{
    const size_t size = bss_next_power_of_two(bss_max(SMALLEST_FFT, 4 * max_lag));
    const size_t segments = bss_max(1, SAMPLES_SEARCHED / size);
    *self = (bss_lag_search){.kernels = bss_sample_kernels_select(),
                             .forward = bss_fft_plan(arena, size, BSS_FFT_FORWARD),
                             .inverse = bss_fft_plan(arena, size, BSS_FFT_INVERSE),
                             .size = size,
                             .max_lag = max_lag,
                             .most_segments = segments,
                             .samples = BSS_TAKE(arena, float complex, size),
                             .product = BSS_TAKE(arena, float complex, size),
                             .sum = BSS_TAKE(arena, float complex, size),
                             .strengths = BSS_TAKE(arena, float, 2 * max_lag + 1)};
    self->signal = bss_arena_take_raw(arena, segments * size, sizeof(float complex));
    for (size_t i = 0; i < references; i++) {
        self->references[i] = bss_arena_take_raw(arena, segments * size, sizeof(float complex));
    }
}

static size_t segment_length(const bss_lag_search* self)
{
    return bss_min(self->size - 2 * self->max_lag, self->frames);
}

/* Spectra of the segments, each `margin` longer at both ends and placed `offset` into its FFT.
 * The mean is taken off, and the power made 1. */
static void transform(bss_lag_search* self, bss_sample_type type, const float* in, size_t margin,
                      size_t offset, float complex* spectra)
{
    const size_t frames = self->frames;
    const size_t length = segment_length(self);
    double complex energy = 0;
    self->kernels->correlate(type, &in, 1, &in, 1, frames, &energy);
    const double complex mean = self->kernels->sum(type, in, frames) / (double)frames;
    const double raw_power = creal(energy) / (double)frames;
    const double power = fmax(raw_power - bss_power(mean), 1e-6 * raw_power);
    const float scale = power > 0 ? (float)(1 / sqrt(power)) : 0;
    const float complex centre = (float complex)mean;

    for (size_t segment = 0; segment < self->segments; segment++) {
        const size_t start = (frames - length) * segment / bss_max(1, self->segments - 1);
        const size_t first = start - bss_min(start, margin);
        const size_t count = bss_min(start + length + margin, frames) - first;
        float complex* to = self->samples + offset + margin - (start - first);
        const float* from = in + first * type;
        memset(self->samples, 0, self->size * sizeof(float complex));
        for (size_t i = 0; type == BSS_REAL && i < count; i++) {
            to[i] = (from[i] - centre) * scale;
        }
        for (size_t i = 0; type == BSS_COMPLEX && i < count; i++) {
            to[i] = (CMPLXF(from[2 * i], from[2 * i + 1]) - centre) * scale;
        }
        bss_fft_run(self->forward, self->samples, spectra + segment * self->size);
    }
}

void bss_lag_search_set_references(bss_lag_search* self, bss_sample_type type,
                                   const float* const* references, size_t count, size_t frames)
{
    self->frames = frames;
    const size_t length = segment_length(self);
    self->segments = bss_min(self->most_segments, bss_divide_up(frames, length));
    for (size_t i = 0; i < count; i++) {
        transform(self, type, references[i], self->max_lag, 0, self->references[i]);
    }
}

void bss_lag_search_set_signal(bss_lag_search* self, bss_sample_type type, const float* signal)
{
    transform(self, type, signal, 0, 2 * self->max_lag, self->signal);
}

const float* bss_lag_strengths(bss_lag_search* self, size_t reference)
{
    const unsigned size = (unsigned)self->size;
    memset(self->sum, 0, size * sizeof(float complex));
    for (size_t at = 0; at < self->segments * size; at += size) {
        volk_32fc_x2_multiply_conjugate_32fc(self->product, self->signal + at,
                                             self->references[reference] + at, size);
        volk_32fc_x2_add_32fc(self->sum, self->sum, self->product, size);
    }
    bss_fft_run(self->inverse, self->sum, self->samples);
    const double scale = 1 / ((double)size * (double)(self->segments * segment_length(self)));
    for (size_t i = 0; i <= 2 * self->max_lag; i++) {
        self->strengths[i] = (float)bss_power(scale * self->samples[i]);
    }
    return self->strengths + self->max_lag;
}

int bss_strongest_lag(const float* strengths, size_t limit)
{
    const float rounding = 1 + 1e-5F;
    int best = 0;
    for (int distance = 1; distance <= (int)limit; distance++) {
        const int lag = strengths[distance] >= strengths[-distance] ? distance : -distance;
        if (strengths[lag] > rounding * strengths[best]) {
            best = lag;
        }
    }
    return best;
}
