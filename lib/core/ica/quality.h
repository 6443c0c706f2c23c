/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How well separated some outputs are, judged from the outputs alone. */
#pragma once

#include "ica/probe.h"

/* For i < j: the fourth cumulant that ties two outputs' powers together, over those powers, and its
 * variance. Independent sources have none, so it shows a source that the two outputs share. */
typedef struct {
    bss_table size, variance;
} bss_cross_cumulants;

/* The pair that is most clearly tied, if any is. */
typedef struct {
    bool found;
    size_t pair[2];
    double size;
} bss_dependent_pair;

bss_dependent_pair bss_most_dependent_pair(const bss_cross_cumulants* cross_cumulants,
                                           size_t sources);

/* For i < j: the correlation of two outputs that no leak between them accounts for, over their
 * powers, and its variance. It is the root of the product of a third source's shares in them. */
typedef struct {
    double _Complex size[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];
    bss_table variance;
} bss_shared_power;

typedef struct {
    /* The part of each output's power that is the other sources, through any filter. */
    double crosstalk[BSS_MAX_CHANNELS];

    bool blended; /* two outputs are all but the same signal for a part of the window */
    bss_cross_cumulants cross_cumulants;
    bss_shared_power shared; /* on a full array */
    double kurtosis[BSS_MAX_CHANNELS];
    double noise; /* this window's estimate; 0 if it has none */
} bss_quality;

typedef struct {
    bss_cross_spectra spectra;
    bss_signals powers, cubes;
} bss_assessor;

bss_assessor bss_assessor_take(bss_arena* arena, bss_sample_type type, size_t channels);

/* Of the probe's last window, which was held up to this model. */
void bss_assess(bss_assessor* assessor, const bss_probe* probe, const bss_model* model,
                bss_quality* quality);
