/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/rates.h"

#include "dsp/peak.h"
#include "kernels/arrays.h"
#include "math/quantile.h"

#include <string.h>

enum { BINS = BSS_PSK_PROFILE_BINS, MOST_SPECTRA = 128 };

#define WIDTH_ERROR 0.1 /* the share by which the width may miss the rate */

/* The prominence that noise reaches once in e^5 searches of so many cells. */
static double threshold(double cells)
{
    return log(fmax(cells, 1)) + 5;
}

bss_psk_rate_finder bss_psk_rate_finder_take(bss_arena* arena)
{
    bss_psk_rate_finder self = {bss_stft_take(arena, BINS, BSS_TAPER_HANN),
                                BSS_TAKE(arena, float complex, BINS)};
    if (!arena->failed) {
        bss_stft_centre(&self.stft);
    }
    return self;
}

/* The power spectrum, with 0 Hz in the middle, over the quiet part of the passband. */
static void measure_profile(const bss_psk_rate_finder* self, const float complex* beam,
                            size_t length, double pass, float* profile)
{
    const bss_array_kernels* arrays = bss_array_kernels_select();
    const size_t hop = bss_max(BINS / 2, length / MOST_SPECTRA);
    memset(profile, 0, BINS * sizeof *profile);
    for (size_t at = 0; at + BINS <= length; at += hop) {
        bss_stft_analyse(&self->stft, BSS_COMPLEX, (const float*)(beam + at), 0, 1, self->spectrum);
        arrays->add_power(profile, self->spectrum, 1, BINS);
    }
    float passed[BINS];
    const size_t half = (size_t)(pass * BINS);
    memcpy(passed, profile + BINS / 2 - half, 2 * half * sizeof *passed);
    const float quiet =
        fmaxf(bss_quantile(passed, 2 * half, 0.15), 3e-3F * bss_sum(profile, BINS) / BINS);
    for (size_t k = 0; k < BINS; k++) {
        profile[k] = fmaxf(profile[k] / (quiet + 1e-30F), 1);
    }
}

/* A root raised cosine is as wide at half its power as its symbol rate. */
static double half_power_width(const float* profile)
{
    double sum = 1e-30;
    double squares = 1e-30;
    for (size_t k = 0; k < BINS; k++) {
        sum += profile[k] - 1;
        squares += pow(profile[k] - 1, 2);
    }
    const double edges = 0.93; /* by which roll-offs and the estimate's noise lower the squares */
    return edges * sum * sum / squares / BINS;
}

/* Where a band as wide as the rate holds the most, on a logarithmic scale. */
static double centre_of(const float* profile, double rate)
{
    const size_t width = (size_t)bss_clamp(rate * BINS + 0.5, 1, BINS - 1);
    double sum = 0;
    double most = -1;
    size_t best = 0;
    for (size_t k = 0; k < BINS; k++) {
        sum += logf(profile[k]) - (k >= width ? logf(profile[k - width]) : 0);
        best = sum > most ? k : best;
        most = fmax(most, sum);
    }
    return ((double)best - 0.5 * (double)(width - 1)) / BINS - 0.5;
}

static bool is_near(double rate, double other, double share)
{
    return fabs(rate - other) < share * other;
}

static void add(bss_psk_rates* found, double rate, size_t length, const bss_psk_priors* priors)
{
    bool fits = found->count < BSS_PSK_MOST_RATES && rate * BSS_PSK_LONGEST_PERIOD > 1 &&
                rate * BSS_PSK_SHORTEST_PERIOD < 1;
    if (priors->rate > 0 && !is_near(rate, priors->rate, 0.012)) {
        found->has_other_rate |= fits;
        return;
    }
    /* Rectangular pulses have lines at many times their rate, which the band could not carry. */
    const bool too_wide = rate > 1.6 * found->width;
    fits &= rate < 3 * found->width || priors->rate > 0;
    for (size_t i = 0; i < found->count; i++) {
        fits &= !too_wide || fabs(remainder(rate, found->rates[i])) * (double)length > 3;
        fits &= fabs(rate - found->rates[i]) * (double)length > 0.8;
    }
    if (fits) {
        found->rates[found->count++] = rate;
    }
}

static void add_from_envelope(bss_psk_rates* found, bss_line_finder* lines, size_t length,
                              const bss_psk_priors* priors)
{

    const bss_psk_peaks peaks = bss_psk_find_peaks(lines, 1.0 / BSS_PSK_LONGEST_PERIOD, 0.5, 7);
    for (size_t i = 0; i < peaks.count; i++) {
        const double rate = peaks.lines[i].frequency;
        double range = is_near(rate, found->width, WIDTH_ERROR) ? 2 * WIDTH_ERROR * rate : 2;
        for (size_t k = 0; k < priors->count; k++) {
            range = is_near(rate, priors->likely_rates[k], 0.01) ? 0.02 * rate : range;
        }
        if (peaks.lines[i].prominence > threshold(range * (double)length)) {
            add(found, rate, length, priors);
            /* Rectangular pulses half a symbol apart leave only the second harmonic. */
            if (is_near(rate / 2, 0.9 * found->width, 2 * WIDTH_ERROR)) {
                add(found, rate / 2, length, priors);
            }
        }
    }
}

/* The distance at which two side lines add up best, in the phase that a main line demands. */
static void add_from_sides(bss_psk_rates* found, const bss_line_finder* lines,
                           const bss_psk_peaks* peaks, size_t main, size_t length,
                           const bss_psk_priors* priors)
{
    const size_t bins = lines->bins;
    const float complex* spectrum = lines->spectrum;
    const float complex phase = spectrum[main] / cabsf(spectrum[main]);
    float recent[3] = {0};
    float best[3] = {0};
    float weight = 0;
    size_t distance = 0;
    for (size_t j = bins / BSS_PSK_LONGEST_PERIOD / 32 * 32; j < bins / 2; j++) {
        const size_t above = (main + j) & (bins - 1);
        const size_t below = (main - j) & (bins - 1);
        if (j % 32 == 0) {
            weight = (float)(1 / (bss_psk_noise_at(peaks, lines, above) +
                                  bss_psk_noise_at(peaks, lines, below)));
        }
        const float complex upper = spectrum[above] * conjf(phase);
        const float complex lower = conjf(spectrum[below]) * phase;
        recent[0] = recent[1];
        recent[1] = recent[2];
        /* The weaker bounds both, so that another signal's line on one side counts for nothing. */
        const float both = crealf(upper * conjf(lower));
        const float weaker = 1.5F * (float)bss_clamp(bss_power(upper), 0, bss_power(lower));
        recent[2] = weight * 4 * (both < weaker ? both : weaker);
        if (recent[1] > best[1]) {
            memcpy(best, recent, sizeof best);
            distance = j - 1;
        }
    }
    const double between = bss_parabolic_peak(best[0], best[1], best[2], 0.5);
    if (best[1] > threshold((double)length)) {
        add(found, ((double)distance + between) / (double)bins, length, priors);
    }
}

/* On one carrier the main lines may cancel too, and leave a side line as the strongest. */
static void add_from_spacing(bss_psk_rates* found, const bss_psk_peaks* peaks, size_t length,
                             const bss_psk_priors* priors)
{
    for (size_t i = 1; i < bss_min(peaks->count, 5); i++) {
        const double apart =
            fabs(remainder(peaks->lines[i].frequency - peaks->lines[0].frequency, 1));
        const double spacings[] = {apart, apart / 2, (1 - apart) / 2};
        for (size_t k = 0; k < BSS_COUNT(spacings); k++) {
            if (is_near(spacings[k], found->width, WIDTH_ERROR)) {
                add(found, spacings[k], length, priors);
            }
        }
    }
}

static void add_from_power(bss_psk_rates* found, const bss_line_finder* lines, size_t length,
                           const bss_psk_priors* priors)
{
    const double sure = threshold((double)length);
    const bss_psk_peaks peaks = bss_psk_find_peaks(lines, -0.5, 0.5, sure - 4);
    for (size_t i = 0;
         i < bss_min(peaks.count, BSS_PSK_SIGNALS + 2) && peaks.lines[i].prominence > sure; i++) {
        bool side = false;
        for (size_t k = 0; k < i * found->count; k++) {
            const double apart = peaks.lines[i].frequency - peaks.lines[k / found->count].frequency;
            side |=
                fabs(fabs(remainder(apart, 1)) - found->rates[k % found->count]) * (double)length <
                1.5;
        }
        if (!side) {
            add_from_sides(found, lines, &peaks, peaks.lines[i].bin, length, priors);
        }
    }
    if (found->count == 0 && peaks.count > 0 && peaks.lines[0].prominence > sure) {
        add_from_spacing(found, &peaks, length, priors);
    }
}

bss_psk_rates bss_psk_find_rates(const bss_psk_rate_finder* finder, bss_line_finder* lines,
                                 const float complex* beam, size_t length, double pass,
                                 const bss_psk_priors* priors)
{
    bss_psk_rates found = {0};
    float profile[BINS];
    measure_profile(finder, beam, length, pass, profile);
    found.width = half_power_width(profile);

    bss_line_spectrum(lines, BSS_COMPLEX, (const float*)beam, length, BSS_SQUARED_ENVELOPE);
    add_from_envelope(&found, lines, length, priors);
    if (found.count == 0 && found.has_other_rate) {
        return found; /* at a wrong rate a signal would pass for a noisy one */
    }
    for (unsigned exponent = 4; exponent >= 2; exponent /= 2) {
        bss_line_spectrum(lines, BSS_COMPLEX, (const float*)beam, length, exponent);
        add_from_power(&found, lines, length, priors);
    }
    for (size_t k = 0; k < priors->count && found.count == 0; k++) {
        add(&found, priors->likely_rates[k], length, priors);
    }
    for (size_t i = 0; i < found.count; i++) {
        found.centres[i] = centre_of(profile, found.rates[i]);
    }
    return found;
}
