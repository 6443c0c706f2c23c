/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The cross-correlation of two channels, one block and one range of lags at a time. */
#pragma once

#include "array/search.h"

enum { BSS_FEWEST_CORRELATED = 256 }; /* tuned samples */
/* A peak over the mean around it. Chance alone reaches about 13 in a wide search of complex
 * signals, and twice that of real ones. */
#define BSS_LEAST_PROMINENCE 24.0

/* What is correlated. Plain samples are best, but their correlation spins with a frequency offset,
 * and cancels when alike sources meet orthogonal rows of the mixing matrix. */
typedef enum { BSS_BY_SAMPLES, BSS_BY_POWER, BSS_BY_TURN, BSS_BY_SQUARE } bss_lag_feature;

typedef struct {
    double lag, width; /* tuned samples: its centre, and its spread about that */
    double height;     /* about a squared correlation */
    double prominence; /* over what chance must stay below */
} bss_lag_peak;

/* A channel, and the offset into the window from which its tuned samples are counted. */
typedef struct {
    const bss_search* search;
    const bss_alignment* alignment;
    size_t channel;
    ptrdiff_t origin;
} bss_lag_side;

/* Scales the samples by their median power, and limits the loudest. A peak then rests on many of
 * them, and not on two clicks or outliers that happen to meet. */
void bss_limit_loudest(float _Complex* values, size_t count);

/* Takes a block from the side's origin, which moves past any zeros. False if there is none. */
bool bss_hold_block(bss_searcher* self, bss_lag_side* held, bss_lag_feature kind);
/* The best lag of the other channel behind the block, among those about `middle`, from `first` to
 * `last`. */
bss_lag_peak bss_correlate_with_block(bss_searcher* self, bss_lag_side other, bss_lag_feature kind,
                                      ptrdiff_t middle, double first, double last);
