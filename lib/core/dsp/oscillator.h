/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Shifts a stream in frequency. The phase follows from the count of samples alone, so the result is
 * the same however they come. */
#pragma once

#include "kernels/arrays.h"

enum { BSS_OSCILLATOR_TABLE = 1024 };

typedef struct {
    const bss_array_kernels* kernels;
    double frequency;
    double cycles;         /* the phase where the table last began, */
    float _Complex phasor; /* and its phasor */
    size_t at;             /* in the table */
    float _Complex table[BSS_OSCILLATOR_TABLE];
} bss_oscillator;

/* exp(j 2 pi frequency n), from n = 0. */
void bss_oscillator_start(bss_oscillator* oscillator, double frequency);

/* The most samples that the next mix and advance may take; at least 1. */
static inline size_t bss_oscillator_run(const bss_oscillator* oscillator)
{
    return BSS_OSCILLATOR_TABLE - oscillator->at;
}

/* out = (in - offset) times the oscillator, which stays where it is. A complex `in` may be `out`.
 */
void bss_oscillator_mix(const bss_oscillator* oscillator, bss_sample_type type, const float* in,
                        float _Complex offset, float _Complex* out, size_t count);

void bss_oscillator_advance(bss_oscillator* oscillator, size_t count);
