/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "echo/responses.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <stdalign.h>
#include <string.h>

enum { BINS = BSS_ECHO_BINS };

/* Relative to a reference's level in its own band. Weaker bins hold leaks of other sources, which
 * must not be amplified into a way of explaining those. */
static const double ridge = 1e-3;
/* How far a chance coherence strays from its mean, over that mean. */
static const double chance_spread = 0.25;

void bss_responses_create(bss_responses* self, bss_arena* arena, size_t references, size_t targets)
{
    const size_t signals = references + targets;
    self->stft = bss_stft_take(arena, BINS, BSS_TAPER_SINE);
    self->inverse = bss_fft_plan(arena, BINS, BSS_FFT_INVERSE);
    self->spectra = bss_arena_take_raw(arena, signals, sizeof(bss_response));
    self->products = bss_arena_take_raw(arena, signals * references, sizeof(bss_response));
}

static double level_in_band(const float complex* spectrum)
{
    double total = 0;
    double squares = 0;
    for (size_t f = 0; f < BINS; f++) {
        total += crealf(spectrum[f]);
        squares += bss_power(spectrum[f]);
    }
    return total > 0 ? squares / total : 1;
}

/* Turns the targets' cross spectra into responses. */
static void solve(bss_responses* self, size_t targets)
{
    const size_t count = self->references;
    double loading[BSS_MAX_CHANNELS];
    for (size_t r = 0; r < count; r++) {
        loading[r] = ridge * level_in_band(bss_responses_spectrum(self, r));
    }
    for (size_t f = 0; f < BINS; f++) {
        double complex gram[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
        for (size_t r = 0; r < count; r++) {
            for (size_t c = 0; c <= r; c++) {
                gram[r * count + c] = conj(self->products[r * count + c][f]);
            }
            gram[r * count + r] += loading[r];
        }
        const bool solvable = bss_cholesky_factorise(count, gram);
        for (size_t t = 0; t < targets; t++) {
            bss_response* row = self->products + (count + t) * count;
            double complex response[BSS_MAX_CHANNELS];
            for (size_t r = 0; r < count; r++) {
                response[r] = row[r][f];
            }
            bss_cholesky_solve(count, gram, response);
            for (size_t r = 0; r < count; r++) {
                row[r][f] = solvable ? (float complex)response[r] : 0;
            }
        }
    }
}

void bss_responses_fit(bss_responses* self, const bss_echo_window* window,
                       const float* const* references, size_t reference_count,
                       const float* const* targets, size_t target_count)
{
    const size_t signals = reference_count + target_count;
    self->references = reference_count;
    self->segments = window->frames / BINS;
    memset(self->products, 0, signals * reference_count * sizeof(bss_response));
    for (size_t segment = 0; segment < self->segments; segment++) {
        for (size_t s = 0; s < signals; s++) {
            const float* signal =
                s < reference_count ? references[s] : targets[s - reference_count];
            float* spectrum = (float*)self->spectra[s];
            bss_stft_analyse(&self->stft, window->type, signal + segment * BINS * window->type,
                             BINS, 1, self->spectra[s]);
            for (size_t r = 0; r < bss_min(s + 1, reference_count); r++) {
                self->stft.kernels->add_cross_spectra(
                    spectrum, (const float*)self->spectra[r], 1, BINS,
                    (float*)self->products[s * reference_count + r]);
            }
        }
    }
    for (size_t i = 0; i < signals * reference_count; i++) {
        for (size_t f = 0; f < BINS; f++) {
            self->products[i][f] *= 1 / (float)(self->segments * BINS);
        }
    }
    solve(self, target_count);
}

const float complex* bss_responses_between(const bss_responses* self, size_t target,
                                           size_t reference)
{
    return self->products[(self->references + target) * self->references + reference];
}

const float complex* bss_responses_spectrum(const bss_responses* self, size_t reference)
{
    return self->products[reference * (self->references + 1)];
}

double bss_responses_explained(const bss_responses* self, size_t target, size_t reference)
{
    const float complex* response = bss_responses_between(self, target, reference);
    const float complex* spectrum = bss_responses_spectrum(self, reference);
    double power = 0;
    for (size_t f = 0; f < BINS; f++) {
        power += bss_power(response[f]) * crealf(spectrum[f]);
    }
    return power;
}

static double coherence(const bss_responses* self, size_t a, size_t b)
{
    const float complex* own = bss_responses_spectrum(self, a);
    const float complex* other = bss_responses_spectrum(self, b);
    const float complex* cross = self->products[bss_max(a, b) * self->references + bss_min(a, b)];
    const double loading = ridge * level_in_band(other);
    double shared = 0;
    double power = 0;
    for (size_t f = 0; f < BINS; f++) {
        const double chance = (double)crealf(own[f]) * crealf(other[f]) / (double)self->segments;
        shared += (bss_power(cross[f]) - chance) / (crealf(other[f]) + loading);
        power += crealf(own[f]);
    }
    return bss_clamp(shared / power - chance_spread / (double)self->segments, 0, 1);
}

double bss_responses_crosstalk(const bss_responses* self, size_t reference)
{
    double sum = 0;
    for (size_t other = 0; other < self->references; other++) {
        sum += other == reference ? 0 : coherence(self, reference, other);
    }
    return sum;
}

void bss_responses_to_lags(const bss_responses* self, const float complex* response,
                           float complex* lags)
{
    bss_fft_run(self->inverse, response, lags);
}

void bss_responses_filter(const bss_responses* self, const bss_echo_window* window,
                          const float complex* response, const float* in, float* out)
{
    enum { TAPS = 2 * BSS_ECHO_REACH + 1 };
    alignas(64) bss_response lags;
    float complex weights[TAPS];
    bss_responses_to_lags(self, response, lags);
    for (size_t l = 0; l < TAPS; l++) {
        weights[l] = lags[(BINS + BSS_ECHO_REACH - l) % BINS] / BINS;
    }
    window->kernels->filter(window->type, weights, 1, TAPS, BSS_ECHO_REACH, &in, out,
                            window->frames);
}

void bss_deflate(bss_responses* self, const bss_echo_window* window, const float* const* references,
                 size_t count, float* signal, float* scratch)
{
    if (count > 0) {
        bss_responses_fit(self, window, references, count, (const float* const*)&signal, 1);
    }
    for (size_t r = 0; r < count; r++) {
        bss_responses_filter(self, window, bss_responses_between(self, 0, r), references[r],
                             scratch);
        for (size_t i = 0; i < window->frames * window->type; i++) {
            signal[i] -= scratch[i];
        }
    }
}
