/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Resolves a collision one preamble at a time: adds the best that the residual holds, decodes, and
 * replaces the worst. That suits an array, where whitening parts the preambles. */
#pragma once

#include "ais/attempt.h"

enum { BSS_AIS_MOST_GREEDY_TRIES = 2 * BSS_AIS_MAX_EFFORT };

/* Goes on from the tracks in hand. Returns whether it stopped for want of effort. */
bool bss_ais_search_greedily(bss_ais_attempt* attempt, int most_tries);
