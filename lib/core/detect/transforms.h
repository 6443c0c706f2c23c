/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The short-time transforms of every size that a slice of the waterfall can have. They hold
 * scratch, so each thread has its own. */
#pragma once

#include "dsp/stft.h"

#include <complex.h>

enum { BSS_NARROWEST_SLICE = 16, BSS_MOST_BINS = 4096, BSS_SLICE_SIZES = 9 };

typedef struct {
    bss_stft at[BSS_SLICE_SIZES];     /* of 16, 32, ... bins, with 0 Hz in the middle one */
    float complex *spectrum, *halves; /* scratch, for the most bins */
} bss_transforms;

/* One set for each thread, up to this many bins. NULL when memory runs out. */
bss_transforms* bss_transforms_take(bss_arena* arena, size_t bins, size_t threads);

static inline const bss_stft* bss_transform(const bss_transforms* transforms, size_t size)
{
    return &transforms->at[__builtin_ctzl(size / BSS_NARROWEST_SLICE)];
}
