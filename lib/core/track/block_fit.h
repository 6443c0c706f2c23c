/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Counts and separates the sources in one block of samples. */
#pragma once

#include "math/signals.h"

typedef struct bss_block_fitter bss_block_fitter;

typedef struct {
    size_t sources; /* 0 counts them */
    /* Optional: the noise's covariance in the block, channels x channels. Knowing it makes the
     * count and the SINR sure on a full array. */
    const bss_matrix* noise;
} bss_block_request;

typedef struct {
    size_t sources;
    bss_matrix mixing;   /* channels x sources, for sources of unit power; free of noise bias */
    bss_matrix unmixing; /* sources x channels: the MMSE combiner, for outputs of unit power */
    double noise;        /* mean power on a channel; 0 if it cannot be seen */
    double sinr_db[BSS_MAX_CHANNELS]; /* measured on the outputs; NaN if the noise cannot be seen */
    bool dependent; /* the outputs still have something in common: too many sources, or echoes */
} bss_block_fit;

enum { BSS_MOST_BLOCK_FRAMES = 32768 };

/* NULL when memory runs out. */
bss_block_fitter* bss_block_fitter_take(bss_arena* arena, bss_sample_type type, size_t channels);

/* The block is free of DC, and best at 1.3 to 4 samples for each independent one. Only its first
 * BSS_MOST_BLOCK_FRAMES are looked at. Allocates nothing. */
bss_block_fit bss_fit_block(bss_block_fitter* fitter, const bss_signals* block,
                            bss_block_request request);
