/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How well separated some outputs are, judged from the outputs alone. */
#pragma once

#include "ica/probe.h"

/* Something measured of each two outputs i < j, over their powers, and its variance. */
typedef struct {
    double _Complex size[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];
    bss_table variance;
} bss_pair_statistic;

typedef struct {
    /* The part of each output's power that is the other sources, through any filter
     * or, while they are keyed, from burst to burst. */
    double crosstalk[BSS_MAX_CHANNELS];

    /* The fourth cumulant that ties two outputs' powers together; independent sources have none. */
    bss_pair_statistic cross_cumulants;
    /* On a full array: the correlation that no leak between two outputs accounts for. It is the
     * root of the product of a further source's shares in them. */
    bss_pair_statistic shared;
    double kurtosis[BSS_MAX_CHANNELS];
    double noise; /* this window's estimate; 0 if it has none */
} bss_quality;

typedef struct {
    const bss_product_kernels* products;
    bss_cross_spectra spectra;
    bss_signals terms, scratch;
    bss_matrix* pieces; /* their covariances */
} bss_assessor;

bss_assessor bss_assessor_take(bss_arena* arena, bss_sample_type type, size_t channels);

/* Of the probe's last window, which was held up to this model. */
void bss_assess(bss_assessor* assessor, const bss_probe* probe, const bss_model* model,
                bss_quality* quality);
