/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/plateaus.h"

#include "base/numbers.h"
#include "detect/changes.h"

#include <limits.h>

/* Shares of the band, each tried in turn. What is wider than the last is taken for noise. */
static const double WIDTHS[] = {0.18, 0.36, 0.72};
/* A plateau's least height over its surroundings, as a ratio of powers. */
static const float HEIGHT = 2;
/* Excess kurtosis: -1 for a constant envelope, -0.5 for shaped QAM, 0 for noise. Over n independent
 * samples of noise it scatters by 2 / sqrt(n). */
static const double STEADY_KURTOSIS = -0.2;
static const double DEVIATIONS = 5;
/* Under narrow signals with this share of the power, a plateau's own waveform does not show. */
static const double DOMINANT = 0.8;
/* A passband with signals in it is known by its shelf: this share of it lies at one level, to
 * within this factor. */
static const double SHELF_SHOWING = 0.25;
static const float SHELF_FLATNESS = 1.8F;

bss_waveform bss_direction_waveform(const bss_sample_kernels* kernels, const bss_signals* signals,
                                    size_t rank, double worth)
{
    bss_matrix vectors;
    double values[BSS_MAX_CHANNELS];
    bss_signals_correlate(kernels, signals, signals, &vectors);
    bss_matrix_eigen(&vectors, values, &vectors);
    double fourth = 0;
    for (size_t n = 0; n < signals->frames; n++) {
        double complex output = 0;
        for (size_t c = 0; c < signals->count; c++) {
            output += conj(BSS_AT(&vectors, c, rank)) * ((const float complex*)signals->at[c])[n];
        }
        fourth += bss_power(output) * bss_power(output);
    }
    const double frames = (double)signals->frames;
    return (bss_waveform){values[rank], fourth / frames / (values[rank] * values[rank]) - 2,
                          frames * worth};
}

bool bss_is_steadier_than_noise(bss_waveform waveform)
{
    return waveform.kurtosis < fmin(STEADY_KURTOSIS, -DEVIATIONS * 2 / sqrt(waveform.looks));
}

/* Its power is summed over the bins. */
static bss_waveform weakest_direction(const bss_floor* floor, const bss_waterfall* waterfall,
                                      bss_span bins, bss_span rows, const bss_signals* room)
{
    const bss_tuning tuning = {bins, bss_slice_around(waterfall, bins), rows};
    const size_t size = bss_slice_size(tuning.slice);
    const double unit = bss_floor_in(floor, bins) / (double)size;
    bss_signals tuned = *room;
    tuned.frames = (bss_span_length(rows) - 1) * size / 2;
    for (size_t c = 0; c < tuned.count; c++) {
        tuned.at[c] = (float*)bss_waterfall_tune(waterfall, waterfall->transforms, c, &tuning,
                                                 floor->gain[c] / (float)sqrt(unit),
                                                 (float complex*)room->at[c]);
    }
    const size_t dead = floor->dead == UINT_MAX ? 0 : (size_t)__builtin_popcount(floor->dead);
    bss_waveform weakest = bss_direction_waveform(floor->kernels, &tuned, tuned.count - 1 - dead,
                                                  (double)bss_span_length(bins) / (double)size);
    weakest.power *= unit * (double)size;
    return weakest;
}

static bool shelf_shows(const bss_floor* floor, bss_span groups)
{
    float top = 0;
    for (int64_t g = groups.first; g < groups.end; g++) {
        top = fmaxf(top, floor->level[g]);
    }
    double showing = 0;
    double all = 0;
    for (int64_t g = groups.first; g < groups.end; g++) {
        all += floor->least[g] > top / 10;
        showing += floor->least[g] > top / SHELF_FLATNESS && floor->least[g] < top * SHELF_FLATNESS;
    }
    return showing > SHELF_SHOWING * all;
}

static void examine(bss_floor* floor, const bss_waterfall* waterfall, bss_span groups,
                    bss_span rows, float* surroundings, const bss_signals* room)
{
    const int64_t width = (int64_t)floor->width;
    const bss_span bins = {groups.first * width, groups.end * width};
    bss_waveform weakest = weakest_direction(floor, waterfall, bins, rows, room);
    /* A signal on a shelf of noise can lower the kurtosis by at most the square of its own share.
     */
    const double above = fmax(1 - bss_floor_in(floor, bins) / weakest.power, 0);
    weakest.kurtosis += above > DOMINANT || shelf_shows(floor, groups) ? above * above : 0;
    if (!bss_is_steadier_than_noise(weakest)) {
        return;
    }
    /* If it fills a passband, its surroundings say nothing of the noise under it. */
    const float unknown = (float)(BSS_MODEL_ERROR * weakest.power / (double)bss_span_length(bins));
    for (int64_t g = groups.first; g < groups.end; g++) {
        surroundings[g] = fmaxf(surroundings[g], unknown);
    }
    bss_floor_lower(floor, groups, surroundings);
}

void bss_examine_plateaus(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows,
                          const bss_signals* room)
{
    const int64_t count = (int64_t)floor->groups;
    for (size_t i = 0; i < BSS_COUNT(WIDTHS) && bss_span_length(rows) > 1; i++) {
        float surroundings[BSS_MOST_FLOOR_GROUPS];
        bss_floor_open(floor, floor->level, WIDTHS[i], surroundings);
        for (bss_span run = {0, 0}; run.first < count; run.first = run.end + 1) {
            for (run.end = run.first; run.end < count && isfinite(floor->level[run.end]) &&
                                      floor->level[run.end] > HEIGHT * surroundings[run.end];) {
                run.end++;
            }
            if (run.end > run.first) {
                examine(floor, waterfall, run, rows, surroundings, room);
            }
        }
    }
}
