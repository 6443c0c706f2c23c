/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The tuner's inverse: interpolates one signal by any ratio from 1 up, and shifts it back to its
 * centre. With the same bss_tuning, what lay within `pass` returns in its place and phase. */
#pragma once

#include "base/arena.h"
#include "dsp/tuning.h"

typedef struct bss_upconverter bss_upconverter;

bss_upconverter* bss_upconverter_take(bss_arena* arena);

/* Begins a stream at time 0. Allocates nothing. */
void bss_upconverter_start(bss_upconverter* upconverter, const bss_tuning* tuning);

/* How many more narrowband samples the next `frames` wideband ones need. */
size_t bss_upconverter_needs(const bss_upconverter* upconverter, size_t frames);

/* Writes exactly `frames` samples. Reads as many as that needs, with zeros in place of any beyond
 * `available`, as at the end of a stream. Returns how many it read. */
size_t bss_upconverter_run(bss_upconverter* upconverter, const float _Complex* in, size_t available,
                           float _Complex* out, size_t frames);
