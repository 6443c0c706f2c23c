/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows a model's signals from block to block, forwards or backwards, and finds where each one
 * stops. Blocks are as long as the channel can be predicted. */
#pragma once

#include "psk/block.h"

typedef struct {
    int direction;     /* 1 or -1 */
    int64_t at, limit; /* where the walk stands, and where it must stop */
    bool finds_edges;  /* where signals stop, in the direction of the walk */
    bool watches;      /* for something new */
    bool hurried;      /* no block is done twice */
} bss_psk_walk;

/* Does the next block, which then holds the symbols and residual up to the walk's new place. False,
 * with the walk unmoved, if it watches and something that the model lacks begins there. */
bool bss_psk_step(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                  bss_psk_walk* walk);

/* Samples beyond the walk's place that the next step reads. */
int64_t bss_psk_step_reach(const bss_psk_model* model);

/* Walks from a window's middle to both ends, and takes away the model's signals by soft decisions,
 * but for the one `spared`, if that is one of them. */
void bss_psk_cancel_throughout(bss_psk_block* block, const bss_psk_samples* window,
                               const bss_psk_model* at_middle, size_t spared,
                               float complex* const* residual);
