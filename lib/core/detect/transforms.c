/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/transforms.h"

bss_transforms* bss_transforms_take(bss_arena* arena, size_t bins, size_t threads)
{
    bss_transforms* sets = BSS_TAKE(arena, bss_transforms, threads);
    for (size_t i = 0; sets && (size_t)BSS_NARROWEST_SLICE << i <= bins; i++) {
        bss_stft shared = bss_stft_take_invertible(arena, BSS_NARROWEST_SLICE << i);
        if (!arena->failed) {
            bss_stft_centre(&shared);
        }
        for (size_t thread = 0; thread < threads; thread++) {
            sets[thread].at[i] = shared;
            shared.segment = thread + 1 < threads ? BSS_TAKE(arena, float, 2 * shared.bins) : NULL;
        }
    }
    for (size_t thread = 0; sets && thread < threads; thread++) {
        sets[thread].spectrum = BSS_TAKE(arena, float complex, bins);
        sets[thread].halves = BSS_TAKE(arena, float complex, bins);
    }
    return arena->failed ? NULL : sets;
}
