/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/stretch.h"

#include <string.h>

bss_padded_stretch bss_padded_stretch_take(bss_arena* arena, size_t channels, size_t outputs,
                                           size_t most_frames, size_t margin)
{
    bss_padded_stretch stretch = {
        .channels = channels, .outputs = outputs, .most_frames = most_frames, .margin = margin};
    for (size_t c = 0; c < channels + outputs; c++) {
        float complex* memory = bss_arena_take_raw(arena, most_frames + 2 * margin, sizeof *memory);
        *(c < channels ? &stretch.at[c] : &stretch.nulled[c - channels]) =
            memory ? memory + margin : NULL;
    }
    for (size_t i = 0, bins = BSS_SHORTEST_SEGMENT; bins <= margin; i++, bins *= 2) {
        stretch.transforms[i] = bss_stft_take(arena, bins, BSS_TAPER_HANN);
        bss_stft_make_invertible(&stretch.transforms[i], arena);
    }
    return stretch;
}

void bss_padded_stretch_trim(const bss_padded_stretch* stretch, float complex* samples)
{
    memset(samples - stretch->margin, 0, stretch->margin * sizeof(float complex));
    memset(samples + stretch->frames, 0, stretch->margin * sizeof(float complex));
}
