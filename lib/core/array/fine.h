/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Small delays from the channels' cross-spectra. */
#pragma once

#include "dsp/spectra.h"

/* How far two channels rise and fall together, frequency by frequency. */
typedef struct {
    double deviations; /* from chance */
    double share;      /* of the power */
} bss_coherence;

bss_coherence bss_coherence_of(const bss_cross_spectra* spectra, size_t a, size_t b);

/* The delays, within a few samples and with the first 0, that give the channels' covariance the
 * least determinant: those at which each channel is best predicted by the others. */
void bss_fine_delays(const bss_cross_spectra* spectra, bss_sample_type type, double* delays);
