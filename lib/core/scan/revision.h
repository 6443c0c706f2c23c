/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The second pass over a window. The first decides each segment from those before it, and so takes
 * a ramp for a second source, or lets one source drift into another. This tries the schedule
 * without each source, with each cut in two, and with one more, and keeps what is cheaper.
 * Each crowd of sources is then drafted afresh from its edges, and revised likewise. */
#pragma once

#include "scan/schedule.h"

typedef struct {
    bss_entry* kept; /* the cheapest entries so far */
    size_t kept_count;
    bss_entry* rival; /* those of the first draft, while the second is revised */
    size_t most_work;
    bss_span changed;            /* segments, in this sweep */
    double *costs, *trial_costs; /* of each segment */
} bss_reviser;

bss_reviser bss_reviser_take(bss_arena* arena);

void bss_revise(bss_reviser* reviser, bss_schedule* schedule);
