/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/channel_filter.h"

#include "base/numbers.h"

#include <string.h>
#include <sys/param.h>

/* The spectrum is judged in groups of 600 Hz, counted from the channel's middle to one edge. */
enum {
    BINS = BSS_AIS_SPECTRUM_BINS,
    GROUP_BINS = 8,
    SIDE_GROUPS = BINS / 2 / GROUP_BINS,
    OUTER_ZONE = 25, /* from 15 kHz, which no carrier reaches */
    INNER_ZONE = 19, /* the 3.6 kHz before that */
    SHOULDER = 10,   /* from 6 kHz, the 3.6 kHz between a burst and the inner zone */
    DEEPEST = -3,    /* a radio 60 ppm off has its neighbour that close */
};

/* What lies in the inner zone, as a channel 12.5 kHz away does, could be a burst far off tune. It
 * is a neighbour once it has stayed for longer than two slots. All in blocks. */
enum { STAYING = 10, LONGEST_STAY = 40, TRUSTED_FOR = 1500 };
#define OVER_SHOULDER 3.0F /* noise has 1.4, and a burst 11 kHz off 2 */
#define FAR_OFF_TUNE (7e3F * BSS_AIS_RADIANS_PER_HERTZ)

/* While a channel is clear, its spectrum is looked at only now and then, or when its power rises.
 */
enum { MOST_SKIPPED = 3 };
#define LOUDER 1.2F

/* A skirt ends at its lowest point before the spectrum rises this far again. Over three groups the
 * spectrum of noise, or of speech on its way down, seldom rises by as much. */
#define VALLEY_DEPTH 8.0F
#define VALLEY_WIDTH 2.5F /* it is cut where it has come within this of that lowest point */

bss_ais_neighbours bss_ais_neighbours_start(void)
{
    return (bss_ais_neighbours){.occupied = {STAYING - 1, STAYING - 1}};
}

void bss_ais_neighbours_hear(bss_ais_neighbours* neighbours, float carrier)
{
    if (fabsf(carrier) > FAR_OFF_TUNE) {
        neighbours->occupied[carrier > 0] = -TRUSTED_FOR;
    }
}

bss_ais_channel_filter bss_ais_channel_filter_take(bss_arena* arena, int antennas)
{
    bss_ais_channel_filter filter = {.bank = bss_filter_bank_take(arena, BINS),
                                     .scratch = BSS_TAKE(arena, float complex, BINS)};
    for (int m = 0; m < antennas; m++) {
        filter.spectra[m] = BSS_TAKE(arena, float complex, BINS);
    }
    return filter;
}

/* Lowest frequency first, and summed over the antennas. */
static void measure_spectrum(const bss_ais_channel_filter* filter, float complex* const* in,
                             int antennas, float* power)
{
    const bss_filter_bank* bank = &filter->bank;
    for (int m = 0; m < antennas; m++) {
        bss_bank_analyse(bank, BSS_COMPLEX, (const float*)in[m], filter->spectra[m]);
        bss_bank_hann(bank, filter->spectra[m], filter->scratch);
        bank->kernels->add_power(power, filter->scratch + BINS / 2, 1, BINS / 2);
        bank->kernels->add_power(power + BINS / 2, filter->scratch, 1, BINS / 2);
    }
}

typedef struct {
    int groups;  /* that are kept on this side of the middle */
    float level; /* of a bin at the cut */
} band_edge;

/* `middle` is the first group on one side, and `outwards` is 1 or -1. */
static float zone_power(const float* middle, int outwards, int from, int to)
{
    float power = 0;
    for (int g = from; g < to; g++) {
        power += middle[g * outwards];
    }
    return power;
}

/* The group from which a neighbour's skirt falls inwards, or 0 if there is no neighbour. */
static int find_neighbour(const float* middle, int outwards, int* occupied)
{
    const float shoulder =
        zone_power(middle, outwards, SHOULDER, SHOULDER + OUTER_ZONE - INNER_ZONE);
    const float inner = zone_power(middle, outwards, INNER_ZONE, OUTER_ZONE);
    const float outer = zone_power(middle, outwards, OUTER_ZONE, SIDE_GROUPS);
    const bool rises = inner + outer > OVER_SHOULDER * shoulder || *occupied < 0;
    *occupied = rises ? MIN(*occupied + 1, LONGEST_STAY) : *occupied > STAYING ? *occupied - 1 : 0;
    if (*occupied >= STAYING) {
        int peak = OUTER_ZONE;
        for (int g = INNER_ZONE; g < OUTER_ZONE; g++) {
            peak = middle[g * outwards] > middle[peak * outwards] ? g : peak;
        }
        return peak;
    }
    /* The tuner's filter leaves noise, and any burst, with less in the outer zone than the inner.
     */
    return outer > inner ? OUTER_ZONE : 0;
}

static band_edge find_edge(const float* middle, int outwards, int* occupied)
{
    const int peak = find_neighbour(middle, outwards, occupied);
    if (peak == 0) {
        return (band_edge){SIDE_GROUPS, 0};
    }
    float levels[OUTER_ZONE - DEEPEST + 1] = {0};
    float lowest = INFINITY;
    int count = 0;
    for (int g = peak; g >= DEEPEST; g--) {
        const float* group = middle + g * outwards;
        const float level = levels[count++] = group[-1] + group[0] + group[1];
        if (level > VALLEY_DEPTH * lowest) {
            break;
        }
        lowest = fminf(lowest, level);
    }
    int cut = 0;
    while (cut + 1 < count && levels[cut] > VALLEY_WIDTH * lowest) {
        cut++;
    }
    return (band_edge){peak - cut, levels[cut] / (3 * GROUP_BINS)};
}

/* The detector's thresholds take the noise to fill the channel, so what is cut out with a
 * neighbour goes on counting, as an error of the model. */
static void append_narrowed(const bss_ais_channel_filter* filter, band_edge low, band_edge high,
                            bss_ais_residual* residual)
{
    const bss_bank_band band = {-low.groups * GROUP_BINS, high.groups * GROUP_BINS, 0, BINS};
    for (int m = 0; m < residual->antennas; m++) {
        memset(filter->scratch, 0, BINS * sizeof *filter->scratch);
        if (band.first < band.end) {
            bss_bank_add_band(&filter->bank, &band, 1, filter->spectra[m], filter->scratch);
        }
        bss_bank_synthesise(&filter->bank, filter->scratch,
                            residual->samples[m] + residual->length);
    }
    const float level = low.level > 0 && high.level > 0 ? fminf(low.level, high.level)
                                                        : fmaxf(low.level, high.level);
    const int lost = 2 * OUTER_ZONE - MIN(low.groups, OUTER_ZONE) - MIN(high.groups, OUTER_ZONE);
    for (int n = 0; n < BSS_AIS_FILTER_HOP; n++) {
        residual->model_error[residual->length + n] =
            level * (float)lost / (float)(2 * SIDE_GROUPS * residual->antennas);
    }
}

static void append_whole(float complex* const* in, bss_ais_residual* residual)
{
    for (int m = 0; m < residual->antennas; m++) {
        memcpy(residual->samples[m] + residual->length, in[m] + BSS_AIS_FILTER_GUARD,
               BSS_AIS_FILTER_HOP * sizeof(float complex));
    }
}

/* Returns whether the channel was narrowed. */
static bool look_and_append(const bss_ais_channel_filter* filter, float complex* const* in,
                            bss_ais_neighbours* neighbours, bss_ais_notch* notch,
                            bss_ais_residual* residual)
{
    float power[BINS] = {0};
    measure_spectrum(filter, in, residual->antennas, power);
    bss_ais_notch_watch(notch, power, neighbours->skipped + 1);
    float groups[2 * SIDE_GROUPS] = {0};
    for (int g = 0; g < 2 * SIDE_GROUPS; g++) {
        for (int k = 0; k < GROUP_BINS; k++) {
            groups[g] += power[g * GROUP_BINS + k];
        }
    }
    const band_edge low = find_edge(groups + SIDE_GROUPS - 1, -1, &neighbours->occupied[0]);
    const band_edge high = find_edge(groups + SIDE_GROUPS, 1, &neighbours->occupied[1]);
    const bool narrowed = low.groups + high.groups < 2 * SIDE_GROUPS;
    if (narrowed) {
        append_narrowed(filter, low, high, residual);
    } else {
        append_whole(in, residual);
    }
    return narrowed;
}

void bss_ais_filter_block(const bss_ais_channel_filter* filter, float complex* const* in,
                          bss_ais_neighbours* neighbours, bss_ais_notch* notch,
                          bss_ais_residual* residual)
{
    float energy = 0;
    for (int m = 0; m < residual->antennas; m++) {
        energy += crealf(bss_inner_product(in[m], in[m], BINS));
    }
    if (neighbours->skipped < MOST_SKIPPED && energy < LOUDER * neighbours->energy) {
        neighbours->skipped++;
        append_whole(in, residual);
    } else {
        const bool watchful = look_and_append(filter, in, neighbours, notch, residual) ||
                              notch->count > 0 || neighbours->occupied[0] > 0 ||
                              neighbours->occupied[1] > 0;
        neighbours->energy = watchful ? 0 : energy;
        neighbours->skipped = 0;
    }
    residual->length += BSS_AIS_FILTER_HOP;
}
