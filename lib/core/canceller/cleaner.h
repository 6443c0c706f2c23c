/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cleans one window: nulls in space what the antennas share, blanks what is left, and gives back
 * what the nulls took while their jammers were off.
 *
 * A window is cleaned from its own samples and its margins', so a jammer is met from its first
 * sample and nothing is carried over from one that has gone. */
#pragma once

#include "canceller/excision.h"
#include "canceller/nulling.h"
#include "kernels/arrays.h"
#include "stream/stage.h"

#include <gnuradio/bss/core/jammer_canceller.h>

enum { BSS_MARGINS_IN_WINDOW = 8 };

typedef struct {
    size_t frames; /* put out */
    size_t jammers;
    double removed_db, excised;
    double noise;        /* in the first output, summed over the zones */
    double nulled_noise; /* likewise, the most that the nulls took from it */
    int silent, clipped; /* the first such channel, or -1 */
} bss_cleaning;

typedef struct {
    bss_sample_type type;
    size_t window;
    const bss_array_kernels* arrays;
    bss_padded_stretch stretch;
    bss_nuller* nuller; /* NULL for one channel */
    bss_exciser exciser;
    bss_cleaning latest;
} bss_cleaner;

bss_cleaner bss_cleaner_take(bss_arena* arena, const bss_jammer_canceller_config* config);

/* Needs a window and a margin ahead, unless it is the last, and as much again with a margin behind.
 */
void bss_clean(bss_cleaner* cleaner, const bss_window* window, bool keeps_nulls);
