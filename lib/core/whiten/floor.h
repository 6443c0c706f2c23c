/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reading the noise from the parts of the band that the sources leave free. */
#pragma once

#include "dsp/spectra.h"

#include <stdint.h>

typedef struct {
    double density; /* the noise's power, were it to fill the band; 0 if no floor shows */
    uint64_t bins;  /* a bit for each bin in which it was seen */
} bss_noise_floor;

/* In each band: how many of the smallest eigenvalues are alike, and their mean. */
enum { BSS_FLOOR_BANDS = 32 };
typedef struct {
    double samples;                 /* in a band; 0 until they are measured */
    uint64_t bins[BSS_FLOOR_BANDS]; /* a bit for each */
    size_t alike[BSS_FLOOR_BANDS];
    double levels[BSS_FLOOR_BANDS];
} bss_band_floors;

/* The spectra are of components with these `powers`. */
bss_band_floors bss_measure_floors(const bss_cross_spectra* spectra, const double* powers);

/* The highest level under `ceiling` at which `fewest` bands or more have `dimensions` alike. Lower
 * levels are a filter's skirts. */
bss_noise_floor bss_find_noise_floor(const bss_band_floors* floors, double ceiling,
                                     size_t dimensions, size_t fewest);

/* The level at which a signal's power mostly lies, over its mean: 1 for a white signal, and the
 * samples for each independent one in general. */
double bss_spectral_crest(const bss_cross_spectra* spectra, size_t signal);

/* The power of noise of this density, given the weakest level in each bin: where that is lower, a
 * filter has cut the noise. */
double bss_noise_under(const double* levels, double density);
