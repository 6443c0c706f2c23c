/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps candidates in order of merit, and weeds out the lines that others account for. */
#pragma once

#include "psk/candidates.h"

void bss_psk_add_candidate(bss_psk_candidates* found, const bss_psk_candidate* candidate);

/* `length` is the window's. */
void bss_psk_weed(bss_psk_candidates* found, size_t length);

/* Whether there are far more strong lines than there can be signals. */
bool bss_psk_is_forest(const bss_psk_candidates* found);
