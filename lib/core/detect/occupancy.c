/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/occupancy.h"

#include "base/numbers.h"
#include "math/quantile.h"

#include <string.h>
#include <volk/volk.h>

enum {
    FINEST_BINS = 4, /* then 4, 16 and 64 times as many */
    SCALES = 4,
    BLOCK_BINS = 2,

    TOOTH_BINS = 4,
    GUARD_BINS = 1,    /* added on either side of a band, for the taper's main lobe */
    SMOOTH_CELLS = 48, /* in each point of a spectrum in which valleys are sought */
};

static const double CELL_WORTH = 0.6;
/* One test in 10^8 passes by chance, which costs only the tuning of an empty band. */
static const double DEVIATIONS = 5.6;
/* For the floor's own error. */
static const double FLOOR_MARGIN = 1.4;
/* Two channels are apart where the spectrum dips this far below both. */
static const float VALLEY = 1.0F / 20;
/* In widths of the carriers on it. The taper's skirts of two tones make under 2. */
static const int64_t PEDESTAL = 3;
/* Skirts and I/Q images this far below their signal are not worth a look. */
static const float SKIRT = 1e-4F;
static const float IMAGE = 3e-4F;

bss_occupancy bss_occupancy_take(bss_arena* arena, size_t bins)
{
    return (bss_occupancy){.kernels = bss_array_kernels_select(),
                           .bins = bins,
                           .excess = BSS_TAKE(arena, float, BSS_OCCUPANCY_BLOCKS* bins),
                           .tiles = BSS_TAKE(arena, float, BSS_OCCUPANCY_BLOCKS* bins),
                           .tile = BSS_TAKE(arena, float, bins),
                           .block = BSS_TAKE(arena, float, bins),
                           .level = BSS_TAKE(arena, float, bins),
                           .looks = BSS_TAKE(arena, float, bins),
                           .smooth = BSS_TAKE(arena, float, bins),
                           .marked = BSS_TAKE(arena, bool, bins)};
}

static float threshold(double cells)
{
    return (float)(FLOOR_MARGIN * bss_gamma_quantile(fmax(CELL_WORTH * cells, 1), DEVIATIONS));
}

/* The mean power of each bin over some rows and all antennas, as a multiple of the floor. */
static void measure_tile(bss_occupancy* occupancy, const bss_waterfall* waterfall,
                         const bss_floor* floor, bss_span rows)
{
    float* tile = occupancy->tile;
    const size_t bins = occupancy->bins;
    memset(tile, 0, bins * sizeof(float));
    for (int64_t row = rows.first; row < rows.end; row++) {
        volk_32f_x2_add_32f(tile, tile, bss_waterfall_powers(waterfall, row), bins);
    }
    const float cells = (float)(bss_span_length(rows) * waterfall->antennas);
    const float* restrict noise = floor->power;
    for (size_t bin = 0; bin < bins; bin++) {
        tile[bin] /= cells * noise[bin];
    }
}

/* Marks the boxes of each width whose mean stands out. A box that does counts for no more than the
 * next threshold in the wider box, so a strong carrier does not mark its surroundings. */
static void mark_boxes(bss_occupancy* occupancy, const float* power, size_t width, size_t scales,
                       double cells)
{
    float* means = occupancy->smooth;
    memset(occupancy->marked, 0, occupancy->bins);
    for (size_t parts = width; scales-- > 0 && width <= occupancy->bins; width *= parts = 4) {
        const float limit = threshold(cells * width);
        const float neutral = threshold(cells * width * 4);
        for (size_t box = 0; box < occupancy->bins / width; box++) {
            float mean = 0;
            for (size_t part = 0; part < parts; part++) {
                mean += power[box * parts + part];
            }
            mean /= (float)parts;
            if (mean > limit) {
                memset(occupancy->marked + box * width, true, width);
            }
            means[box] = mean > limit ? neutral : mean;
        }
        power = means;
    }
}

void bss_occupancy_mark(bss_occupancy* occupancy, const bss_waterfall* waterfall,
                        const bss_floor* floor, int64_t block, bss_span rows)
{
    const size_t bins = occupancy->bins;
    float* restrict excess = occupancy->excess + block % BSS_OCCUPANCY_BLOCKS * bins;
    float* restrict tiles = occupancy->tiles + block % BSS_OCCUPANCY_BLOCKS * bins;
    float* restrict mean = occupancy->block;
    const float* restrict tile = occupancy->tile;
    const bool* restrict marked = occupancy->marked;
    memset(excess, 0, bins * sizeof(float));
    memset(tiles, 0, bins * sizeof(float));
    memset(mean, 0, bins * sizeof(float));
    const float height = (float)bss_span_length(rows);
    for (int64_t row = rows.first; row < rows.end; row += BSS_TILE_ROWS) {
        const bss_span part = bss_span_overlap(rows, (bss_span){row, row + BSS_TILE_ROWS});
        const float share = (float)bss_span_length(part) / height;
        measure_tile(occupancy, waterfall, floor, part);
        mark_boxes(occupancy, tile, FINEST_BINS, SCALES,
                   (double)(bss_span_length(part) * waterfall->antennas));
        for (size_t bin = 0; bin < bins; bin++) {
            const float on = (float)marked[bin];
            excess[bin] += on * share * (tile[bin] - 1);
            tiles[bin] += on;
            mean[bin] += share * tile[bin];
        }
    }
    /* What is too weak for any one tile. */
    mark_boxes(occupancy, mean, BLOCK_BINS, SCALES - 1, height * (double)waterfall->antennas);
    for (size_t bin = 0; bin < bins; bin++) {
        if (marked[bin] && mean[bin] - 1 > 2 * excess[bin]) {
            excess[bin] = mean[bin] - 1;
            tiles[bin] = height / BSS_TILE_ROWS;
        }
    }
}

bool bss_occupancy_any(const bss_occupancy* occupancy, int64_t block, bss_span bins)
{
    const float* tiles = occupancy->tiles + block % BSS_OCCUPANCY_BLOCKS * occupancy->bins;
    for (int64_t bin = bins.first; bin < bins.end; bin++) {
        if (tiles[bin] > 0) {
            return true;
        }
    }
    return false;
}

static void sum_blocks(bss_occupancy* occupancy, const bss_floor* floor, bss_span blocks)
{
    const size_t bins = occupancy->bins;
    float* restrict level = occupancy->level;
    float* restrict looks = occupancy->looks;
    memset(level, 0, bins * sizeof(float));
    memset(looks, 0, bins * sizeof(float));
    memset(occupancy->smooth, 0, bins * sizeof(float));
    for (int64_t block = blocks.first; block < blocks.end; block++) {
        const size_t from = block % BSS_OCCUPANCY_BLOCKS * bins;
        for (size_t bin = 0; bin < bins; bin++) {
            level[bin] += occupancy->excess[from + bin] * floor->power[bin];
            looks[bin] += occupancy->tiles[from + bin];
        }
    }
}

static bool is_image(const bss_occupancy* occupancy, int64_t bin)
{
    return bin > 0 && occupancy->level[bin] < IMAGE * occupancy->level[occupancy->bins - bin];
}

/* Only at its ends: a carrier's mirror may lie in the middle of another signal, or of its own. */
static bss_span without_images(const bss_occupancy* occupancy, bss_span run)
{
    while (run.first < run.end && is_image(occupancy, run.first)) {
        run.first++;
    }
    while (run.first < run.end && is_image(occupancy, run.end - 1)) {
        run.end--;
    }
    return run;
}

/* A burst of one row has a ragged spectrum, and needs a wider average than a steady signal. */
static void smooth_run(bss_occupancy* occupancy, bss_span run)
{
    for (int64_t bin = run.first; bin < run.end; bin++) {
        const int64_t reach = (int64_t)(SMOOTH_CELLS / 4.0F / fmaxf(occupancy->looks[bin], 1));
        const bss_span near = bss_span_overlap(run, (bss_span){bin - reach, bin + reach + 1});
        float sum = 0;
        for (int64_t other = near.first; other < near.end; other++) {
            sum += occupancy->level[other];
        }
        occupancy->smooth[bin] = fmaxf(sum, 0) / (float)bss_span_length(near);
    }
}

static bss_occupied_band describe(const bss_occupancy* occupancy, const bss_floor* floor,
                                  bss_span bins, float peak)
{
    const float* smooth = occupancy->smooth;
    while (smooth[bins.first] < SKIRT * peak) {
        bins.first++;
    }
    while (smooth[bins.end - 1] < SKIRT * peak) {
        bins.end--;
    }
    /* The width of a flat spectrum with the same mean and mean square of its level in decibels. */
    double sum = 0;
    double squares = 0;
    for (int64_t bin = bins.first; bin < bins.end; bin++) {
        const double level = log1pf(smooth[bin] / fmaxf(floor->power[bin], 10 * SKIRT * peak));
        sum += level;
        squares += level * level;
    }
    return (bss_occupied_band){bins, squares > 0 ? sum * sum / squares : 1, BSS_NO_SKIRT};
}

/* Whether the dip at `bin` lies between two carriers that stand on a wider signal, which is on for
 * about as long as the second of them. */
static bool is_pedestal(const bss_occupancy* occupancy, bss_span run, int64_t bin, int64_t carrier)
{
    const float* smooth = occupancy->smooth;
    int64_t width = 0;
    int64_t peaks = 0;
    for (int64_t way = -1; way <= 1; way += 2) {
        for (int64_t at = bin; bss_span_holds(run, at) && smooth[at] > smooth[bin] / 2; at += way) {
            width++;
            peaks += smooth[at] > 4 * smooth[bin];
        }
    }
    return width > PEDESTAL * peaks && 2 * occupancy->looks[bin] >= occupancy->looks[carrier];
}

/* Whether the dip at `bin` has a narrow tooth on either side, as in the spectrum of a preamble. */
static bool is_in_a_comb(const bss_occupancy* occupancy, bss_span run, int64_t bin)
{
    int teeth = 0;
    for (int64_t way = -1; way <= 1; way += 2) {
        float top = 0;
        bool falls = false;
        for (int64_t at = bin + way; bss_span_holds(run, at) && (at - bin) * way <= TOOTH_BINS;
             at += way) {
            top = fmaxf(top, occupancy->smooth[at]);
            falls |= occupancy->smooth[at] < top / 4;
        }
        teeth += falls;
    }
    return teeth == 2;
}

/* Cuts a run at each valley, going up in frequency. */
static size_t split_run(const bss_occupancy* occupancy, const bss_floor* floor, bss_span run,
                        bss_occupied_band* bands, size_t count)
{
    const float* smooth = occupancy->smooth;
    int64_t lowest = run.first;
    float peak = 0;
    for (int64_t bin = run.first; bin < run.end && count + 1 < BSS_MOST_BANDS; bin++) {
        if (smooth[lowest] < VALLEY * fminf(peak, smooth[bin]) &&
            !is_pedestal(occupancy, run, lowest, bin) && !is_in_a_comb(occupancy, run, lowest)) {
            bands[count++] = describe(occupancy, floor, (bss_span){run.first, lowest}, peak);
            run.first = lowest;
            peak = 0;
        }
        if (smooth[bin] > peak || smooth[bin] < smooth[lowest]) {
            peak = fmaxf(peak, smooth[bin]);
            lowest = bin;
        }
    }
    if (peak > 0 && count < BSS_MOST_BANDS) {
        bands[count++] = describe(occupancy, floor, run, peak);
    }
    return count;
}

size_t bss_occupancy_bands(bss_occupancy* occupancy, const bss_floor* floor, bss_span blocks,
                           bss_span bins, bss_occupied_band bands[BSS_MOST_BANDS])
{
    size_t count = 0;
    sum_blocks(occupancy, floor, blocks);
    for (bss_span run = bins; run.first < bins.end; run.first = run.end + 1) {
        for (run.end = run.first; run.end < bins.end && occupancy->looks[run.end] > 0;) {
            run.end++;
        }
        const bss_span own = without_images(occupancy, run);
        smooth_run(occupancy, own);
        count = split_run(occupancy, floor, own, bands, count);
    }
    for (size_t i = 0; i < count; i++) {
        const bss_span free = {i > 0 ? bands[i - 1].bins.end : bins.first,
                               i + 1 < count ? bands[i + 1].bins.first : bins.end};
        bands[i].bins = bss_span_overlap(free, bss_span_widened(bands[i].bins, GUARD_BINS));
    }
    return count;
}

bss_occupied_band bss_occupancy_join(const bss_occupancy* occupancy, const bss_floor* floor,
                                     bss_span lower, bss_span upper)
{
    const bss_span bins = bss_span_hull(lower, upper);
    float peak = 0;
    for (int64_t bin = bins.first; bin < bins.end; bin++) {
        peak = fmaxf(peak, occupancy->smooth[bin]);
    }
    return (bss_occupied_band){bins, describe(occupancy, floor, bins, peak).width, BSS_NO_SKIRT};
}
