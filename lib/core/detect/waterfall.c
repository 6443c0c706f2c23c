/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/waterfall.h"

#include "base/numbers.h"
#include "detect/clicks.h"
#include "math/gaps.h"

#include <string.h>

enum { DC_MEMORY_ROWS = 1024, ROWS_AHEAD = 2 };
enum { CACHED_CELLS = 1 << 20 };
static const float WEIGHT_SLACK = 0.05F;
/* A click's larger part has 50 times the power around it, and noise peaks at under 6 times. */
static const float CLICK_CREST = 8;

bss_waterfall bss_waterfall_take(bss_arena* arena, size_t antennas, size_t bins, size_t depth,
                                 bss_workers* workers)
{
    bss_waterfall waterfall = {.antennas = antennas,
                               .depth = depth,
                               .workers = workers,
                               .kernels = bss_waterfall_kernels_select(),
                               .samples = bss_sample_kernels_select(),
                               .arrays = bss_array_kernels_select()};
    waterfall.gaps = BSS_TAKE(arena, unsigned, depth);
    waterfall.dc_shape = BSS_TAKE(arena, float complex, bins);
    waterfall.cells = bss_arena_take_raw(arena, depth * antennas * bins, sizeof(float complex));
    waterfall.powers = bss_arena_take_raw(arena, depth * bins, sizeof(float));
    waterfall.twiddles = BSS_TAKE(arena, float complex, bins / 2);
    waterfall.transforms = bss_transforms_take(arena, bins, bss_workers_threads(workers));
    return waterfall;
}

void bss_waterfall_restart(bss_waterfall* waterfall, size_t bins)
{
    waterfall->bins = bins;
    waterfall->hop = bins / 2;
    waterfall->rows = 0;
    waterfall->quietest_at_dc = INFINITY;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        waterfall->dc[c] = (bss_dc){.memory = DC_MEMORY_ROWS};
        waterfall->weights[c] = 1;
    }
    const bss_stft* whole = bss_transform(waterfall->transforms, bins);
    float complex* ones = waterfall->transforms->spectrum;
    for (size_t n = 0; n < bins; n++) {
        ones[n] = 1;
    }
    whole->kernels->rotate((const float*)ones, (const float[2]){0, 0}, 1,
                           -BSS_TWO_PI / (double)bins, (float*)waterfall->twiddles, bins / 2);
    bss_stft_analyse(whole, BSS_COMPLEX, (const float*)ones, 0, 1, waterfall->dc_shape);
    const float complex middle = waterfall->dc_shape[bins / 2];
    for (size_t bin = 0; bin < bins; bin++) {
        waterfall->dc_shape[bin] /= middle;
    }
}

/* Into the segment of the whole row's transform. */
static float complex* fold(const bss_waterfall* waterfall, const bss_transforms* transforms,
                           const float complex* samples)
{
    const bss_stft* whole = bss_transform(transforms, waterfall->bins);
    float complex* folded = (float complex*)whole->segment;
    const float crest = waterfall->kernels->fold(samples, whole->weights, waterfall->twiddles,
                                                 waterfall->hop, folded);
    if (crest > CLICK_CREST && bss_blank_clicks(samples, waterfall->bins, transforms->spectrum)) {
        waterfall->kernels->fold(transforms->spectrum, whole->weights, waterfall->twiddles,
                                 waterfall->hop, folded);
    }
    return folded;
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

typedef struct {
    bss_waterfall* waterfall;
    const bss_reel* reel;
} feeding;

/* Two FFTs of half the length stay in the fastest cache, where one of the whole would not. */
static void add_row(void* state, size_t part, size_t thread)
{
    const feeding* feed = state;
    const bss_waterfall* waterfall = feed->waterfall;
    const bss_transforms* transforms = &waterfall->transforms[thread];
    const int64_t row = waterfall->rows + (int64_t)part;
    const size_t bins = waterfall->bins;
    const size_t half = waterfall->hop;
    const bss_fft* fft = bss_transform(transforms, half)->forward;
    const bool is_large = waterfall->depth * waterfall->antennas * bins > CACHED_CELLS;
    float* powers = memset(bss_waterfall_powers(waterfall, row), 0, bins * sizeof(float));
    unsigned gaps = 0;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        const float complex* samples =
            bss_reel_read(feed->reel, c, (row - 1) * (int64_t)half, bins, transforms->spectrum);
        const bss_extent all = {0, (ptrdiff_t)bins};
        const bss_extent gap = bss_find_gap((const float*)samples, BSS_COMPLEX, all, all, false);
        gaps |= (unsigned)(gap.first < gap.end) << c;
        const float complex* folded = fold(waterfall, transforms, samples);
        bss_fft_run(fft, folded, transforms->halves);
        bss_fft_run(fft, folded + half, transforms->halves + half);
        waterfall->kernels->unfold(transforms->halves, half, waterfall->weights[c], is_large,
                                   bss_waterfall_row(waterfall, row, c), powers);
    }
    waterfall->gaps[(size_t)row % waterfall->depth] = gaps;
}

void bss_waterfall_add(bss_waterfall* waterfall, const bss_reel* reel, int64_t end)
{
    const int64_t count = bss_span_length((bss_span){waterfall->rows, end});
    bss_run_parts(waterfall->workers, add_row, &(feeding){waterfall, reel}, (size_t)count);
    waterfall->rows += count;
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

float complex* bss_waterfall_tune(const bss_waterfall* waterfall, const bss_transforms* transforms,
                                  size_t antenna, const bss_tuning* tuning, float gain,
                                  float complex* room)
{
    const bss_span band = tuning->band;
    const bss_span rows = tuning->rows;
    const size_t size = bss_slice_size(tuning->slice);
    memset(transforms->spectrum, 0, size * sizeof(float complex));
    memset(room, 0, (bss_span_length(rows) + 1) * size / 2 * sizeof(float complex));
    for (int64_t row = rows.first; row < rows.end; row++) {
        bss_waterfall_prefetch(waterfall, row + ROWS_AHEAD, antenna, band);
        memcpy(transforms->spectrum + (band.first - tuning->slice.first),
               bss_waterfall_row(waterfall, row, antenna) + band.first,
               bss_span_length(band) * sizeof(float complex));
        bss_stft_synthesise(bss_transform(transforms, size), transforms->spectrum, gain,
                            room + (row - rows.first) * size / 2);
    }
    return room + size / 2;
}
