/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the sources in one tuned band: who is on, from when to when, and from which direction. */
#pragma once

#include "scan/cohort.h"
#include "scan/revision.h"

typedef struct {
    bss_changes changes;
    bss_schedule schedule;
    bss_reviser reviser;
    bss_cohort_fitter fitter;
    size_t work;
    uint64_t cohorts; /* the last number given to one */
} bss_resolver;

bss_resolver bss_resolver_take(bss_arena* arena, size_t antennas);

/* `sources` begins with those that are expected, and ends with those that were on. The resolver's
 * `changes` must have been found. */
void bss_resolve(bss_resolver* resolver, const bss_tuned* tuned, bss_sources* sources);
