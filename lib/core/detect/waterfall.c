/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/waterfall.h"

#include "base/numbers.h"

#include <string.h>

bss_waterfall bss_waterfall_take(bss_arena* arena, size_t antennas, size_t bins, size_t depth)
{
    bss_waterfall waterfall = {.antennas = antennas, .bins = bins, .hop = bins / 2, .depth = depth};
    waterfall.cells = bss_arena_take_raw(arena, depth * antennas * bins, sizeof(float complex));
    waterfall.spectrum = BSS_TAKE(arena, float complex, bins);
    for (size_t i = 0; (size_t)BSS_NARROWEST_SLICE << i <= bins; i++) {
        waterfall.transforms[i] = bss_stft_take_invertible(arena, BSS_NARROWEST_SLICE << i);
        if (!arena->failed) {
            bss_stft_centre(&waterfall.transforms[i]);
        }
    }
    return waterfall;
}

const bss_stft* bss_waterfall_transform(const bss_waterfall* waterfall, size_t size)
{
    return &waterfall->transforms[__builtin_ctzl(size / BSS_NARROWEST_SLICE)];
}

void bss_waterfall_add(bss_waterfall* waterfall, const float* const* in)
{
    const bss_stft* transform = bss_waterfall_transform(waterfall, waterfall->bins);
    for (size_t c = 0; c < waterfall->antennas; c++) {
        bss_stft_analyse(transform, BSS_COMPLEX, in[c], waterfall->hop, 1,
                         bss_waterfall_row(waterfall, waterfall->rows, c));
    }
    waterfall->rows++;
}

bss_span bss_slice_around(const bss_waterfall* waterfall, bss_span band)
{
    const int64_t centre = (band.first + band.end + 2) / 4 * 2;
    const size_t reach = bss_max(centre - band.first, band.end - centre);
    const size_t size = bss_max(bss_next_power_of_two(2 * reach), BSS_NARROWEST_SLICE);
    if (size >= waterfall->bins) {
        return (bss_span){0, (int64_t)waterfall->bins};
    }
    return bss_span_widened((bss_span){centre, centre}, (int64_t)size / 2);
}

float complex* bss_waterfall_tune(const bss_waterfall* waterfall, size_t antenna, bss_span band,
                                  bss_span rows, float gain, float complex* room)
{
    const bss_span slice = bss_slice_around(waterfall, band);
    const size_t size = bss_slice_size(slice);
    const bss_stft* transform = bss_waterfall_transform(waterfall, size);
    memset(waterfall->spectrum, 0, size * sizeof(float complex));
    memset(room, 0, (bss_span_length(rows) + 1) * size / 2 * sizeof(float complex));
    for (int64_t row = rows.first; row < rows.end; row++) {
        memcpy(waterfall->spectrum + (band.first - slice.first),
               bss_waterfall_row(waterfall, row, antenna) + band.first,
               bss_span_length(band) * sizeof(float complex));
        bss_stft_synthesise(transform, waterfall->spectrum, gain,
                            room + (row - rows.first) * size / 2);
    }
    return room + size / 2;
}
