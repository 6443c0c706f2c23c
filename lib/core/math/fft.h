/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Single-precision complex FFTs. */
#pragma once

#include "base/arena.h"

#include <complex.h>

typedef struct bss_fft bss_fft;
typedef enum { BSS_FFT_FORWARD = -1, BSS_FFT_INVERSE = 1 } bss_fft_direction;

/* The plan lives at least as long as the arena. It is made without timing, so results repeat
 * exactly. */
bss_fft* bss_fft_plan(bss_arena* arena, size_t length, bss_fft_direction direction);

/* Unscaled. `in` is left as it was, and must differ from `out`; both start on 64 bytes. */
void bss_fft_run(const bss_fft* fft, const float _Complex* in, float _Complex* out);
