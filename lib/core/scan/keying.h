/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decides who is on in a segment, given who was on before it: the choice of key-ups and key-downs
 * with the least cost, each paying a penalty for its rarity. */
#pragma once

#include "scan/source.h"

/* Fills in all of the mixture but its noise, and fits it. `step` is the shortest segment, in
 * frames. Returns whether anyone keyed up or down. */
bool bss_choose_keying(const bss_sources* sources, bss_span frames, int64_t step,
                       const bss_observation* seen, bss_mixture* mixture);
