/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/count.h"

#include "base/numbers.h"
#include "whiten/chance.h"
#include "whiten/floor.h"

typedef struct {
    bss_cumulant largest;
    double chi_squared, count;
    double samples; /* independent ones */
} cumulant_tally;

static void tally(cumulant_tally* self, double size, double deviations)
{
    self->largest =
        (bss_cumulant){fmax(self->largest.deviations, deviations), fmax(self->largest.size, size)};
    self->chi_squared += deviations * deviations;
    self->count++;
}

/* Were the component white Gaussian noise, its correlation with any function of the others would
 * be chance alone. `moments` holds such functions; what is linear in them is set aside. */
static void judge_moments(const bss_subspace_estimator* estimator, const bss_signals* signals,
                          const bss_matrix* precision, const bss_signals* moments, size_t component,
                          cumulant_tally* seen)
{
    bss_matrix linear;
    bss_matrix explained;
    bss_signals_correlate(estimator->samples, moments, signals, &linear);
    bss_matrix weights;
    bss_matrix_multiply(&weights, &linear, precision);
    bss_matrix_multiply_adjoint(&explained, &weights, &linear);
    for (size_t m = 0; m < moments->count; m++) {
        const double power = creal(bss_mean_product(estimator->samples, moments, m, moments, m));
        const double size = cabs(BSS_AT(&weights, m, component));
        const double variance = power - creal(BSS_AT(&explained, m, m)) + size * size;
        /* A constant modulus leaves only rounding. */
        if (m != component && variance > 1e-4 * power) {
            tally(seen, size, size * sqrt(seen->samples / variance));
        }
    }
}

/* Its own kurtosis and, if it is real, its skew. */
static void judge_alone(const bss_subspace_estimator* estimator, const bss_signals* signals,
                        size_t component, double allowance, cumulant_tally* seen)
{
    const bss_sample_type type = signals->type;
    const double frames = (double)signals->frames;
    const float* self = signals->at[component];
    float* const* moments = estimator->moments.at;
    const float* const rows[] = {self, moments[0], moments[1]};
    double complex sums[3];
    estimator->products->times_power(type, self, self, moments[0], signals->frames);
    estimator->products->multiply(self, self, moments[1], signals->frames * type);
    estimator->samples->correlate(type, rows, 3, &self, 1, signals->frames, sums);
    const double power = creal(sums[0]) / frames;
    const double excess = creal(sums[1]) / frames / (power * power) - (type == BSS_REAL ? 3 : 2);
    const double kurtosis = fmax(-excess, fmax(excess - allowance, 0));
    const double skew = type == BSS_REAL ? fabs(creal(sums[2])) / frames / pow(power, 1.5) : 0;
    tally(seen, kurtosis, kurtosis * sqrt(seen->samples / (type == BSS_REAL ? 24 : 4)));
    tally(seen, skew, skew * sqrt(seen->samples / 6));
}

/* The signal itself, unless a few of its samples lie beyond a Gaussian's reach. */
static float* without_outliers(const bss_subspace_estimator* estimator, float* signal,
                               size_t frames)
{
    const bss_sample_type type = estimator->components.type;
    const float limit = (float)bss_chance_power(type / 2.0);
    float* powers = estimator->shadows.at[0];
    float* copy = estimator->shadows.at[1];
    size_t count = 0;
    estimator->products->power(type, signal, powers, frames);
    for (size_t n = 0; n < frames; n++) {
        count += powers[n] > limit;
    }
    if (count == 0 || count > BSS_MOST_OUTLIERS) {
        return signal;
    }
    for (size_t i = 0; i < frames * type; i++) {
        copy[i] = powers[i / type] > limit ? 0 : signal[i];
    }
    return copy;
}

bss_cumulant bss_test_gaussianity(const bss_subspace_estimator* estimator, size_t axis,
                                  bool jointly, double allowance)
{
    bss_signals signals = bss_signals_part(&estimator->components, 0, estimator->moments.frames);
    signals.at[axis] = without_outliers(estimator, signals.at[axis], signals.frames);
    bss_signals moments = bss_signals_part(&estimator->moments, 0, signals.frames);
    const double crest = bss_spectral_crest(&estimator->spectra, axis);
    cumulant_tally seen = {.samples = (double)signals.frames / crest};
    const double beyond_doubt = 2 * BSS_BEYOND_CHANCE;
    judge_alone(estimator, &signals, axis, allowance, &seen);
    if (!jointly || seen.largest.deviations > beyond_doubt) {
        return seen.largest;
    }
    moments.count = signals.count;
    /* Bursts are white only over the whole subspace, and this is its beginning. */
    bss_matrix precision;
    bss_signals_correlate(estimator->samples, &signals, &signals, &precision);
    bss_matrix_pseudo_invert(&precision, &precision);
    for (size_t by = 0; by < signals.count && seen.largest.deviations < beyond_doubt; by++) {
        for (size_t i = 0; i < signals.count; i++) {
            if (by != axis) {
                estimator->products->times_power(signals.type, signals.at[i], signals.at[by],
                                                 moments.at[i], signals.frames);
            } else { /* this turn goes to squares, which show skew */
                estimator->products->multiply(signals.at[i], signals.at[i], moments.at[i],
                                              signals.frames * signals.type);
            }
        }
        judge_moments(estimator, &signals, &precision, &moments, axis, &seen);
        /* Many small ones count too; they overlap, which widens the spread of their sum. */
        const double together =
            (seen.chi_squared - seen.count) / sqrt(6 * seen.count / signals.type);
        if (together > beyond_doubt || by + 1 == signals.count) {
            seen.largest.deviations = fmax(seen.largest.deviations, together);
        }
    }
    return seen.largest;
}

/* Mardia, "Measures of multivariate skewness and kurtosis with applications", 1970. */
bss_cumulant bss_joint_kurtosis(const bss_subspace_estimator* estimator, size_t first_axis)
{
    const bss_signals* all = &estimator->components;
    const bss_signals axes = bss_signals_view(all->type, bss_read(all) + first_axis,
                                              all->count - first_axis, all->frames);
    const double frames = (double)axes.frames;
    const double size = (double)axes.count;
    const double pairings = axes.type == BSS_REAL ? 2 : 1;
    bss_matrix covariance;
    bss_signals_correlate(estimator->samples, &axes, &axes, &covariance);
    const double trace = bss_matrix_trace(&covariance);
    const float* norms = bss_squared_norms(estimator, &axes);
    const double excess = bss_mean_power(estimator->samples, BSS_REAL, norms, axes.frames) -
                          trace * trace - pairings * bss_matrix_power(&covariance);
    const double crest = bss_spectral_crest(&estimator->spectra, first_axis);
    const double variance = 2 * pairings * pairings * size * (size + pairings) * crest / frames;
    return (bss_cumulant){-excess / sqrt(variance), -excess / size};
}
