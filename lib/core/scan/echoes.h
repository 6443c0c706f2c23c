/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Multipath, a delay between antennas or motion spreads one transmission over more than one
 * direction. The lesser directions then pass for sources, but carry the same waveform. */
#pragma once

#include "scan/source.h"

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    bss_signals outputs, spectra;
} bss_echo_finder;

bss_echo_finder bss_echo_finder_take(bss_arena* arena);

/* Sets each source's `echo_of`. */
void bss_find_echoes(bss_echo_finder* finder, const bss_transforms* transforms,
                     const bss_tuned* tuned, bss_sources* sources);
