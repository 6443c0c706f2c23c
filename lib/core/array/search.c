/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/search.h"

#include "base/numbers.h"
#include "math/quantile.h"

#include <float.h>
#include <stdlib.h>
#include <volk/volk.h>

enum { TURN_LAG = 3, FEWEST_SAMPLES = 256, LEAST_OVERLAP = 2048, PEAK_REACH = 128 };

/* What is correlated. Plain samples are best, but their correlation spins with a frequency offset,
 * and cancels when alike sources meet orthogonal rows of the mixing matrix. */
typedef enum { SAMPLES, POWER, TURN, SQUARE } feature;

typedef struct {
    double lag, width; /* tuned samples: its centre, and its spread about that */
    double height;     /* about a squared correlation */
    double prominence; /* over what chance must stay below */
} peak;

/* A peak over the mean around it. Chance alone reaches about 13 in a wide search of complex
 * signals, and twice that of real ones. */
static const double least_prominence = 24;
/* Products of samples hold lines at the symbol rate, which lift chance peaks. */
static const double symbol_lines = 1.5;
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

/* Tuned samples of one channel, from a block's start on. */
typedef struct {
    ptrdiff_t first;
    size_t count;
    const float* values;
} run;

/* A channel, and the offset into the window from which its tuned samples are counted. */
typedef struct {
    const bss_search* search;
    const bss_alignment* alignment;
    size_t channel;
    ptrdiff_t origin;
} side;

/* Scales the samples by their median power, and limits the loudest. A peak then rests on many of
 * them, and not on two clicks or outliers that happen to meet. */
static void limit(float complex* values, size_t count)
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
static run read_run(const bss_searcher* self, side from, ptrdiff_t first, size_t count)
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
    found.count = found.count < FEWEST_SAMPLES ? 0 : found.count;
    limit(values, found.count);
    found.values = (const float*)values;
    return found;
}

static run feature_of(const bss_searcher* self, run samples, feature kind)
{
    const float complex* x = (const float complex*)samples.values;
    float complex* product = (float complex*)self->work.at[1];
    if (kind == SAMPLES || samples.count == 0) {
        return samples;
    }
    samples.count -= kind == TURN ? TURN_LAG : 0;
    if (kind == SQUARE) {
        volk_32fc_x2_multiply_32fc(product, x, x, samples.count);
    } else {
        volk_32fc_x2_multiply_conjugate_32fc(product, x, x + (kind == TURN ? TURN_LAG : 0),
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
static peak peak_of(const bss_searcher* self, const float* strengths, feature kind, ptrdiff_t first,
                    ptrdiff_t last)
{
    enum { NARROW_STRIDE = 8, WIDE_STRIDE = 32 };
    const ptrdiff_t reach = (ptrdiff_t)self->lags.max_lag;
    const bool is_real = kind == POWER || self->viewer->aligner.scratch.type == BSS_REAL;
    uint32_t highest = 0;
    volk_32f_index_max_32u(&highest, strengths + first, (uint32_t)(last - first + 1));
    const ptrdiff_t top = first + highest;
    const double needed =
        least_prominence * (is_real ? 2 : 1) * (kind == SAMPLES ? 1 : symbol_lines) *
        fmax(bss_sum(strengths - reach, 2 * reach) / (2 * (double)reach),
             chance_near(strengths, reach, top, kind == SAMPLES ? WIDE_STRIDE : NARROW_STRIDE));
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
    return (peak){(double)top + centre, sqrt(fmax(moments[2] / moments[0] - centre * centre, 0)),
                  strengths[top], strengths[top] / (needed + FLT_MIN)};
}

static bool set_block(bss_searcher* self, side* held, feature kind)
{
    const run block = feature_of(self, read_run(self, *held, 0, 2 * self->lags.max_lag), kind);
    if (block.count > 0) {
        held->origin += block.first * (ptrdiff_t)held->search->band.decimation;
        bss_lag_search_set_block(&self->lags, BSS_COMPLEX, block.values, block.count);
    }
    return block.count > 0;
}

/* The best lag of the other channel behind the block, among those about `middle`, from `first` to
 * `last`. */
static peak correlate(bss_searcher* self, side other, feature kind, ptrdiff_t middle, double first,
                      double last)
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
        return (peak){0};
    }
    bss_lag_search_set_surroundings(&self->lags, BSS_COMPLEX, around.values, around.count,
                                    (size_t)(around.first - middle + reach));
    peak found =
        peak_of(self, bss_lag_strengths(&self->lags, 0), kind, (ptrdiff_t)-last, (ptrdiff_t)-first);
    found.lag = (double)middle - found.lag;
    return found;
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
static peak best_peak(bss_searcher* self, const bss_search* search, const sweep* plan, feature kind)
{
    const ptrdiff_t step = (ptrdiff_t)search->band.decimation;
    const double most = (double)self->most_delay / (double)step;
    const ptrdiff_t stride = 2 * (ptrdiff_t)self->lags.max_lag;
    peak best = {0};
    double highest = 0;
    for (size_t role = 0; role < 2; role++) {
        side held = {search, &plan->raw, role ? search->channel : search->reference,
                     plan->origins[role]};
        if (!set_block(self, &held, kind)) {
            continue;
        }
        const side other = {search, &plan->raw, role ? search->reference : search->channel,
                            held.origin};
        for (ptrdiff_t middle = 0; (double)labs(middle) < most + (double)self->lags.max_lag;
             middle += plan->direction * stride) {
            peak found = correlate(self, other, kind, middle, -most, most);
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
    return best.height * nearest_favour < highest ? (peak){0} : best;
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
        limit((float complex*)self->work.at[i], view.frames);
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
        stretch.frames < FEWEST_SAMPLES * step) {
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
        if (!(power[line.bin] > clear_gain * rival) || line.prominence < least_prominence ||
            !spins_evenly(searcher, line)) {
            return false;
        }
        /* Any two carriers beat. Only one signal on two oscillators also correlates at one lag. */
        bss_alignment trial = *alignment;
        bss_alignment_move_to(&trial, bss_middle_of(stretch));
        trial.channel[search->channel].rate += BSS_TWO_PI * line.frequency / (double)step;
        side held = {search, &trial, search->reference, stretch.offset};
        if (set_block(searcher, &held, SAMPLES) &&
            correlate(searcher, (side){search, &trial, search->channel, held.origin}, SAMPLES, 0,
                      -NEARBY, NEARBY)
                    .prominence > 1) {
            *alignment = trial;
            return true;
        }
        bss_line_exclude(&searcher->lines, line.frequency, NEARBY / (double)searcher->lines.frames);
    }
    return false;
}

/* By each feature up to the last, until one finds the channel. */
static bool search_along(bss_searcher* searcher, const bss_search* search, sweep plan, feature last,
                         bss_alignment* alignment)
{
    /* Tuned samples. The beats of signals on different carriers may cancel, but not at all of
     * these.
     */
    static const double asides[] = {0, 1, -2, 4};
    const double step = (double)search->band.decimation;
    for (feature kind = SAMPLES; kind <= last; kind++) {
        const peak found = best_peak(searcher, search, &plan, kind);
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
        const bool clear = found.prominence > 1 && (kind == SAMPLES || found.width < sharp_width);
        const size_t tries = kind == SAMPLES        ? clear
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
    const feature last = !search->thorough ? SAMPLES : is_real ? POWER : SQUARE;
    const sweep plan = plan_sweep(searcher, search, alignment, false);
    return (plan.direction < 0 && search->has_changed &&
            search_along(searcher, search, plan_sweep(searcher, search, alignment, true), SAMPLES,
                         alignment)) ||
           search_along(searcher, search, plan, last, alignment);
}
