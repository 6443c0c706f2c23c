/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/tones.h"

#include "base/numbers.h"

enum {
    WIDEST_SHIFT = 5, /* between the tones, in their own widths */
    LEAST_TONE_ROWS = 16,
    MOST_TONE_ROWS = 128,
};

/* The variance of a sum of two powers over that of their difference: 1 if they are independent. */
static const double STEADY_SUM = 0.15;
/* The most by which the tones' powers differ. */
static const float BALANCE = 5;

/* The most by which two sidebands differ, in power or in width; and their least width, in that of
 * the gap that the carrier lies in. */
static const double MIRRORED = 1.5;
static const double SIDEBAND_WIDTH = 2;

static float power_in(const bss_occupancy* occupancy, bss_span bins)
{
    return bss_sum(occupancy->level + bins.first, bss_span_length(bins));
}

static bool are_sidebands(const bss_occupancy* occupancy, const bss_occupied_band bands[3])
{
    const double lower = power_in(occupancy, bands[0].bins);
    const double upper = power_in(occupancy, bands[2].bins);
    const double gap = (double)(bands[2].bins.first - bands[0].bins.end);
    return fabs(log(lower / upper)) < log(MIRRORED) &&
           fabs(log(bands[0].width / bands[2].width)) < log(MIRRORED) &&
           bands[0].width > SIDEBAND_WIDTH * gap &&
           power_in(occupancy, bands[1].bins) > lower + upper;
}

size_t bss_join_sidebands(const bss_occupancy* occupancy, const bss_floor* floor,
                          bss_occupied_band* bands, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const bool joins = i + 2 < count && are_sidebands(occupancy, bands + i);
        bands[kept++] = joins
                            ? bss_occupancy_join(occupancy, floor, bands[i].bins, bands[i + 2].bins)
                            : bands[i];
        i += joins ? 2 : 0;
    }
    return kept;
}

static bool alternate(const bss_waterfall* waterfall, bss_span lower, bss_span upper, bss_span rows)
{
    const bss_span bands[2] = {lower, upper};
    const size_t widest = bss_max(bss_span_length(lower), bss_span_length(upper));
    if (upper.first - lower.end > (int64_t)(WIDEST_SHIFT * widest)) {
        return false;
    }
    const size_t count = bss_min(bss_span_length(rows), MOST_TONE_ROWS);
    float powers[MOST_TONE_ROWS][2];
    float loudest = 0;
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < 2; i++) {
            const float complex* cells =
                bss_waterfall_row(waterfall, rows.first + (int64_t)row, 0) + bands[i].first;
            powers[row][i] = crealf(bss_inner_product(cells, cells, bss_span_length(bands[i])));
        }
        loudest = fmaxf(loudest, powers[row][0] + powers[row][1]);
    }
    /* From row to row while it is on, so that one transmitter taking over from another is no FSK.
     */
    size_t on = 0;
    double sum_changes = 0;
    double difference_changes = 0;
    for (size_t row = 2; row < count; row++) {
        const float* now = powers[row];
        const float* before = powers[row - 2];
        if (fminf(now[0] + now[1], before[0] + before[1]) > loudest / 2 &&
            fminf(now[0] + before[0], now[1] + before[1]) > loudest / 20) {
            on++;
            sum_changes += pow(now[0] - before[0] + now[1] - before[1], 2);
            difference_changes += pow(now[0] - before[0] - now[1] + before[1], 2);
        }
    }
    return on >= LEAST_TONE_ROWS && sum_changes < STEADY_SUM * difference_changes;
}

size_t bss_join_tones(const bss_occupancy* occupancy, const bss_waterfall* waterfall,
                      const bss_floor* floor, bss_span rows, bss_occupied_band* bands, size_t count)
{
    float powers[BSS_MOST_BANDS];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bss_occupied_band band = bands[i];
        float power = power_in(occupancy, band.bins);
        for (size_t lower = kept; lower-- > 0 && powers[lower] < BALANCE * power;) {
            if (power < BALANCE * powers[lower] &&
                alternate(waterfall, bands[lower].bins, band.bins, rows)) {
                band = bss_occupancy_join(occupancy, floor, bands[lower].bins, band.bins);
                power += powers[lower];
                kept = lower;
                break;
            }
        }
        powers[kept] = power;
        bands[kept++] = band;
    }
    return kept;
}
