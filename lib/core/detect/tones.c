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

/* Of its signal's power: the noise then makes a sidelobe mirror less well. */
static const double FAINT_SIDELOBE = 1e-3;
/* A skirt goes on past another signal, but not past this many bands that are no sidelobes. */
enum { MOST_MISSES = 3 };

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

static double centroid(const bss_occupancy* occupancy, bss_span bins)
{
    double moment = 0;
    for (int64_t bin = bins.first; bin < bins.end; bin++) {
        moment += (double)bin * occupancy->level[bin];
    }
    return moment / power_in(occupancy, bins);
}

/* Square keying at a rate of w leaves under w / (pi d)^2 of its power in each bin at a distance d,
 * and the same on the other side. */
static bool is_sidelobe(const bss_occupancy* occupancy, const bss_occupied_band* band,
                        const bss_occupied_band* signal, double centre, double power)
{
    const int64_t twice = llround(2 * centre);
    const bss_span mirror = {twice + 1 - band->bins.end, twice + 1 - band->bins.first};
    if (mirror.first < 0 || mirror.end > (int64_t)occupancy->bins) {
        return false;
    }
    const double own = power_in(occupancy, band->bins);
    const double bound =
        signal->width / (M_PI * M_PI) *
        fabs(1 / ((double)band->bins.first - centre) - 1 / ((double)band->bins.end - centre));
    const double leeway = own < FAINT_SIDELOBE * power ? MIRRORED * MIRRORED : MIRRORED;
    return own < bound * power && fabs(log(own / power_in(occupancy, mirror))) < log(leeway);
}

static void mark_skirts(const bss_occupancy* occupancy, bss_occupied_band* bands, size_t count,
                        size_t signal)
{
    const double power = power_in(occupancy, bands[signal].bins);
    const double centre = centroid(occupancy, bands[signal].bins);
    for (ptrdiff_t way = -1; way <= 1 && power > 0; way += 2) {
        int misses = 0;
        for (size_t i = signal + way; i < count && misses < MOST_MISSES; i += way) {
            const bool is_one = is_sidelobe(occupancy, &bands[i], &bands[signal], centre, power);
            misses = is_one ? 0 : misses + 1;
            if (is_one && bands[i].skirt_of == BSS_NO_SKIRT) {
                bands[i].skirt_of = (int64_t)bss_clamp(centre, (double)bands[signal].bins.first,
                                                       (double)bands[signal].bins.end - 1);
            }
        }
    }
}

size_t bss_join_skirts(const bss_occupancy* occupancy, const bss_floor* floor,
                       bss_occupied_band* bands, size_t count)
{
    float powers[BSS_MOST_BANDS];
    for (size_t i = 0; i < count; i++) {
        powers[i] = fmaxf(power_in(occupancy, bands[i].bins), 0);
    }
    for (size_t turn = 0; turn < count; turn++) {
        const size_t strongest = occupancy->kernels->largest(powers, count);
        if (powers[strongest] > 0 && bands[strongest].skirt_of == BSS_NO_SKIRT) {
            mark_skirts(occupancy, bands, count, strongest);
        }
        powers[strongest] = 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t signal = bands[i].skirt_of;
        if (kept > 0 && signal != BSS_NO_SKIRT && signal == bands[kept - 1].skirt_of) {
            bands[kept - 1] =
                bss_occupancy_join(occupancy, floor, bands[kept - 1].bins, bands[i].bins);
            bands[kept - 1].skirt_of = signal;
        } else {
            bands[kept++] = bands[i];
        }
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
            bss_waterfall_prefetch(waterfall, rows.first + (int64_t)row + 2, 0, bands[i]);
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
