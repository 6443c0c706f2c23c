/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/changes.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/quantile.h"

#include <string.h>

/* Of a cut's gain over chance. A needless cut costs only time, since the sources on either side of
 * it are then found to be the same. */
static const double DEVIATIONS = 4;

/* Most of a window has no change, so it is first searched this many steps at a time. */
enum { COARSE = 4, MOST_OF_BOTH = BSS_MOST_SEGMENTS + BSS_MOST_SEGMENTS / COARSE };

/* Over so many independent samples, noise falls this low once in e^24 times. */
static const double LULL_LOOKS = 48;
static const double DEEP_LULL = 0.3;

bss_changes bss_changes_take(bss_arena* arena, size_t antennas)
{
    return (bss_changes){
        .kernels = bss_sample_kernels_select(),
        .sums =
            bss_arena_take_raw(arena, MOST_OF_BOTH * antennas * antennas, sizeof(double complex)),
        .lagged = bss_arena_take_raw(arena, BSS_MOST_SEGMENTS * antennas * antennas,
                                     sizeof(double complex)),
        .segments = bss_arena_take_raw(arena, MOST_OF_BOTH, sizeof(bss_segment))};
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

/* Adds a segment, with its sum in the next free place. */
static bss_segment* append(bss_changes* changes, const bss_signals* signals, bss_span frames)
{
    const size_t size = signals->count;
    const bss_signals part = bss_signals_part(signals, frames.first, bss_span_length(frames));
    bss_segment* segment = &changes->segments[changes->count++];
    *segment =
        (bss_segment){frames, changes->sums + changes->sums_used++ * size * size, .gain = NAN};
    changes->kernels->correlate(BSS_COMPLEX, bss_read(&part), size, bss_read(&part), size,
                                part.frames, segment->sum);
    segment->cost = cost_of(size, segment, NULL);
    return segment;
}

/* The last takes what is left over. Each is taken out of `whole`, unless that is NULL. */
static void cut_evenly(bss_changes* changes, const bss_signals* signals, bss_span frames,
                       int64_t step, double complex* whole)
{
    for (bss_span part = {frames.first, frames.first}; part.end < frames.end;) {
        part =
            (bss_span){part.end, part.end + 2 * step <= frames.end ? part.end + step : frames.end};
        const bss_segment* segment = append(changes, signals, part);
        for (size_t i = 0; whole && i < signals->count * signals->count; i++) {
            whole[i] -= segment->sum[i];
        }
    }
}

/* Cuts again, in single steps, the coarse step on either side of each cut and at the two ends. */
static void cut_finely(bss_changes* changes, const bss_signals* signals)
{
    const int64_t step = (int64_t)changes->step;
    const size_t count = changes->count;
    bss_segment* coarse = changes->segments + BSS_MOST_SEGMENTS;
    memcpy(coarse, changes->segments, count * sizeof *coarse);
    changes->count = 0;
    for (bss_segment* old = coarse; old < coarse + count; old++) {
        const bss_span inside = {old->frames.first + COARSE * step,
                                 old->frames.end / step * step - COARSE * step};
        if (bss_span_length(inside) < COARSE * step) {
            cut_evenly(changes, signals, old->frames, step, NULL);
            continue;
        }
        cut_evenly(changes, signals, (bss_span){old->frames.first, inside.first}, step, old->sum);
        bss_segment* kept = &changes->segments[changes->count++];
        cut_evenly(changes, signals, (bss_span){inside.end, old->frames.end}, step, old->sum);
        *kept = (bss_segment){inside, old->sum, .gain = NAN};
        kept->cost = cost_of(signals->count, kept, NULL);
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

const double complex* bss_changes_lagged(const bss_changes* changes, const bss_signals* signals,
                                         int64_t segment, int64_t lag)
{
    bss_segment* own = &changes->segments[segment];
    const size_t size = signals->count;
    if (!own->lagged) {
        const bss_span frames =
            bss_span_overlap((bss_span){own->frames.first - lag / 2, own->frames.end - lag / 2},
                             (bss_span){0, (int64_t)signals->frames - lag});
        const size_t length = bss_span_length(frames);
        const bss_signals early = bss_signals_part(signals, frames.first, length);
        const bss_signals late =
            bss_signals_part(signals, length > 0 ? frames.first + lag : 0, length);
        own->lagged = changes->lagged + (size_t)segment * size * size;
        changes->kernels->correlate(BSS_COMPLEX, bss_read(&late), size, bss_read(&early), size,
                                    length, own->lagged);
        for (size_t i = 0; i < size * size; i++) {
            own->lagged[i] /= (double)bss_max(length, 1);
        }
    }
    return own->lagged;
}

double bss_changes_lull(const bss_changes* changes, size_t antennas, double worth)
{
    double least[2] = {INFINITY, INFINITY};
    for (const bss_segment* segment = changes->segments;
         segment < changes->segments + changes->count; segment++) {
        const double frames = (double)bss_span_length(segment->frames);
        double power = 0;
        for (size_t c = 0; c < antennas; c++) {
            power += creal(segment->sum[c * (antennas + 1)]) / frames / (double)antennas;
        }
        if (frames * worth * (double)antennas > LULL_LOOKS && power > BSS_MODEL_ERROR) {
            least[1] = fmin(least[1], fmax(least[0], power));
            least[0] = fmin(least[0], power);
        }
    }
    return least[1] < fmin(DEEP_LULL, 2 * least[0]) ? least[1] : 1;
}

void bss_changes_find(bss_changes* changes, const bss_signals* signals, double worth)
{
    changes->step = bss_max(bss_round_up((size_t)(BSS_CHANGE_RESOLUTION / worth), 4),
                            bss_divide_up(signals->frames, BSS_MOST_SEGMENTS));
    /* With no change, twice the gain is chi-squared, with a degree for each real parameter. */
    const double shape = (double)(signals->count * signals->count) / 2;
    const double penalty = shape * bss_gamma_quantile(shape, DEVIATIONS) / worth;
    changes->count = changes->sums_used = 0;
    cut_evenly(changes, signals, (bss_span){0, (int64_t)signals->frames},
               COARSE * (int64_t)changes->step, NULL);
    while (merge_weakest(changes, signals->count, penalty)) {
    }
    cut_finely(changes, signals);
    while (merge_weakest(changes, signals->count, penalty)) {
    }
}
