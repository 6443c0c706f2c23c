/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where a channel has no signal: drivers and NaN leave zeros, and a stalled radio holds a value. */
#pragma once

#include "math/signals.h"

/* In frames. A slow signal under coarse quantisation also holds its value for a while. */
enum { BSS_SHORTEST_GAP = 32, BSS_SHORTEST_STUCK = 256 };

typedef struct {
    ptrdiff_t first, end;
} bss_extent;

/* The first run of zeros, or of any one value if `stuck`, that touches the frames `within`. It is
 * followed only a little past those, and only the `readable` ones are read. If there is none, it
 * begins and ends where `within` ends. */
bss_extent bss_find_gap(const float* in, bss_sample_type type, bss_extent readable,
                        bss_extent within, bool stuck);

/* Whether a channel goes flat, or comes back, while the others go on. */
bool bss_channel_drops_out(const bss_signals* x);
