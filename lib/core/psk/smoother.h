/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Smooths gains that were measured segment by segment, by local lines. */
#pragma once

#include "psk/block.h"

#define BSS_PSK_HELD_WEIGHT 1e-3F /* of a prediction, where there is nothing to measure */

typedef struct {
    float weights[BSS_PSK_MOST_SEGMENTS];
    bss_psk_gains gains;
} bss_psk_measurements;

/* Replaces `gains`, and puts their changes in `steps`. Returns the weighted sum of those squared.
 */
double bss_psk_smooth_gains(const bss_psk_block* block, const bss_psk_measurements* seen,
                            bss_psk_gains gains, bss_psk_gains steps);
