/* SPDX-License-Identifier: GPL-3.0-or-later */
/* PSK can be fitted to much that is not PSK, or not that PSK. These tests tell. */
#pragma once

#include "psk/block.h"

/* Whether two carriers are the same, or whole halves of a symbol rate apart, as those of the parts
 * of one transmitter's FSK or AM are. */
bool bss_psk_share_an_oscillator(const bss_psk_model* model);

/* These two take a block that has been remodulated from hard decisions. */

/* Whether a signal's symbols look like data of its own. */
bool bss_psk_is_plausible(const bss_psk_block* block, const bss_psk_model* model, size_t s);

/* Whether the set mimics another modulation; `flat` says that its residual is. It uses up the
 * block. */
bool bss_psk_is_impostor(bss_psk_block* block, const bss_psk_model* model, bool flat);
