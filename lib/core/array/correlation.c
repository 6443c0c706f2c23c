/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/correlation.h"

#include "base/numbers.h"
#include "math/quantile.h"

#include <float.h>
#include <stdlib.h>
#include <volk/volk.h>

enum { TURN_LAG = 3, LEAST_OVERLAP = 2048, PEAK_REACH = 128 };

/* Products of samples hold lines at the symbol rate, which lift chance peaks. */
static const double symbol_lines = 1.5;

/* Tuned samples of one channel, from a block's start on. */
typedef struct {
    ptrdiff_t first;
    size_t count;
    const float* values;
} run;

void bss_limit_loudest(float complex* values, size_t count)
{
    enum { PICKS = 127 };
    static const float most_power = 10; /* of the median: a Gaussian passes it once in 1000 */
    float picks[PICKS];
    size_t picked = 0;
    for (size_t i = 0; i < PICKS && count > 0; i++) {
        picks[picked] = (float)bss_power(values[count * i / PICKS]);
        picked += picks[picked] > 0;
    }
    const float median = fmaxf(bss_quantile(picks, picked, 0.5), FLT_MIN);
    float* parts = (float*)values;
    for (size_t i = 0; i < 2 * count; i += 2) {
        const float power = (parts[i] * parts[i] + parts[i + 1] * parts[i + 1]) / most_power;
        const float gain = 1 / sqrtf(power > median ? power : median);
        parts[i] *= gain;
        parts[i + 1] *= gain;
    }
}

/* Those of the samples asked for that the window has, less any zeros at their ends, at about unit
 * power. They last until the next call. */
static run read_run(const bss_searcher* self, bss_lag_side from, ptrdiff_t first, size_t count)
{
    const bss_window* window = from.search->stretch.window;
    const ptrdiff_t step = (ptrdiff_t)from.search->band.decimation;
    const bss_extent has =
        bss_readable_extent(&self->viewer->aligner, from.alignment, window, from.channel);
    const double last = (double)first + (double)count;
    first = (ptrdiff_t)bss_clamp(ceil((double)(has.first - from.origin) / (double)step),
                                 (double)first, last);
    const ptrdiff_t end = (ptrdiff_t)bss_clamp(
        floor((double)(has.end - from.origin) / (double)step), (double)first, last);
    count = bss_min((size_t)(end - first), self->viewer->most_samples);
    const bss_signals view = bss_view(
        self->viewer, from.alignment, &(bss_channel_list){1, {from.channel}}, from.search->band,
        (bss_stretch){window, from.origin + first * step, count * (size_t)step});
    float complex* values = (float complex*)self->work.at[0];
    self->lines.kernels->to_complex(view.type, values, view.at[0], 1, view.frames);
    run found = {first, view.frames, NULL};
    for (; found.count > 0 && values[0] == 0; values++, found.first++) {
        found.count--;
    }
    while (found.count > 0 && values[found.count - 1] == 0) {
        found.count--;
    }
    found.count = found.count < BSS_FEWEST_CORRELATED ? 0 : found.count;
    bss_limit_loudest(values, found.count);
    found.values = (const float*)values;
    return found;
}

static run feature_of(const bss_searcher* self, run samples, bss_lag_feature kind)
{
    const float complex* x = (const float complex*)samples.values;
    float complex* product = (float complex*)self->work.at[1];
    if (kind == BSS_BY_SAMPLES || samples.count == 0) {
        return samples;
    }
    samples.count -= kind == BSS_BY_TURN ? TURN_LAG : 0;
    if (kind == BSS_BY_SQUARE) {
        volk_32fc_x2_multiply_32fc(product, x, x, samples.count);
    } else {
        volk_32fc_x2_multiply_conjugate_32fc(product, x, x + (kind == BSS_BY_TURN ? TURN_LAG : 0),
                                             samples.count);
    }
    return (run){samples.first, samples.count, (const float*)product};
}

/* The mean that chance gives near a lag, which bursts and the stream's ends can raise. */
static double chance_near(const float* strengths, ptrdiff_t reach, ptrdiff_t lag, ptrdiff_t stride)
{
    enum { PICKS = 65 };
    float picks[PICKS];
    for (ptrdiff_t i = 0; i < PICKS; i++) {
        const ptrdiff_t step = (i - PICKS / 2) * (ptrdiff_t)bss_min(stride, reach / PICKS);
        picks[i] = strengths[labs(lag + step) <= reach ? lag + step : lag - step];
    }
    return bss_quantile(picks, PICKS, 0.5) / M_LN2;
}

/* The highest of the strengths from `first` to `last`. Signals on different carriers make it
 * ripple, but about a centre at the delay. */
static bss_lag_peak peak_of(const bss_searcher* self, const float* strengths, bss_lag_feature kind,
                            ptrdiff_t first, ptrdiff_t last)
{
    enum { NARROW_STRIDE = 8, WIDE_STRIDE = 32 };
    const ptrdiff_t reach = (ptrdiff_t)self->lags.max_lag;
    const bool is_real = kind == BSS_BY_POWER || self->viewer->aligner.scratch.type == BSS_REAL;
    uint32_t highest = 0;
    volk_32f_index_max_32u(&highest, strengths + first, (uint32_t)(last - first + 1));
    const ptrdiff_t top = first + highest;
    const double needed = BSS_LEAST_PROMINENCE * (is_real ? 2 : 1) *
                          (kind == BSS_BY_SAMPLES ? 1 : symbol_lines) *
                          fmax(bss_sum(strengths - reach, 2 * reach) / (2 * (double)reach),
                               chance_near(strengths, reach, top,
                                           kind == BSS_BY_SAMPLES ? WIDE_STRIDE : NARROW_STRIDE));
    const double floor = bss_clamp(needed / 2, strengths[top] / 10, strengths[top] / 2);
    double moments[3] = {FLT_MIN, 0, 0};
    for (ptrdiff_t away = -PEAK_REACH; away <= PEAK_REACH; away++) {
        const double weight =
            labs(top + away) <= reach ? fmax(strengths[top + away] - floor, 0) : 0;
        moments[0] += weight;
        moments[1] += weight * (double)away;
        moments[2] += weight * (double)(away * away);
    }
    const double centre = moments[1] / moments[0];
    return (bss_lag_peak){(double)top + centre,
                          sqrt(fmax(moments[2] / moments[0] - centre * centre, 0)), strengths[top],
                          strengths[top] / (needed + FLT_MIN)};
}

bool bss_hold_block(bss_searcher* self, bss_lag_side* held, bss_lag_feature kind)
{
    const run block = feature_of(self, read_run(self, *held, 0, 2 * self->lags.max_lag), kind);
    if (block.count > 0) {
        held->origin += block.first * (ptrdiff_t)held->search->band.decimation;
        bss_lag_search_set_block(&self->lags, BSS_COMPLEX, block.values, block.count);
    }
    return block.count > 0;
}

bss_lag_peak bss_correlate_with_block(bss_searcher* self, bss_lag_side other, bss_lag_feature kind,
                                      ptrdiff_t middle, double first, double last)
{
    const ptrdiff_t reach = (ptrdiff_t)self->lags.max_lag;
    first = ceil(fmax(first - (double)middle, (double)-reach));
    last = floor(fmin(last - (double)middle, (double)reach));
    const run around =
        first <= last ? feature_of(self, read_run(self, other, middle - reach, 4 * reach), kind)
                      : (run){0};
    /* Where the two barely overlap, their ends alone would make a peak. */
    const double overlap = fmin((double)self->lags.frames / 2, LEAST_OVERLAP);
    const double earliest = (double)(around.first - middle);
    first = fmax(first, ceil(earliest - (double)self->lags.frames + overlap));
    last = fmin(last, floor(earliest + (double)around.count - overlap));
    if (around.count == 0 || first > last) {
        return (bss_lag_peak){0};
    }
    bss_lag_search_set_surroundings(&self->lags, BSS_COMPLEX, around.values, around.count,
                                    (size_t)(around.first - middle + reach));
    bss_lag_peak found =
        peak_of(self, bss_lag_strengths(&self->lags, 0), kind, (ptrdiff_t)-last, (ptrdiff_t)-first);
    found.lag = (double)middle - found.lag;
    return found;
}
