/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where the centre's frequency is unknown: an energy detector that points out bursts anywhere in
 * the band, and keeps the latest input so that such a burst can be received from its start. */
#pragma once

#include "ais/band_plan.h"
#include "math/signals.h"

#define BSS_AIS_REPLAY_SECONDS 0.04 /* more than it takes to notice a burst */

typedef struct bss_ais_band_search bss_ais_band_search;

/* The input comes in pieces of at most `step` frames. */
bss_ais_band_search* bss_ais_band_search_create(bss_arena* arena, size_t antennas, double rate,
                                                size_t step);

/* Forgets what it has seen. */
void bss_ais_band_search_reset(bss_ais_band_search* search);

/* Takes the next piece. Returns the Hz from the centre of a burst that the plan does not cover,
 * or NaN. */
double bss_ais_band_search_watch(bss_ais_band_search* search, const bss_ais_band_plan* plan,
                                 const bss_signals* piece);

/* The latest input, up to the end of the last piece. */
bss_signals bss_ais_band_search_history(const bss_ais_band_search* search);
