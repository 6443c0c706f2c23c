/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The noise power when the sources fill the array, so that no direction holds noise alone.
 *
 * Noise blurs an output's density, the more so in a fade. With d the output's dispersion, d0 that
 * of the waveform itself and e the share of the output that is signal, d = d0 + (1 - d0) (1 - e^2).
 * So the slope of d against (1 - e^2) / noise, through the fades, gives the noise. */
#pragma once

#include <stddef.h>

/* Weighted sums for one output. Starts as {0}. */
typedef struct {
    double count, x, d, xx, xd, dd;
} bss_blur_regression;

void bss_blur_add(bss_blur_regression* sums, double signal_share, double assumed_noise,
                  double dispersion);

/* The noise, or 0 if it is too early to say. `floor` is what the spectrum suggests, or 0: that is
 * exact if it is noise, but may be a signal's flat top or a filter's stopband. */
double bss_blur_noise(const bss_blur_regression* sums, size_t outputs, double floor);
