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
/* A passband with signals in it is known by its shelf: this share of it lies at one level, to
 * within this factor. */
static const double SHELF_SHOWING = 0.25;
static const float SHELF_FLATNESS = 1.8F;

typedef struct {
    double power, kurtosis, looks; /* power is summed over the bins */
} waveform;

static waveform weakest_direction(const bss_floor* floor, const bss_waterfall* waterfall,
                                  bss_span bins, bss_span rows, const bss_signals* room)
{
    const size_t size = bss_slice_size(bss_slice_around(waterfall, bins));
    const double unit = bss_floor_in(floor, bins) / (double)size;
    bss_signals tuned = *room;
    tuned.frames = (bss_span_length(rows) - 1) * size / 2;
    for (size_t c = 0; c < tuned.count; c++) {
        tuned.at[c] =
            (float*)bss_waterfall_tune(waterfall, c, bins, rows, floor->gain[c] / (float)sqrt(unit),
                                       (float complex*)room->at[c]);
    }
    bss_matrix vectors;
    double values[BSS_MAX_CHANNELS];
    bss_signals_correlate(floor->kernels, &tuned, &tuned, &vectors);
    bss_matrix_eigen(&vectors, values, &vectors);
    const size_t dead = floor->dead == UINT_MAX ? 0 : (size_t)__builtin_popcount(floor->dead);
    const size_t last = tuned.count - 1 - dead;
    double fourth = 0;
    for (size_t n = 0; n < tuned.frames; n++) {
        double complex output = 0;
        for (size_t c = 0; c < tuned.count; c++) {
            output += conj(BSS_AT(&vectors, c, last)) * ((const float complex*)tuned.at[c])[n];
        }
        fourth += bss_power(output) * bss_power(output);
    }
    return (waveform){values[last] * unit * (double)size,
                      fourth / (double)tuned.frames / (values[last] * values[last]) - 2,
                      (double)(bss_span_length(rows) * bss_span_length(bins)) / 2};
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
    const waveform weakest = weakest_direction(floor, waterfall, bins, rows, room);
    /* A signal on a shelf of noise can lower the kurtosis by at most the square of its own share.
     */
    const double above =
        shelf_shows(floor, groups) ? fmax(1 - bss_floor_in(floor, bins) / weakest.power, 0) : 0;
    if (!(weakest.kurtosis + above * above <
          fmin(STEADY_KURTOSIS, -DEVIATIONS * 2 / sqrt(weakest.looks)))) {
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
