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
    DEEPEST = -3,    /* a radio 60 ppm off has its neighbour that close */
};

/* A skirt ends at its lowest point before the spectrum rises this far again. Over three groups the
 * spectrum of noise, or of speech on its way down, seldom rises by as much. */
#define VALLEY_DEPTH 8.0F
#define VALLEY_WIDTH 2.5F /* it is cut where it has come within this of that lowest point */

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
static band_edge find_edge(const float* middle, int outwards)
{
    /* The tuner's filter leaves noise, and any burst, with less in the outer zone than the inner.
     */
    float excess = 0;
    for (int g = INNER_ZONE; g < SIDE_GROUPS; g++) {
        excess += g < OUTER_ZONE ? -middle[g * outwards] : middle[g * outwards];
    }
    if (!(excess > 0)) {
        return (band_edge){SIDE_GROUPS, 0};
    }
    float levels[OUTER_ZONE - DEEPEST + 1];
    float lowest = INFINITY;
    int count = 0;
    for (int g = OUTER_ZONE; g >= DEEPEST; g--) {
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
    return (band_edge){OUTER_ZONE - cut, levels[cut] / (3 * GROUP_BINS)};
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

void bss_ais_filter_block(const bss_ais_channel_filter* filter, float complex* const* in,
                          bss_ais_notch* notch, bss_ais_residual* residual)
{
    float power[BINS] = {0};
    measure_spectrum(filter, in, residual->antennas, power);
    bss_ais_notch_watch(notch, power);
    float groups[2 * SIDE_GROUPS] = {0};
    for (int g = 0; g < 2 * SIDE_GROUPS; g++) {
        for (int k = 0; k < GROUP_BINS; k++) {
            groups[g] += power[g * GROUP_BINS + k];
        }
    }
    const band_edge low = find_edge(groups + SIDE_GROUPS - 1, -1);
    const band_edge high = find_edge(groups + SIDE_GROUPS, 1);
    if (low.groups + high.groups < 2 * SIDE_GROUPS) {
        append_narrowed(filter, low, high, residual);
    } else {
        for (int m = 0; m < residual->antennas; m++) {
            memcpy(residual->samples[m] + residual->length, in[m] + BSS_AIS_FILTER_GUARD,
                   BSS_AIS_FILTER_HOP * sizeof(float complex));
        }
    }
    residual->length += BSS_AIS_FILTER_HOP;
}
