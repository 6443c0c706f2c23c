/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/changes.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/quantile.h"

/* Of a cut's gain over chance. A needless cut costs only time, since the sources on either side of
 * it are then found to be the same. */
static const double DEVIATIONS = 4;

bss_changes bss_changes_take(bss_arena* arena, size_t antennas)
{
    return (bss_changes){.kernels = bss_sample_kernels_select(),
                         .sums = bss_arena_take_raw(arena, BSS_MOST_SEGMENTS * antennas * antennas,
                                                    sizeof(double complex)),
                         .segments =
                             bss_arena_take_raw(arena, BSS_MOST_SEGMENTS, sizeof(bss_segment))};
}

/* Minus the Gaussian log likelihood of one segment, or of two as one, for each unit of worth. */
static double cost_of(size_t size, const bss_segment* segment, const bss_segment* next)
{
    const double frames = (double)((next ? next : segment)->frames.end - segment->frames.first);
    double complex matrix[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    double trace = 0;
    for (size_t r = 0; r < size; r++) {
        for (size_t i = r * size; i <= r * size + r; i++) {
            matrix[i] = next ? segment->sum[i] + next->sum[i] : segment->sum[i];
        }
        trace += creal(matrix[r * size + r]);
    }
    for (size_t r = 0; r < size; r++) {
        matrix[r * size + r] += frames + BSS_MODEL_ERROR * trace;
    }
    if (!bss_cholesky_factorise(size, matrix)) {
        return 0;
    }
    double product = 1;
    for (size_t r = 0; r < size; r++) {
        product *= frames * bss_power(matrix[r * size + r]);
    }
    return -frames * log(product);
}

static void cut_evenly(bss_changes* changes, const bss_signals* signals)
{
    const size_t size = signals->count;
    changes->count = bss_max(signals->frames / changes->step, 1);
    for (size_t i = 0; i < changes->count; i++) {
        const size_t first = i * changes->step;
        const size_t end = i + 1 < changes->count ? first + changes->step : signals->frames;
        const bss_signals part = bss_signals_part(signals, first, end - first);
        bss_segment* segment = &changes->segments[i];
        *segment = (bss_segment){
            {(int64_t)first, (int64_t)end}, changes->sums + i * size * size, .gain = NAN};
        changes->kernels->correlate(BSS_COMPLEX, bss_read(&part), size, bss_read(&part), size,
                                    part.frames, segment->sum);
        segment->cost = cost_of(size, segment, NULL);
    }
}

/* Takes out each cut that gains less than the penalty, and less than the cuts on either side. */
static bool merge_weakest(bss_changes* changes, size_t size, double penalty)
{
    bss_segment* at = changes->segments;
    const size_t count = changes->count;
    for (size_t i = 0; i + 1 < count; i++) {
        if (isnan(at[i].gain)) {
            at[i].gain = cost_of(size, &at[i], &at[i + 1]) - at[i].cost - at[i + 1].cost;
        }
    }
    at[count - 1].gain = INFINITY;
    size_t kept = 0;
    double before = INFINITY;
    for (size_t i = 0; i < count; i++) {
        bss_segment segment = at[i];
        const bool merge =
            segment.gain < penalty && segment.gain <= before && segment.gain <= at[i + 1].gain;
        if (merge) {
            const bss_segment* next = &at[++i];
            for (size_t entry = 0; entry < size * size; entry++) {
                segment.sum[entry] += next->sum[entry];
            }
            segment.frames.end = next->frames.end;
            segment.cost += next->cost + segment.gain;
            segment.gain = NAN;
            if (kept > 0) {
                at[kept - 1].gain = NAN;
            }
        }
        before = at[i].gain;
        at[kept++] = segment;
    }
    changes->count = kept;
    return kept < count;
}

void bss_changes_find(bss_changes* changes, const bss_signals* signals, double worth)
{
    changes->step = bss_max(bss_round_up((size_t)(BSS_CHANGE_RESOLUTION / worth), 4),
                            bss_divide_up(signals->frames, BSS_MOST_SEGMENTS));
    cut_evenly(changes, signals);
    /* With no change, twice the gain is chi-squared, with a degree for each real parameter. */
    const double shape = (double)(signals->count * signals->count) / 2;
    const double penalty = shape * bss_gamma_quantile(shape, DEVIATIONS) / worth;
    while (merge_weakest(changes, signals->count, penalty)) {
    }
}
