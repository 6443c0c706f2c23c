/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/waterfall.h"

#include "base/numbers.h"
#include "detect/clicks.h"
#include "math/gaps.h"

#include <string.h>

enum { DC_MEMORY_ROWS = 1024, ROWS_AHEAD = 2 };
enum { CACHED_CELLS = 1 << 20 };
static const float WEIGHT_SLACK = 0.05F;
static const float PEAK_JUMP = 8; /* of power, from one row to the next */

bss_waterfall bss_waterfall_take(bss_arena* arena, size_t antennas, size_t bins, size_t depth)
{
    bss_waterfall waterfall = {.antennas = antennas,
                               .depth = depth,
                               .kernels = bss_waterfall_kernels_select(),
                               .samples = bss_sample_kernels_select(),
                               .arrays = bss_array_kernels_select()};
    waterfall.gaps = BSS_TAKE(arena, unsigned, depth);
    waterfall.dc_shape = BSS_TAKE(arena, float complex, bins);
    waterfall.cells = bss_arena_take_raw(arena, depth * antennas * bins, sizeof(float complex));
    waterfall.powers = bss_arena_take_raw(arena, depth * bins, sizeof(float));
    waterfall.twiddles = BSS_TAKE(arena, float complex, bins / 2);
    waterfall.halves = BSS_TAKE(arena, float complex, bins);
    waterfall.spectrum = BSS_TAKE(arena, float complex, bss_max(bins, depth));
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

void bss_waterfall_restart(bss_waterfall* waterfall, size_t bins)
{
    waterfall->bins = bins;
    waterfall->hop = bins / 2;
    waterfall->rows = 0;
    waterfall->quietest_at_dc = INFINITY;
    memset(waterfall->peaks, 0, sizeof waterfall->peaks);
    for (size_t c = 0; c < waterfall->antennas; c++) {
        waterfall->dc[c] = (bss_dc){.memory = DC_MEMORY_ROWS};
        waterfall->weights[c] = 1;
    }
    for (size_t n = 0; n < bins; n++) {
        waterfall->spectrum[n] = 1;
    }
    bss_waterfall_transform(waterfall, bins)
        ->kernels->rotate((const float*)waterfall->spectrum, (const float[2]){0, 0}, 1,
                          -BSS_TWO_PI / (double)bins, (float*)waterfall->twiddles, bins / 2);
    bss_stft_analyse(bss_waterfall_transform(waterfall, bins), BSS_COMPLEX,
                     (const float*)waterfall->spectrum, 0, 1, waterfall->dc_shape);
    const float complex middle = waterfall->dc_shape[bins / 2];
    for (size_t bin = 0; bin < bins; bin++) {
        waterfall->dc_shape[bin] /= middle;
    }
}

int64_t bss_waterfall_need(const bss_waterfall* waterfall)
{
    return (waterfall->rows + 1) * (int64_t)waterfall->hop;
}

/* Clicks are looked for only where the peak has jumped. */
static void fold(bss_waterfall* waterfall, size_t antenna, const float complex* samples,
                 float complex* folded)
{
    const float* taper = bss_waterfall_transform(waterfall, waterfall->bins)->weights;
    float* peak = &waterfall->peaks[antenna];
    const float before = *peak;
    *peak = waterfall->kernels->fold(samples, taper, waterfall->twiddles, waterfall->hop, folded);
    if (*peak > PEAK_JUMP * before) {
        memmove(waterfall->spectrum, samples, waterfall->bins * sizeof *samples);
        bss_blank_clicks(waterfall->spectrum, waterfall->bins);
        *peak = waterfall->kernels->fold(waterfall->spectrum, taper, waterfall->twiddles,
                                         waterfall->hop, folded);
    }
}

bool bss_waterfall_has_gap(const bss_waterfall* waterfall, bss_span rows)
{
    const unsigned first = waterfall->gaps[(size_t)rows.first % waterfall->depth];
    bool changes = false;
    for (int64_t row = rows.first; row < rows.end; row++) {
        changes |= waterfall->gaps[(size_t)row % waterfall->depth] != first;
    }
    return changes;
}

/* Two FFTs of half the length stay in the fastest cache, where one of the whole would not. */
void bss_waterfall_add(bss_waterfall* waterfall, const bss_reel* reel)
{
    const size_t bins = waterfall->bins;
    const size_t half = waterfall->hop;
    const bss_fft* fft = bss_waterfall_transform(waterfall, half)->forward;
    const bool is_large = waterfall->depth * waterfall->antennas * bins > CACHED_CELLS;
    float complex* folded = (float complex*)bss_waterfall_transform(waterfall, bins)->segment;
    float* powers =
        memset(bss_waterfall_powers(waterfall, waterfall->rows), 0, bins * sizeof(float));
    unsigned* gaps = &waterfall->gaps[(size_t)waterfall->rows % waterfall->depth];
    *gaps = 0;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        const float complex* samples = bss_reel_read(reel, c, (waterfall->rows - 1) * (int64_t)half,
                                                     bins, waterfall->spectrum);
        const bss_extent all = {0, (ptrdiff_t)bins};
        const bss_extent gap = bss_find_gap((const float*)samples, BSS_COMPLEX, all, all, false);
        *gaps |= (unsigned)(gap.first < gap.end) << c;
        fold(waterfall, c, samples, folded);
        bss_fft_run(fft, folded, waterfall->halves);
        bss_fft_run(fft, folded + half, waterfall->halves + half);
        waterfall->kernels->unfold(waterfall->halves, half, waterfall->weights[c], is_large,
                                   bss_waterfall_row(waterfall, waterfall->rows, c), powers);
    }
    waterfall->rows++;
}

void bss_waterfall_sum_powers(bss_waterfall* waterfall, bss_span rows, bss_span bins)
{
    for (int64_t row = rows.first; row < rows.end; row++) {
        float* powers = bss_waterfall_powers(waterfall, row) + bins.first;
        memset(powers, 0, bss_span_length(bins) * sizeof *powers);
        for (size_t c = 0; c < waterfall->antennas; c++) {
            waterfall->arrays->add_power(powers, bss_waterfall_row(waterfall, row, c) + bins.first,
                                         waterfall->weights[c], bss_span_length(bins));
        }
    }
}

void bss_waterfall_weigh(bss_waterfall* waterfall, const float* gains, bss_span rows)
{
    bool differ = false;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        differ |= fabsf(gains[c] * gains[c] / waterfall->weights[c] - 1) > WEIGHT_SLACK;
    }
    if (differ) {
        for (size_t c = 0; c < waterfall->antennas; c++) {
            waterfall->weights[c] = gains[c] * gains[c];
        }
        bss_waterfall_sum_powers(waterfall, rows, (bss_span){0, (int64_t)waterfall->bins});
    }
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
    return bss_waterfall_tune_slice(waterfall, antenna, band, bss_slice_around(waterfall, band),
                                    rows, gain, room);
}

float complex* bss_waterfall_tune_slice(const bss_waterfall* waterfall, size_t antenna,
                                        bss_span band, bss_span slice, bss_span rows, float gain,
                                        float complex* room)
{
    const size_t size = bss_slice_size(slice);
    const bss_stft* transform = bss_waterfall_transform(waterfall, size);
    memset(waterfall->spectrum, 0, size * sizeof(float complex));
    memset(room, 0, (bss_span_length(rows) + 1) * size / 2 * sizeof(float complex));
    for (int64_t row = rows.first; row < rows.end; row++) {
        bss_waterfall_prefetch(waterfall, row + ROWS_AHEAD, antenna, band);
        memcpy(waterfall->spectrum + (band.first - slice.first),
               bss_waterfall_row(waterfall, row, antenna) + band.first,
               bss_span_length(band) * sizeof(float complex));
        bss_stft_synthesise(transform, waterfall->spectrum, gain,
                            room + (row - rows.first) * size / 2);
    }
    return room + size / 2;
}
