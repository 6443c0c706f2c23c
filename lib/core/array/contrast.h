/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How the channels' phases differ between two covariances, if both hold the same transmitters.
 *
 * Each channel is predicted from those before it. With the same transmitters on both sides the same
 * predictor serves both, whatever their powers; what it loses against one for each side is Chow's
 * statistic (1960). A turn of the phases on one side raises that, and so can be measured. */
#pragma once

#include "array/subbands.h"

/* A covariance, with the power that each channel's predictor leaves. */
typedef struct {
    const double _Complex* sums;
    double residuals[BSS_MAX_CHANNELS];
    unsigned predictable; /* a bit for each channel that is so beyond chance */
} bss_prediction;

/* Rows that take the channels to their residuals. */
typedef double _Complex bss_predictors[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];

/* What is the same for all the covariances of one size. */
typedef struct {
    size_t channels;
    double cells;                        /* independent samples in each */
    double unforeseen[BSS_MAX_CHANNELS]; /* the least share of its power that chance leaves */
} bss_prediction_test;

bss_prediction_test bss_prediction_test_for(size_t channels, double cells);

/* `predictors` is written only if some channel is predictable. */
bss_prediction bss_predict_channels(const bss_prediction_test* test, const double _Complex* sums,
                                    bss_predictors predictors);

/* In nats a sample, over the channels that are predictable. */
double bss_prediction_gain(const bss_prediction* prediction, size_t channels);

/* The log likelihood, as the second side's channels up to one are turned by small angles. */
typedef struct {
    double misfit; /* Chow's statistic, in nats: by chance, about one for each earlier channel */
    double weight; /* Student's, by which a misfit that no turn explains counts for little */
    double gradient[BSS_MAX_CHANNELS], curvature[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];
} bss_contrast;

/* `both` is the sum of the sides, and gave the predictors. False unless the channel is predictable
 * in all three. The test is that of one side. */
bool bss_contrast_sides(const bss_prediction_test* test, const bss_prediction sides[2],
                        const bss_prediction* both, bss_predictors predictors, size_t channel,
                        bss_contrast* contrast);

/* A misfit that is still usual for a channel. */
static inline double bss_usual_misfit(size_t channel)
{
    return (double)channel + 3;
}
