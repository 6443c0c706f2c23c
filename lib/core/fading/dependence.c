/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/dependence.h"

#include "base/numbers.h"

static const double memory = 8000;  /* independent samples */
static const double deviations = 3; /* by chance 1 time in 370 */
/* Where both outputs are nearly Gaussian, it is because they are blends of sources like this. */
static const double least_kurtosis = 0.3;

void bss_dependence_add(bss_dependence* self, const bss_sample_kernels* kernels,
                        const bss_product_kernels* products, const bss_signals* outputs,
                        double correlation_time, const bss_signals* room)
{
    bss_signals envelopes =
        bss_signals_view(BSS_REAL, bss_read(room), outputs->count, outputs->frames);
    for (size_t j = 0; j < outputs->count; j++) {
        products->power(outputs->type, outputs->at[j], envelopes.at[j], outputs->frames);
    }
    bss_matrix second;
    bss_matrix fourth;
    bss_signals_correlate(kernels, outputs, outputs, &second);
    bss_signals_correlate(kernels, &envelopes, &envelopes, &fourth);
    const double samples = (double)outputs->frames / correlation_time;
    self->gaussian_variance = outputs->type == BSS_REAL ? 2 : 1;
    self->samples = fmin(self->samples + samples, memory);
    const double share = fmin(samples / self->samples, 1);
    for (size_t i = 0; i < outputs->count; i++) {
        for (size_t j = 0; j < outputs->count; j++) {
            const double powers = creal(BSS_AT(&second, i, i)) * creal(BSS_AT(&second, j, j));
            if (!(powers > 0)) {
                continue;
            }
            const double covariance = creal(BSS_AT(&fourth, i, j)) / powers - 1;
            self->covariances[i][j] += share * (covariance - self->covariances[i][j]);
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
        const double variance = own * others / self->samples;
        const double kurtosis =
            fmax(fabs(own - self->gaussian_variance), fabs(others - self->gaussian_variance));
        if (other != output && cumulant * cumulant > deviations * deviations * variance) {
            share += cumulant / fmax(kurtosis, least_kurtosis);
        }
    }
    return fmin(share, 1);
}
