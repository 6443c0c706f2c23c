/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The noise power when the sources fill the array, so that no direction holds noise alone.
 *
 * Noise makes an output's envelope ripple, the more so in a fade. With d the variance of the
 * squared envelope over a Gaussian's, d0 the waveform's own and e the share of the output that is
 * signal, cumulants add up to d = d0 + (1 - d0) (1 - e^2). So the slope of d against (1 - e^2) /
 * noise, through the fades, gives the noise. */
#pragma once

#include <stddef.h>

/* Weighted sums for one output. Starts as {0}. */
typedef struct {
    double count, x, d, xx, xd, dd;
} bss_ripple_regression;

void bss_ripple_add(bss_ripple_regression* sums, double signal_share, double assumed_noise,
                    double ripple);

/* The noise, or 0 if it is too early to say. `floor` is what the spectrum suggests, or 0: that is
 * exact if it is noise, but may be a signal's flat top or a filter's stopband. */
double bss_ripple_noise(const bss_ripple_regression* sums, size_t outputs, double floor);
