/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds two 8PSK signals of like power in one beam.
 *
 * Under such a neighbour the eighth harmonic of a symbol's phase keeps its sign only within a
 * narrow range of magnitudes, so that x^8 has no line, limited or not. Each ring of the complex
 * plane has one, and their powers add. */
#pragma once

#include "psk/candidates.h"

/* After bss_psk_find_candidates on the same window. Returns how many, the likeliest first. */
size_t bss_psk_find_8psk_pairs(bss_psk_candidate_finder* finder, const bss_psk_samples* window,
                               const bss_psk_rates* rates,
                               bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2]);
