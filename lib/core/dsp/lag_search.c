/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/lag_search.h"

#include "base/numbers.h"
#include "kernels/arrays.h"
#include "math/quantile.h"

#include <float.h>
#include <string.h>
#include <volk/volk.h>

enum { SMALLEST_FFT = 2048, SAMPLES_SEARCHED = 1 << 16 };

void bss_lag_search_create(bss_lag_search* self, size_t references, size_t max_lag,
                           bss_arena* arena)
{
    const size_t size = bss_next_power_of_two(bss_max(SMALLEST_FFT, 4 * max_lag));
    const size_t segments = bss_max(1, SAMPLES_SEARCHED / size);
    *self =
        (bss_lag_search){.kernels = bss_sample_kernels_select(),
                         .forward = bss_fft_plan(arena, size, BSS_FFT_FORWARD),
                         .inverse = bss_fft_plan(arena, size, BSS_FFT_INVERSE),
                         .size = size,
                         .max_lag = max_lag,
                         .most_segments = segments,
                         .samples = bss_arena_take_raw(arena, size, sizeof(float complex)),
                         .product = bss_arena_take_raw(arena, size, sizeof(float complex)),
                         .sum = bss_arena_take_raw(arena, size, sizeof(float complex)),
                         .strengths = bss_arena_take_raw(arena, 2 * max_lag + 1, sizeof(float))};
    self->signal = bss_arena_take_raw(arena, segments * size, sizeof(float complex));
    for (size_t i = 0; i < references; i++) {
        self->references[i] = bss_arena_take_raw(arena, segments * size, sizeof(float complex));
    }
}

static size_t segment_length(const bss_lag_search* self)
{
    return bss_min(self->size - 2 * self->max_lag, self->frames);
}

/* What takes a signal's mean off, and makes its power 1. */
typedef struct {
    float complex centre;
    float scale;
} level;

static level level_of(const bss_lag_search* self, bss_sample_type type, const float* in,
                      size_t frames)
{
    double complex energy = 0;
    self->kernels->correlate(type, &in, 1, &in, 1, frames, &energy);
    const double complex mean = self->kernels->sum(type, in, frames) / (double)frames;
    const double raw_power = creal(energy) / (double)frames;
    const double power = fmax(raw_power - bss_power(mean), 1e-6 * raw_power);
    return (level){(float complex)mean, power > 0 ? (float)(1 / sqrt(power)) : 0};
}

/* The spectrum of `count` samples that stand `place` into the FFT, among zeros. */
static void transform(bss_lag_search* self, bss_sample_type type, const float* from, size_t count,
                      size_t place, level by, float complex* spectrum)
{
    float complex* to = self->samples + place;
    memset(self->samples, 0, place * sizeof *to);
    memset(to + count, 0, (self->size - place - count) * sizeof *to);
    for (size_t i = 0; type == BSS_REAL && i < count; i++) {
        to[i] = (from[i] - by.centre) * by.scale;
    }
    for (size_t i = 0; type == BSS_COMPLEX && i < count; i++) {
        to[i] = (CMPLXF(from[2 * i], from[2 * i + 1]) - by.centre) * by.scale;
    }
    bss_fft_run(self->forward, self->samples, spectrum);
}

/* Spectra of the segments, each `margin` longer at both ends and placed `offset` into its FFT. */
static void transform_segments(bss_lag_search* self, bss_sample_type type, const float* in,
                               size_t margin, size_t offset, float complex* spectra)
{
    const size_t frames = self->frames;
    const size_t length = segment_length(self);
    const level by = level_of(self, type, in, frames);
    for (size_t segment = 0; segment < self->segments; segment++) {
        const size_t start = (frames - length) * segment / bss_max(1, self->segments - 1);
        const size_t first = start - bss_min(start, margin);
        const size_t count = bss_min(start + length + margin, frames) - first;
        transform(self, type, in + first * type, count, offset + margin - (start - first), by,
                  spectra + segment * self->size);
    }
}

void bss_lag_search_set_references(bss_lag_search* self, bss_sample_type type,
                                   const float* const* references, size_t count, size_t frames)
{
    self->frames = frames;
    const size_t length = segment_length(self);
    self->segments = bss_min(self->most_segments, bss_divide_up(frames, length));
    for (size_t i = 0; i < count; i++) {
        transform_segments(self, type, references[i], self->max_lag, 0, self->references[i]);
    }
}

void bss_lag_search_set_signal(bss_lag_search* self, bss_sample_type type, const float* signal)
{
    transform_segments(self, type, signal, 0, 2 * self->max_lag, self->signal);
}

/* Divides the block's spectrum by its power, and so the cross-spectrum by its own size, wherever
 * that is well above both the noise and the strongest signal's sidelobes. */
static void flatten(bss_lag_search* self)
{
    enum { RUN = 16 };
    static const float over_median = 30;
    static const float under_peak = 1e-3F;
    const size_t runs = self->size / RUN;
    float* powers = (float*)self->product;
    float* ranked = powers + runs;
    float highest = FLT_MIN;
    for (size_t i = 0; i < runs; i++) {
        const float complex* bins = self->signal + i * RUN;
        ranked[i] = powers[i] = crealf(bss_inner_product(bins, bins, RUN));
        highest = fmaxf(highest, powers[i]);
    }
    const float knee = fmaxf(over_median * bss_quantile(ranked, runs, 0.5), under_peak * highest);
    double before = 0;
    double after = FLT_MIN;
    for (size_t i = 0; i < runs; i++) {
        ranked[i] = knee / (powers[i] + knee);
        before += powers[i];
        after += powers[i] * ranked[i];
    }
    for (size_t i = 0; i < self->size; i++) {
        self->signal[i] *= ranked[i / RUN] * (float)(before / after);
    }
}

void bss_lag_search_set_block(bss_lag_search* self, bss_sample_type type, const float* block,
                              size_t frames)
{
    self->frames = frames;
    self->segments = 1;
    bss_lag_search_set_signal(self, type, block);
    flatten(self);
}

void bss_lag_search_set_surroundings(bss_lag_search* self, bss_sample_type type,
                                     const float* reference, size_t frames, size_t missing)
{
    transform(self, type, reference, frames, missing, level_of(self, type, reference, frames),
              self->references[0]);
}

const float* bss_lag_strengths(bss_lag_search* self, size_t reference)
{
    const unsigned size = (unsigned)self->size;
    volk_32fc_x2_multiply_conjugate_32fc(self->sum, self->signal, self->references[reference],
                                         size);
    for (size_t at = size; at < self->segments * size; at += size) {
        volk_32fc_x2_multiply_conjugate_32fc(self->product, self->signal + at,
                                             self->references[reference] + at, size);
        volk_32fc_x2_add_32fc(self->sum, self->sum, self->product, size);
    }
    bss_fft_run(self->inverse, self->sum, self->samples);
    const double scale = 1 / ((double)size * (double)(self->segments * segment_length(self)));
    const unsigned lags = 2 * (unsigned)self->max_lag + 1;
    volk_32fc_magnitude_squared_32f(self->strengths, self->samples, lags);
    volk_32f_s32f_multiply_32f(self->strengths, self->strengths, (float)(scale * scale), lags);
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
