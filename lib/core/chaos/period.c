/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/period.h"

#include "chaos/clock.h"

enum { FFT_LENGTH = 2 * BSS_PERIOD_SAMPLES };

/* The period as a multiple of the lag at which the correlation has halved, over pulse shapes from
 * square to sinc and over the maps' own correlations. */
static const double LEAST_RATIO = 1.2, USUAL_RATIO = 2.0, MOST_RATIO = 3.6;
static const double LEAST_CORRELATION = 0.1; /* of neighbouring samples */
static const double CLEAR_LINE = 8.0;        /* times the mean power of the bins searched */
static const double WHOLE_ENOUGH = 2e-4;     /* relative distance from a whole period */

bss_line_finder bss_period_finder_take(bss_arena* arena)
{
    return bss_line_finder_take(arena, FFT_LENGTH);
}

/* 0 if neighbouring samples are unrelated, or if the correlation outlasts any period. */
static double halving_lag(const float* samples, size_t count, bss_moments spread)
{
    double before = 1.0;
    for (size_t lag = 1; lag <= BSS_CLOCK_MAX_OVERSAMPLING && lag < count; lag++) {
        double sum = 0.0;
        for (size_t n = lag; n < count; n++) {
            sum += (samples[n] - spread.mean) * (samples[n - lag] - spread.mean);
        }
        const double correlation = sum / ((double)count * spread.variance);
        if (lag == 1 && !(correlation > LEAST_CORRELATION)) {
            return 0.0;
        }
        if (correlation < 0.5) {
            return (double)lag - (0.5 - correlation) / (before - correlation);
        }
        before = correlation;
    }
    return 0.0;
}

/* The squared slope peaks once a step, unless the pulse has no excess bandwidth. 0 if not seen. */
static double period_of_line(bss_line_finder* finder, const float* samples, size_t count,
                             double variance, double least, double most)
{
    const float scale = (float)(1.0 / sqrt(variance));
    const size_t baseline = (size_t)ceil(0.25 * least); /* a longer one lets less noise in */
    for (size_t n = 0; n < count; n++) {
        const float slope = n < baseline ? 0 : scale * (samples[n] - samples[n - baseline]);
        const float place = (float)n / (float)count;
        finder->values[n] = slope * slope * place * (1.0F - place);
    }
    bss_line_spectrum(finder, BSS_COMPLEX, (const float*)finder->values, count, 1);
    const bss_line line = bss_strongest_line(finder, 1 / most - 1.0 / FFT_LENGTH, 1 / least);
    return line.prominence > CLEAR_LINE ? 1 / fabs(line.frequency) : 0.0;
}

size_t bss_guess_periods(bss_line_finder* finder, const float* samples, size_t count,
                         double* periods)
{
    count = bss_min(count, BSS_PERIOD_SAMPLES);
    const bss_moments spread = bss_moments_of(samples, count);
    const double lag = halving_lag(samples, count, spread);
    const double least = fmax(LEAST_RATIO * lag, 2.0);
    const double most = fmin(MOST_RATIO * lag, BSS_CLOCK_MAX_OVERSAMPLING);
    if (least > most) {
        return 0;
    }
    size_t found = 0;
    const double line = period_of_line(finder, samples, count, spread.variance, least, most);
    const double likeliest = bss_clamp(line > 0.0 ? line : USUAL_RATIO * lag, least, most);
    if (line > 0.0 && fabs(line - round(line)) > WHOLE_ENOUGH * line) {
        periods[found++] = line;
    }
    for (size_t rank = 0; rank < 2 * (size_t)BSS_CLOCK_MAX_OVERSAMPLING; rank++) {
        const size_t distance = (rank + 1) / 2;
        const double whole = round(likeliest) + (rank % 2 ? (double)distance : -(double)distance);
        if (whole >= floor(least) && whole <= ceil(most)) {
            periods[found++] = whole;
        }
    }
    return found;
}
