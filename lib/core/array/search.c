/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/search.h"

#include "array/correlation.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <volk/volk.h>

static const double worth_a_check = 0.25; /* of the prominence needed */
/* Of a signal that repeats, the nearest repeat wins unless another is this much higher. */
static const double nearest_favour = 1.5;
/* A wider peak of a product comes from keying or fading, and places nothing. */
static const double sharp_width = 8;

bss_searcher bss_searcher_take(bss_arena* arena, const bss_viewer* viewer, size_t frames,
                               size_t most_delay)
{
    bss_searcher self = {viewer, most_delay, .lines = bss_line_finder_take(arena, 2 * frames),
                         .work = bss_signals_take(arena, BSS_COMPLEX, 2, 2 * frames)};
    bss_lag_search_create(&self.lags, 1, frames / 2, arena);
    return self;
}

/* Where a search goes from its block: on into the window, or back into the history. */
typedef struct {
    bss_alignment raw;    /* with the channel's own delay left out */
    ptrdiff_t origins[2]; /* of the reference's block, and of the channel's */
    ptrdiff_t direction;
} sweep;

static sweep plan_sweep(const bss_searcher* self, const bss_search* search,
                        const bss_alignment* alignment, bool forwards)
{
    const bss_stretch stretch = search->stretch;
    const ptrdiff_t frames = (ptrdiff_t)(2 * self->lags.max_lag * search->band.decimation);
    const ptrdiff_t end = stretch.offset + (ptrdiff_t)stretch.frames;
    sweep plan = {.raw = *alignment};
    bss_alignment_move_to(&plan.raw, bss_middle_of(stretch));
    const double present = plan.raw.channel[search->channel].delay;
    plan.raw.channel[search->channel].delay = 0;
    const bss_extent has =
        bss_readable_extent(&self->viewer->aligner, &plan.raw, stretch.window, search->channel);
    forwards |= has.end - stretch.offset >=
                (ptrdiff_t)bss_min((size_t)(end - has.first), self->most_delay + (size_t)frames);
    plan.direction = forwards ? 1 : -1;
    plan.origins[0] = forwards ? stretch.offset : end - frames;
    /* Before its old delay, the channel may not yet have lost its samples. */
    plan.origins[1] = plan.origins[0] + (ptrdiff_t)fmax(present, 0);
    return plan;
}

/* Looks for a block of each channel in the other, which between them covers delays of both signs.
 * The lag is the channel's behind the reference. */
static bss_lag_peak best_peak(bss_searcher* self, const bss_search* search, const sweep* plan,
                              bss_lag_feature kind)
{
    const ptrdiff_t step = (ptrdiff_t)search->band.decimation;
    const double most = (double)self->most_delay / (double)step;
    const ptrdiff_t stride = 2 * (ptrdiff_t)self->lags.max_lag;
    bss_lag_peak best = {0};
    double highest = 0;
    for (size_t role = 0; role < 2; role++) {
        bss_lag_side held = {search, &plan->raw, role ? search->channel : search->reference,
                             plan->origins[role]};
        if (!bss_hold_block(self, &held, kind)) {
            continue;
        }
        const bss_lag_side other = {search, &plan->raw, role ? search->reference : search->channel,
                                    held.origin};
        for (ptrdiff_t middle = 0; (double)labs(middle) < most + (double)self->lags.max_lag;
             middle += plan->direction * stride) {
            bss_lag_peak found = bss_correlate_with_block(self, other, kind, middle, -most, most);
            found.lag = role ? -found.lag : found.lag;
            const double favour =
                fabs(found.lag) < fabs(best.lag) ? nearest_favour : 1 / nearest_favour;
            const bool better = best.prominence > 1
                                    ? found.prominence > 1 && found.height * favour > best.height
                                    : found.prominence > best.prominence;
            best = better ? found : best;
            highest = fmax(highest, found.height);
        }
    }
    /* A signal that nearly repeats has side peaks, which can stand clearer than its own. */
    return best.height * nearest_favour < highest ? (bss_lag_peak){0} : best;
}

/* Bursts from different directions step the beat's phase, which can pass for a slow spin. A true
 * spin, once undone, leaves every part of the beat alike. */
static bool spins_evenly(const bss_searcher* self, bss_line line)
{
    enum { PARTS = 8 };
    static const double most_unlike = 0.5;
    static const double fast = 1.5; /* cycles in a part, beyond any such mistake */
    const size_t part = self->lines.frames / PARTS;
    float* still = self->work.at[1];
    self->viewer->aligner.products->rotate((const float*)self->lines.values, (const float[2]){0, 0},
                                           1, -BSS_TWO_PI * line.frequency, still, PARTS * part);
    bool even = true;
    for (size_t p = 0; p < PARTS; p++) {
        const double complex sum =
            self->viewer->aligner.samples->sum(BSS_COMPLEX, still + 2 * p * part, part);
        even &= cabs(sum / (double)part / line.amplitude - 1) < most_unlike;
    }
    return even || fabs(line.frequency) * (double)part > fast;
}

/* The spectrum of one channel times the other's conjugate, without their DC. */
static void measure_beat(bss_searcher* self, const bss_search* search,
                         const bss_alignment* alignment, bss_stretch stretch)
{
    const bss_aligner* aligner = &self->viewer->aligner;
    const bss_channel_list both = {2, {search->reference, search->channel}};
    const bss_signals view = bss_view(self->viewer, alignment, &both, search->band, stretch);
    for (size_t i = 0; i < 2; i++) {
        const double complex mean =
            aligner->samples->sum(BSS_COMPLEX, view.at[i], view.frames) / (double)view.frames;
        aligner->samples->mix(BSS_COMPLEX, &(double complex){1}, &(double complex){-mean}, 1, 1,
                              bss_read(&view) + i, self->work.at + i, view.frames);
        bss_limit_loudest((float complex*)self->work.at[i], view.frames);
    }
    volk_32fc_x2_multiply_conjugate_32fc(self->lines.values, (float complex*)self->work.at[1],
                                         (float complex*)self->work.at[0], view.frames);
    bss_line_spectrum(&self->lines, BSS_COMPLEX, (const float*)self->lines.values, view.frames, 1);
}

/* With the channel `aside` tuned samples off its delay. Returns whether its rate has changed. */
static bool search_frequency(bss_searcher* searcher, const bss_search* search, double aside,
                             bss_alignment* alignment)
{
    enum { LINES = 3, NEARBY = 8 };
    static const double clear_gain = 1.3;     /* in power, over leaving the frequency alone */
    static const double fastest_spin = 0.125; /* cycles a tuned sample */
    const size_t step = search->band.decimation;
    const bss_stretch stretch =
        bss_stretch_near(&searcher->viewer->aligner, alignment,
                         &(bss_channel_list){2, {search->reference, search->channel}},
                         (bss_stretch){search->stretch.window, search->stretch.offset,
                                       2 * searcher->lags.max_lag * step});
    if (searcher->viewer->aligner.scratch.type == BSS_REAL ||
        stretch.frames < BSS_FEWEST_CORRELATED * step) {
        return false;
    }
    bss_alignment moved = *alignment;
    moved.channel[search->channel].delay += aside * (double)step;
    measure_beat(searcher, search, &moved, stretch);
    const double unmoved = searcher->lines.power[0];
    for (int i = 0; i < LINES; i++) {
        const bss_line line = bss_strongest_line(&searcher->lines, -fastest_spin, fastest_spin);
        const float* power = searcher->lines.power;
        /* Symbols beat at their rate, but on both sides of 0 Hz. */
        const double rival =
            fmax(unmoved, power[(searcher->lines.bins - line.bin) % searcher->lines.bins]);
        if (!(power[line.bin] > clear_gain * rival) || line.prominence < BSS_LEAST_PROMINENCE ||
            !spins_evenly(searcher, line)) {
            return false;
        }
        /* Any two carriers beat. Only one signal on two oscillators also correlates at one lag. */
        bss_alignment trial = *alignment;
        bss_alignment_move_to(&trial, bss_middle_of(stretch));
        trial.channel[search->channel].rate += BSS_TWO_PI * line.frequency / (double)step;
        bss_lag_side held = {search, &trial, search->reference, stretch.offset};
        if (bss_hold_block(searcher, &held, BSS_BY_SAMPLES) &&
            bss_correlate_with_block(searcher,
                                     (bss_lag_side){search, &trial, search->channel, held.origin},
                                     BSS_BY_SAMPLES, 0, -NEARBY, NEARBY)
                    .prominence > 1) {
            *alignment = trial;
            return true;
        }
        bss_line_exclude(&searcher->lines, line.frequency, NEARBY / (double)searcher->lines.frames);
    }
    return false;
}

/* By each feature up to the last, until one finds the channel. */
static bool search_along(bss_searcher* searcher, const bss_search* search, sweep plan,
                         bss_lag_feature last, bss_alignment* alignment)
{
    /* Tuned samples. The beats of signals on different carriers may cancel, but not at all of
     * these.
     */
    static const double asides[] = {0, 1, -2, 4};
    const double step = (double)search->band.decimation;
    for (bss_lag_feature kind = BSS_BY_SAMPLES; kind <= last; kind++) {
        const bss_lag_peak found = best_peak(searcher, search, &plan, kind);
        bss_alignment trial = *alignment;
        bss_channel_offsets* offsets = &trial.channel[search->channel];
        bss_alignment_move_to(&trial, plan.raw.epoch);
        if (fabs(found.lag * step - offsets->delay) > (found.width + 0.5) * step) {
            const uint64_t position = search->stretch.window->position;
            const double start = (double)position + (double)plan.origins[0] + offsets->delay;
            offsets->since = position > 0 && plan.direction > 0 ? fmax(start, 0) : 0;
            offsets->delay = round(found.lag * step);
        }
        /* A faint peak of a product is proved if the samples match there once their spin is undone.
         */
        const bool clear =
            found.prominence > 1 && (kind == BSS_BY_SAMPLES || found.width < sharp_width);
        const size_t tries = kind == BSS_BY_SAMPLES ? clear
                             : found.prominence > 1 ? BSS_COUNT(asides)
                                                    : found.prominence > worth_a_check;
        bool spins = false;
        for (size_t i = 0; i < tries && !spins; i++) {
            spins = search_frequency(searcher, search, asides[i], &trial);
        }
        if (clear || spins) {
            *alignment = trial;
            return true;
        }
    }
    return false;
}

bool bss_search_delay(bss_searcher* searcher, const bss_search* search, bss_alignment* alignment)
{
    const bool is_real = searcher->viewer->aligner.scratch.type == BSS_REAL;
    const bss_lag_feature last = !search->thorough ? BSS_BY_SAMPLES
                                 : is_real         ? BSS_BY_POWER
                                                   : BSS_BY_SQUARE;
    const sweep plan = plan_sweep(searcher, search, alignment, false);
    return (plan.direction < 0 && search->has_changed &&
            search_along(searcher, search, plan_sweep(searcher, search, alignment, true),
                         BSS_BY_SAMPLES, alignment)) ||
           search_along(searcher, search, plan, last, alignment);
}
