/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tests of a signal's hard decisions, and of its likeness to the others in its set. */
#pragma once

#include "psk/block.h"

/* Whether a signal's symbols look like data of its own, in a block remodulated from them. */
bool bss_psk_is_plausible(const bss_psk_block* block, const bss_psk_model* model, size_t s);

/* Whether symbols go from any point to any other. */
bool bss_psk_is_mixed(const bss_psk_alphabet* alphabet, const float complex* symbols, size_t count);
