/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The phase of GMSK, or of GFSK of any index, at any number of samples a symbol. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    double bt, samples_per_symbol;
    size_t lead;    /* samples of a pulse either side of its centre */
    size_t timings; /* steps between two samples at which the pulse is kept */
    float* pulses;
    bool* made;
} bss_gmsk_modulator;

bss_gmsk_modulator bss_gmsk_modulator_take(bss_arena* arena, double bt, double samples_per_symbol);

/* phase[n] = the sum of symbols[k] bss_gmsk_phase_at((n - centre) / samples_per_symbol - k), within
 * 1/2000: times pi and the modulation index, it is in radians. Symbols are 1, -1 or 0. `centre`,
 * that of symbols[0], may be any time, so a burst can be made in pieces. */
void bss_gmsk_modulate(const bss_gmsk_modulator* modulator, const int8_t* symbols, size_t count,
                       double centre, float* phase, size_t frames);
