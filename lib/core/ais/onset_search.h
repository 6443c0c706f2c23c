/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Resolves a collision on one antenna, in time order.
 *
 * With the right bursts, the joint decoder leaves only noise until the next one begins. So each
 * pass shows whether its hypothesis holds, and if it does, at which onset to look for more. The
 * onsets form a tree, and each has a search of its own over the preambles there. */
#pragma once

#include "ais/attempt.h"

typedef struct bss_ais_onset_search bss_ais_onset_search;

bss_ais_onset_search* bss_ais_onset_search_create(bss_arena* arena);

/* Tries at most `effort` hypotheses, until one gives a message. `lone` is the burst that has just
 * been decoded alone, and whose track may be in hand, or NULL. Returns whether it stopped for want
 * of effort. */
bool bss_ais_search_onsets(bss_ais_onset_search* search, bss_ais_attempt* attempt,
                           const bss_ais_estimate* lone, int effort);
