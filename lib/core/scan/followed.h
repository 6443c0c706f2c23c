/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the lanes make, kept until its block is due, for the method "band". */
#pragma once

#include "scan/ports.h"

typedef struct {
    bss_band_survey* survey;
    bss_caller* callers; /* BSS_MAX_SOURCES for each lane */
    bss_movers movers;
    bss_signals kept[BSS_LANES]; /* from one row before the block */
} bss_followed;

void bss_followed_init(bss_followed* followed, bss_arena* arena, bss_band_survey* survey,
                       bss_caller* callers);

/* Runs the lanes through the block just decided, and sets their callers. */
void bss_followed_advance(bss_followed* followed);

/* Writes the slice of each of the block's rows, and of the one after them, at unit power for the
 * full rate. Returns that slice. */
bss_span bss_followed_rows(const bss_followed* followed, size_t caller,
                           const bss_transforms* transforms, float complex* rows);

/* The latest of the output that this caller stands for. */
const bss_piece* bss_followed_piece(const bss_followed* followed, size_t caller);
