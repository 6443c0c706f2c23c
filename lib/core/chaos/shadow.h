/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Shadowing: Gauss-Newton steps from decoded paths to the true orbits that lie beside them.
 *
 * The cost is  sum valid (observed - mixture)^2 + sum weight (x' - f(x))^2.  Its normal
 * equations are banded, so a step is one Cholesky pass forwards and one back. The same pass can
 * eliminate the orbits and leave the normal equations of the model's own unknowns. */
#pragma once

#include "chaos/attractor.h"
#include "chaos/lanes.h"
#include "kernels/dispatch.h"

enum {
    BSS_SHADOW_MAX_BAND = 2 * BSS_CHAOS_MAX_SOURCES,
    /* The residual, the level, the gains, and then each map's adjustable parameters in turn. */
    BSS_SHADOW_RESIDUAL = 0,
    BSS_SHADOW_LEVEL,
    BSS_SHADOW_GAINS,
    BSS_SHADOW_MAX_COLUMNS = BSS_SHADOW_GAINS + BSS_CHAOS_MAX_SOURCES * (1 + BSS_MAP_MAX_PARAMETERS)
};

typedef struct {
    size_t sources;
    const bss_map* maps;
    const bss_attractor* attractors;
    float constraint_weight[BSS_CHAOS_MAX_SOURCES];

    /* Asked for by `with_model`: each lane's products of those columns, lower triangle. The level
     * is the mixture's value with each source at its attractor's mean. */
    size_t columns;
    bss_lane_row gram[BSS_SHADOW_MAX_COLUMNS][BSS_SHADOW_MAX_COLUMNS];

    _Alignas(64)
        bss_lane_row factor[(BSS_LANE_MAX_STEPS * BSS_CHAOS_MAX_SOURCES + 2 * BSS_SHADOW_MAX_BAND) *
                            (BSS_SHADOW_MAX_BAND + 2)];
} bss_shadow;

typedef struct {
    void (*step)(bss_shadow* shadow, bss_chaos_lanes* lanes, bool with_model);
} bss_shadow_kernels;

BSS_DECLARE_KERNELS(bss_shadow_kernels);
