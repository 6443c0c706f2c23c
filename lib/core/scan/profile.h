/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The spectrum of each source in a tuned band.
 *
 * In each stretch between edges, the spectrum of a source's output is its own, plus what leaks in
 * of the others', plus noise. These equations are solved together, point by point, so stretches in
 * which a source is alone count for the most. That works on one antenna too. */
#pragma once

#include "detect/floor.h"
#include "scan/source.h"

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    struct bss_profile_equation* equations;
    bss_signals output;
    float complex* spectra;
    float (*priors)[BSS_SPECTRUM_POINTS];
} bss_profiler;

bss_profiler bss_profiler_take(bss_arena* arena);

void bss_measure_spectra(bss_profiler* profiler, const bss_transforms* transforms,
                         const bss_floor* floor, const bss_tuned* tuned, bss_sources* sources);

/* The bin at a point of a spectrum. */
static inline int64_t bss_point_bin(bss_span slice, size_t point)
{
    return slice.first + (int64_t)(point * bss_slice_size(slice) / bss_spectrum_points(slice));
}
