/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Low-pass and fractional-delay filters: a sinc under a Kaiser window. */
#pragma once

#include <stddef.h>

typedef struct {
    double cutoff; /* cycles a sample at which the gain is a half */
    double beta;   /* of the window */
    size_t length; /* taps; even */
} bss_lowpass;

/* Flat up to `pass` and `rejection_db` (30 to 110) down from `stop`, both in cycles a sample.
 * The length is a multiple of 8. */
bss_lowpass bss_lowpass_design(double pass, double stop, double rejection_db);

/* The full-band interpolator with `length` taps that is truest up to `pass` cycles a sample. Its
 * error there is about 8 + 14.4 (1 - 2 pass) length dB down. */
bss_lowpass bss_sinc_design(size_t length, double pass);

/* The sum of taps[k] x[n + k - (length / 2 - 1)] is the filtered x at time n + fraction, for a
 * fraction from 0 to 1. The taps sum to 1. */
void bss_lowpass_taps(const bss_lowpass* filter, double fraction, float* taps);
