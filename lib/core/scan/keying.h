/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decides who is on in a segment, given who was on before it: the choice of key-ups and key-downs
 * with the least cost, each paying a penalty for its rarity. */
#pragma once

#include "scan/source.h"

/* Nats for a key-down, or for the return of a source that is known: each has some tens of places.
 */
#define BSS_KEY_DOWN 4.0

/* Nats for a stranger's key-up, on a channel that is in use or not. */
double bss_key_up_price(size_t antennas, bool in_use);

/* While the array has dimensions to spare, a stranger must bring one of its own. Two signals that
 * are alike for a while change the covariance too, but only within the dimensions that they have.
 * Spoils `others`. */
bool bss_adds_a_dimension(bss_mixture* others, const bss_member* stranger, size_t antennas);

/* Fills in all of the mixture but its noise, and fits it. `step` is the shortest segment, in
 * frames. */
void bss_choose_keying(const bss_sources* sources, bss_span frames, int64_t step,
                       const bss_observation* seen, bss_mixture* mixture);
