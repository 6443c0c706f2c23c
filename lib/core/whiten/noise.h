/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reading the noise from an empty part of the band. */
#pragma once

#include "dsp/spectra.h"

/* The noise power seen in an empty part of the band, or 0 if no part is empty. The channels are
 * `columns` times the signals whose spectra are given. */
double bss_noise_floor(const bss_cross_spectra* spectra, bss_sample_type type,
                       const bss_matrix* columns);

/* Each channel's noise, from the spectra of channels at unit power. False if no band is empty. */
bool bss_channel_floors(const bss_cross_spectra* spectra, double* floors);

/* The most by which the eigenvalues of white noise differ, as a ratio (Marchenko-Pastur). */
double bss_noise_spread(size_t dimensions, double samples);
