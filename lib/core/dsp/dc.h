/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows one channel's DC offset.
 *
 * A short mean holds a part of the signal itself, so it is averaged for long, and removed only once
 * it is clearly there. */
#pragma once

#include "kernels/samples.h"

/* Starts as {0}, or with its memory set. */
typedef struct {
    double memory; /* frames over which it averages; 0 stands for 2^20 */
    double _Complex mean;
    double precision; /* 1 / the variance of that */
    bool found;
} bss_dc;

/* Quiet frames count for more than loud ones. A sudden change starts the average afresh. */
void bss_dc_observe(bss_dc* dc, const bss_sample_kernels* samples, bss_sample_type type,
                    const float* in, size_t frames);

static inline double _Complex bss_dc_level(const bss_dc* dc)
{
    return dc->found ? dc->mean : 0;
}
