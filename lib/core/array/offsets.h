/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows the DC offsets of all the channels together.
 *
 * One channel's mean is mostly its signals' own, but where they cancel across the array a far
 * smaller offset shows, and would pass for a source. */
#pragma once

#include "math/signals.h"

/* Starts as {0}. */
typedef struct {
    double _Complex mean[BSS_MAX_CHANNELS];
    bss_matrix covariance; /* of that */
    double weight;
    size_t frames; /* in the average */
    bool found;    /* the mean is beyond chance */
} bss_dc_offsets;

/* Whether there are offsets that are known only from so few frames that the signals' own mean
 * spoils them. */
static inline bool bss_offsets_are_rough(const bss_dc_offsets* offsets)
{
    return offsets->found && offsets->frames < 1 << 16;
}

/* Takes in raw frames. A sudden change starts the average afresh. */
void bss_observe_offsets(bss_dc_offsets* offsets, const bss_sample_kernels* samples,
                         const bss_signals* channels);
