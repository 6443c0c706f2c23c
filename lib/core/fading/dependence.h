/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the outputs still have in common, which the tracker's own model cannot know.
 *
 * With more sources than antennas the model fits as well as ever. But a source that is on two
 * outputs, with powers a and b, gives them a fourth-order cross-cumulant of a b times its kurtosis.
 */
#pragma once

#include "math/signals.h"

/* Starts as {0}. */
typedef struct {
    double samples; /* independent ones behind the means */
    /* Of the outputs' squared envelopes. The outputs are uncorrelated, so off the diagonal these
     * are the cross-cumulants, and on it the kurtoses plus what a Gaussian has. */
    double covariances[BSS_MAX_SOURCES][BSS_MAX_SOURCES];
    double gaussian_variance;
} bss_dependence;

/* `room` takes each output's envelope. */
void bss_dependence_add(bss_dependence* self, const bss_sample_kernels* kernels,
                        const bss_signals* outputs, double correlation_time,
                        const bss_signals* room);

/* The share of an output's power that is surely another's. */
double bss_dependence_share(const bss_dependence* self, size_t output, size_t outputs);
