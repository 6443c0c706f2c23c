/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A rough separation from nothing, for the likelihood to refine. */
#pragma once

#include "ica/common_carrier.h"
#include "ica/density.h"
#include "ica/jade.h"
#include "ica/model.h"
#include "whiten/subspace.h"

typedef struct {
    bss_cumulants cumulants;
    bss_matrix_set set;
    bss_density_settings settings;
    bss_signals scratch, turned;
    bss_line_finder carriers;
} bss_starter;

bss_starter bss_starter_take(bss_arena* arena, bss_sample_type type, size_t channels,
                             bss_density_settings settings);

/* Goes on from the estimator's last subspace, for subspace->sources sources. */
void bss_start_model(bss_starter* starter, const bss_subspace_estimator* estimator,
                     const bss_subspace* subspace, bss_model* model);
