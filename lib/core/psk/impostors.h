/* SPDX-License-Identifier: GPL-3.0-or-later */
/* PSK can be fitted to much that is not PSK, or not that PSK. These tests tell. */
#pragma once

#include "psk/block.h"

/* Whether two carriers are the same, or whole halves of a symbol rate apart, as those of the parts
 * of one transmitter's FSK or AM are. */
bool bss_psk_share_an_oscillator(const bss_psk_model* model);

/* Whether the set mimics another modulation; `flat` says that its residual is. It takes a block
 * that has been remodulated from hard decisions, and uses it up. */
bool bss_psk_is_impostor(bss_psk_block* block, const bss_psk_model* model, const bss_psk_tone* dc,
                         bool flat);
