/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Signals for a fit to start from. */
#pragma once

#include "psk/candidates.h"

bss_psk_signal bss_psk_signal_of(const bss_psk_candidate* candidate, unsigned bits,
                                 const bss_psk_samples* window);

/* From the QPSK of its quadrants. */
void bss_psk_make_qam(bss_psk_signal* signal);

/* 16QAM is the sum of two QPSK signals on one carrier and clock, and may have been found as them.
 * False if the model has no such pair. */
bool bss_psk_merge_into_qam(bss_psk_model* model);
