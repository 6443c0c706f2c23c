/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which parts of the band hold more than noise, and where one channel ends and the next begins.
 *
 * It errs on the side of finding too much: whether a band holds a transmission is decided later, on
 * its tuned samples. */
#pragma once

#include "detect/floor.h"
#include "kernels/arrays.h"

enum { BSS_OCCUPANCY_BLOCKS = 4, BSS_MOST_BANDS = 128, BSS_TILE_ROWS = 4, BSS_NO_SKIRT = -1 };

typedef struct {
    bss_span bins;
    double width; /* bins that its signals fill: its independent samples in `bins` input samples */
    int64_t skirt_of; /* the bin of the signal whose sidelobes it holds, or BSS_NO_SKIRT */
} bss_occupied_band;

typedef struct {
    const bss_array_kernels* kernels;
    size_t bins; /* may be lowered before a new stream */
    /* For each recent block and bin: the power above the floor, summed over the tiles in which it
     * stands out; and how many those are. */
    float *excess, *tiles;
    float *tile, *block, *level, *looks, *smooth;
    bool* marked;
} bss_occupancy;

bss_occupancy bss_occupancy_take(bss_arena* arena, size_t bins);

/* Takes in the rows of one block, in place of the block BSS_OCCUPANCY_BLOCKS before it. */
void bss_occupancy_mark(bss_occupancy* occupancy, const bss_waterfall* waterfall,
                        const bss_floor* floor, int64_t block, bss_span rows);

bool bss_occupancy_any(const bss_occupancy* occupancy, int64_t block, bss_span bins);

/* The occupied bands of these blocks and bins, from low to high. Returns how many. */
size_t bss_occupancy_bands(bss_occupancy* occupancy, const bss_floor* floor, bss_span blocks,
                           bss_span bins, bss_occupied_band bands[BSS_MOST_BANDS]);

/* Two neighbours among those, as one. */
bss_occupied_band bss_occupancy_join(const bss_occupancy* occupancy, const bss_floor* floor,
                                     bss_span lower, bss_span upper);
