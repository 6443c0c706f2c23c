/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/contrast.h"

#include "base/numbers.h"
#include "math/quantile.h"

/* Standard deviations. Both sides must pass, so noise does once in 10^7 contrasts. */
static const double predictable_by = 3.5;

bss_prediction_test bss_prediction_test_for(size_t channels, double cells)
{
    bss_prediction_test test = {channels, cells, {0}};
    for (size_t c = 1; c < channels; c++) {
        const double nats = (double)c * bss_gamma_quantile((double)c, predictable_by);
        test.unforeseen[c] = exp(-nats / (cells - (double)c / 2));
    }
    return test;
}

static bool any_pair_is_coherent(const bss_prediction_test* test, const double complex* sums)
{
    const size_t size = test->channels;
    const double least = 1 - test->unforeseen[1];
    for (size_t a = 1; a < size; a++) {
        for (size_t b = 0; b < a; b++) {
            if (bss_power(sums[a * size + b]) >
                least * creal(sums[a * size + a]) * creal(sums[b * size + b])) {
                return true;
            }
        }
    }
    return false;
}

/* Gram and Schmidt, on the channels. */
bss_prediction bss_predict_channels(const bss_prediction_test* test, const double complex* sums,
                                    bss_predictors predictors)
{
    const size_t size = test->channels;
    bss_prediction result = {.sums = sums};
    if (!any_pair_is_coherent(test, sums)) {
        return result;
    }
    for (size_t c = 0; c < size; c++) {
        const double power = creal(sums[c * size + c]);
        result.residuals[c] = power;
        predictors[c][c] = 1;
        for (size_t k = 0; k < c; k++) {
            double complex shared = 0;
            for (size_t m = 0; m <= k; m++) {
                shared += sums[c * size + m] * conj(predictors[k][m]);
            }
            const double complex gain = shared * (1 / result.residuals[k]);
            result.residuals[c] -= creal(gain * conj(shared));
            predictors[c][k] = 0;
            for (size_t m = 0; m <= k; m++) {
                predictors[c][m] -= gain * predictors[k][m];
            }
        }
        result.predictable |= (unsigned)(result.residuals[c] < test->unforeseen[c] * power) << c;
    }
    return result;
}

double bss_prediction_gain(const bss_prediction* prediction, size_t channels)
{
    double ratio = 1;
    for (size_t c = 1; prediction->predictable >> c; c++) {
        const double power = creal(prediction->sums[c * (channels + 1)]);
        ratio *= prediction->predictable >> c & 1 ? power / prediction->residuals[c] : 1;
    }
    return ratio > 1 ? log(ratio) : 0;
}

bool bss_contrast_sides(const bss_prediction_test* test, const bss_prediction sides[2],
                        const bss_prediction* both, bss_predictors predictors, size_t channel,
                        bss_contrast* contrast)
{
    if (!((sides[0].predictable & sides[1].predictable & both->predictable) >> channel & 1)) {
        return false;
    }
    const size_t size = test->channels;
    const double complex* row = predictors[channel];
    const double residual = both->residuals[channel];
    const double cells = 2 * (test->cells - (double)channel);
    contrast->misfit =
        cells * log(residual / (sides[0].residuals[channel] + sides[1].residuals[channel]));
    contrast->weight = 1 / (1 + fmax(contrast->misfit, 0) / bss_usual_misfit(channel));

    /* The weaker side limits what can be seen. */
    double powers[2] = {0, 0};
    for (size_t k = 0; k <= channel; k++) {
        powers[0] += bss_power(row[k]) * creal(sides[0].sums[k * (size + 1)]);
        powers[1] += bss_power(row[k]) * creal(sides[1].sums[k * (size + 1)]);
    }
    const double balance =
        powers[0] / (powers[0] + powers[1]) * powers[1] / (powers[0] + powers[1]);
    const double scale = 2 * cells / residual;
    /* A channel that is in the predictor only by chance would seem to be measured. */
    double complex sure[BSS_MAX_CHANNELS];
    for (size_t k = 0; k <= channel; k++) {
        const double nats =
            cells * bss_power(row[k]) * creal(both->sums[k * (size + 1)]) / residual;
        sure[k] = nats > predictable_by * predictable_by ? row[k] : 0;
    }
    for (size_t k = 0; k <= channel; k++) {
        double complex shared = 0;
        for (size_t m = 0; m <= channel; m++) {
            shared += sides[1].sums[k * size + m] * conj(row[m]);
            contrast->curvature[k][m] =
                scale * balance * creal(sure[k] * both->sums[k * size + m] * conj(sure[m]));
        }
        contrast->gradient[k] = scale * cimag(sure[k] * shared);
    }
    contrast->curvature[channel][channel] -= scale * balance * residual;
    return true;
}
