/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the set of signals that best describes a window of steady power, with nothing given. */
#pragma once

#include "psk/candidates.h"
#include "psk/hypothesis.h"

/* How far a search got, each further than the one before. */
typedef enum {
    BSS_PSK_NO_BAND,
    BSS_PSK_NO_RATE,
    BSS_PSK_NO_CARRIER,
    BSS_PSK_NO_FIT,
    BSS_PSK_OTHER_KIND, /* so plainly that a longer window would show nothing more */
    BSS_PSK_FOUND,
} bss_psk_progress;

typedef struct bss_psk_acquirer bss_psk_acquirer;

bss_psk_acquirer* bss_psk_acquirer_take(bss_arena* arena, bss_psk_block* block, size_t antennas);

/* `known` holds the signals that are being followed already, as they are at the window's middle.
 * `best` is anchored there, and has no signal unless the answer is BSS_PSK_FOUND. */
bss_psk_progress bss_psk_acquire(bss_psk_acquirer* acquirer, const bss_psk_samples* window,
                                 const bss_psk_priors* priors, const bss_psk_model* known,
                                 bss_psk_hypothesis* best);
