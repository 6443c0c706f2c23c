/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The phase of GMSK, or of GFSK of any index, at any number of samples a symbol. */
#pragma once

#include "base/arena.h"
#include "kernels/dispatch.h"

#include <stdint.h>

typedef struct {
    const struct bss_gmsk_kernels* kernels;
    double bt, samples_per_symbol;
    int64_t period; /* the same, times 2^32 */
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

/* The rest is for the modulator's vector loop. Times are in samples, times 2^32. */
enum { BSS_GMSK_GROUP = 32 }; /* samples made at once, by which each pulse runs on either way */

typedef struct bss_gmsk_kernels {
    /* `start` is that of the first symbol's pulse, and `settled` the sum of earlier symbols. */
    void (*add_pulses)(const bss_gmsk_modulator* modulator, const int8_t* symbols, size_t count,
                       float settled, int64_t start, float* phase, size_t frames);
} bss_gmsk_kernels;

BSS_DECLARE_KERNELS(bss_gmsk_kernels);

static inline int64_t bss_gmsk_sample_of(int64_t time)
{
    return time >> 32;
}

static inline size_t bss_gmsk_timing_of(const bss_gmsk_modulator* modulator, int64_t time)
{
    return ((uint32_t)time * (uint64_t)modulator->timings + (1U << 31)) >> 32;
}

static inline float* bss_gmsk_pulse(const bss_gmsk_modulator* modulator, size_t timing)
{
    return modulator->pulses + timing * 2 * (modulator->lead + BSS_GMSK_GROUP) + BSS_GMSK_GROUP;
}
