/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/dependence.h"

#include "base/numbers.h"

static const double run_samples = 2;
static const double memory = 8000;  /* independent samples */
static const double deviations = 3; /* by chance 1 time in 370 */
/* Where both outputs are nearly Gaussian, it is because they are blends of sources like this. */
static const double least_kurtosis = 0.3;

/* The energy in each run of frames. Over two independent samples, that hides the ripple at the
 * symbol rate, which radios of one standard share. */
static void sum_energies(bss_sample_type type, const float* y, size_t run, size_t runs, float* out)
{
    for (size_t r = 0; r < runs; r++) {
        out[r] = 0;
        for (size_t i = r * run * type; i < (r + 1) * run * type; i++) {
            out[r] += y[i] * y[i];
        }
    }
}

void bss_dependence_add(bss_dependence* self, const bss_sample_kernels* kernels,
                        const bss_signals* outputs, double correlation_time,
                        const bss_signals* room)
{
    const size_t run = (size_t)lround(run_samples * correlation_time);
    const size_t runs = outputs->frames / run;
    const bss_signals energies = bss_signals_view(BSS_REAL, bss_read(room), outputs->count, runs);
    double means[BSS_MAX_SOURCES];
    if (runs < 2) {
        return;
    }
    for (size_t j = 0; j < outputs->count; j++) {
        sum_energies(outputs->type, outputs->at[j], run, runs, energies.at[j]);
        means[j] = creal(kernels->sum(BSS_REAL, energies.at[j], runs)) / (double)runs;
    }
    bss_matrix products;
    bss_signals_correlate(kernels, &energies, &energies, &products);
    const double samples = (double)outputs->frames / correlation_time;
    self->gaussian_variance = outputs->type == BSS_REAL ? 2 : 1;
    self->samples = fmin(self->samples + samples, memory);
    const double share = fmin(samples / self->samples, 1);
    for (size_t i = 0; i < outputs->count; i++) {
        for (size_t j = 0; j < outputs->count; j++) {
            if (means[i] * means[j] > 0) {
                const double covariance =
                    run_samples * (creal(BSS_AT(&products, i, j)) / (means[i] * means[j]) - 1);
                self->covariances[i][j] += share * (covariance - self->covariances[i][j]);
            }
        }
    }
}

double bss_dependence_share(const bss_dependence* self, size_t output, size_t outputs)
{
    double share = 0;
    for (size_t other = 0; other < outputs && self->samples > 0; other++) {
        const double cumulant = fabs(self->covariances[output][other]);
        const double own = self->covariances[output][output];
        const double others = self->covariances[other][other];
        const double variance = own * others * run_samples / self->samples;
        const double kurtosis =
            fmax(fabs(own - self->gaussian_variance), fabs(others - self->gaussian_variance));
        if (other != output && cumulant * cumulant > deviations * deviations * variance) {
            share += cumulant / fmax(kurtosis, least_kurtosis);
        }
    }
    return fmin(share, 1);
}
