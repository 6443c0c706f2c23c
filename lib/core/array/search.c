/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/search.h"

#include "base/numbers.h"
#include "dsp/peak.h"
#include "math/quantile.h"

#include <stdlib.h>
#include <string.h>
#include <volk/volk.h>

enum {
    SEGMENT = 4096,
    TRANSFORM = 2 * SEGMENT,
    SEGMENTS = BSS_SEARCH_FRAMES / SEGMENT,
    TURN_LAG = 3
};

/* What is correlated. Plain samples are best, but their correlation spins with a frequency offset,
 * and cancels when alike sources meet orthogonal rows of the mixing matrix. */
typedef enum { SAMPLES, POWER, TURN, SQUARE } feature;

typedef struct {
    feature kind;
    size_t segments;
} attempt;

typedef struct {
    ptrdiff_t lag;
    double height, prominence;
    bool clear;
} peak;

/* A peak over the mean around it. Chance alone reaches about 13 in a wide search of complex
 * signals, and twice that of real ones.
 */
static const double least_prominence = 24;
static const double worth_a_check = 10;
/* Products of samples hold lines at the symbol rate, which lift chance peaks. */
static const double symbol_lines = 1.5;
/* Of a signal that repeats, the nearest repeat wins unless another is this much higher. */
static const double nearest_favour = 1.5;

bss_searcher bss_searcher_take(bss_arena* arena, bss_sample_type type, size_t history)
{
    return (bss_searcher){bss_viewer_take(arena, type, 2, BSS_SEARCH_FRAMES, history),
                          bss_fft_plan(arena, TRANSFORM, BSS_FFT_FORWARD),
                          bss_signals_take(arena, BSS_COMPLEX, SEGMENTS, TRANSFORM),
                          bss_signals_take(arena, BSS_COMPLEX, SEGMENTS, TRANSFORM),
                          bss_signals_take(arena, BSS_COMPLEX, 3, TRANSFORM + TURN_LAG)};
}

static float complex* complex_row(const bss_signals* signals, size_t row)
{
    return (float complex*)signals->at[row];
}

/* Transforms a feature of `frames` tuned samples, `offset` of them into the search, less its mean
 * and padded with zeros. */
static void transform(const bss_searcher* self, const bss_search* search,
                      const bss_alignment* alignment, size_t side, feature kind, ptrdiff_t offset,
                      size_t frames, float complex* spectrum)
{
    const bss_channel_list one = {1, {side ? search->channel : search->reference}};
    const size_t step = search->band.decimation;
    const ptrdiff_t from = search->offset + offset * (ptrdiff_t)step;
    const ptrdiff_t left = bss_aligned_extent(alignment, search->window, one.at[0]).end - from;
    if (left < (ptrdiff_t)step) {
        memset(spectrum, 0, TRANSFORM * sizeof *spectrum);
        return;
    }
    frames = bss_min(frames, (size_t)left / step);
    const bss_signals view =
        bss_view(&self->viewer, alignment, &one, search->band,
                 (bss_stretch){search->window, from, (frames + TURN_LAG) * step});
    const float scale = (float)search->scale[side];
    float complex* x = complex_row(&self->work, 0);
    if (view.type == BSS_COMPLEX) {
        volk_32f_s32f_multiply_32f((float*)x, view.at[0], scale, 2 * view.frames);
    }
    for (size_t n = 0; view.type == BSS_REAL && n < view.frames; n++) {
        x[n] = view.at[0][n] * scale;
    }
    float complex* values = kind == SAMPLES ? x : complex_row(&self->work, 1);
    if (kind == SQUARE) {
        volk_32fc_x2_multiply_32fc(values, x, x, frames);
    } else if (kind != SAMPLES) {
        volk_32fc_x2_multiply_conjugate_32fc(values, x, x + (kind == TURN ? TURN_LAG : 0), frames);
    }
    /* Zeros from outside the stream stay zeros. */
    size_t first = 0;
    size_t end = frames;
    while (first < end && values[first] == 0) {
        first++;
    }
    while (end > first && values[end - 1] == 0) {
        end--;
    }
    const float complex mean = (float complex)(
        self->viewer.aligner.samples->sum(BSS_COMPLEX, (float*)(values + first), end - first) /
        (double)bss_max(end - first, 1));
    for (size_t n = first; n < end; n++) {
        values[n] -= mean;
    }
    memset(values + frames, 0, (TRANSFORM - frames) * sizeof *values);
    bss_fft_run(self->fft, values, spectrum);
}

/* The mean that chance gives near a lag, which bursts and the stream's ends can raise. */
static double chance_near(const float* power, size_t lag)
{
    enum { PICKS = 65, STRIDE = 8 };
    float picks[PICKS];
    for (size_t i = 0; i < PICKS; i++) {
        picks[i] = power[(lag + TRANSFORM + (i - PICKS / 2) * STRIDE) % TRANSFORM];
    }
    return bss_quantile(picks, PICKS, 0.5) / M_LN2;
}

/* Sources on different carriers make the correlation ripple, but about a centre at the delay. */
static size_t centre_near(const float* power, size_t lag, double floor)
{
    enum { REACH = 128 };
    double sum = 0;
    double moment = 0;
    for (size_t near = lag - bss_min(lag, REACH); near <= bss_min(lag + REACH, SEGMENT); near++) {
        const double weight = fmax(power[near] - fmax(floor, power[lag] / 10), 0);
        sum += weight;
        moment += weight * (double)near;
    }
    return sum > 0 ? (size_t)round(moment / sum) : lag;
}

/* The best of SEGMENT lags from `first`, with the ring of candidate spectra starting at `oldest`.
 */
static peak correlate_block(const bss_searcher* self, double needed, size_t segments, size_t oldest,
                            ptrdiff_t first, ptrdiff_t last)
{
    float complex* sum = complex_row(&self->work, 0);
    float complex* term = complex_row(&self->work, 1);
    float* power = self->work.at[2];
    for (size_t s = 0; s < segments; s++) {
        /* Conjugated this way round, a forward transform serves as the inverse. */
        volk_32fc_x2_multiply_conjugate_32fc(s ? term : sum, complex_row(&self->reference, s),
                                             complex_row(&self->candidate, (oldest + s) % segments),
                                             TRANSFORM);
        if (s) {
            volk_32f_x2_add_32f((float*)sum, (float*)sum, (float*)term, 2 * TRANSFORM);
        }
    }
    bss_fft_run(self->fft, sum, term);
    volk_32fc_magnitude_squared_32f(power, term, TRANSFORM);
    float total = 0;
    uint32_t highest = 0;
    volk_32f_accumulator_s32f(&total, power, TRANSFORM);
    volk_32f_index_max_32u(&highest, power, bss_min(SEGMENT, (size_t)(last - first) + 1));
    const double chance = fmax(total / TRANSFORM, chance_near(power, highest));
    const size_t lag = centre_near(power, highest, needed / 2 * chance);
    return (peak){first + (ptrdiff_t)lag, power[highest], power[highest] / chance,
                  power[highest] > needed * chance};
}

static peak correlate(const bss_searcher* self, const bss_search* search,
                      const bss_alignment* alignment, attempt how, ptrdiff_t first, ptrdiff_t last)
{
    const double needed =
        least_prominence *
        (how.kind == POWER || self->viewer.aligner.scratch.type == BSS_REAL ? 2 : 1) *
        (how.kind == SAMPLES ? 1 : symbol_lines);
    peak best = {0};
    double highest = 0;
    for (size_t s = 0; s < how.segments; s++) {
        transform(self, search, alignment, 0, how.kind, (ptrdiff_t)(s * SEGMENT), SEGMENT,
                  complex_row(&self->reference, s));
    }
    for (size_t taken = 0;; taken++) {
        const ptrdiff_t lag = first + ((ptrdiff_t)taken + 1 - (ptrdiff_t)how.segments) * SEGMENT;
        if (lag > last) {
            /* A signal that nearly repeats has side peaks, which can stand clearer than its own. */
            return best.height * nearest_favour < highest ? (peak){0} : best;
        }
        transform(self, search, alignment, 1, how.kind, first + (ptrdiff_t)(taken * SEGMENT),
                  TRANSFORM, complex_row(&self->candidate, taken % how.segments));
        if (lag >= first) {
            const peak found = correlate_block(self, needed, how.segments, taken + 1, lag, last);
            const double favour =
                labs(found.lag) < labs(best.lag) ? nearest_favour : 1 / nearest_favour;
            const bool better = best.clear ? found.clear && found.height * favour > best.height
                                           : found.prominence > best.prominence;
            best = better ? found : best;
            highest = fmax(highest, found.height);
        }
    }
}

/* Looks at lags from `first` to `last` about the present delay, which it rounds. */
static bool try_lags(const bss_searcher* self, const bss_search* search, attempt how,
                     ptrdiff_t first, ptrdiff_t last, bss_alignment* alignment)
{
    bss_alignment trial = *alignment;
    bss_channel_offsets* offsets = &trial.channel[search->channel];
    bss_alignment_move_to(&trial, (double)search->window->position + (double)search->offset);
    offsets->delay = round(offsets->delay);
    const bss_extent has = bss_aligned_extent(&trial, search->window, search->channel);
    const ptrdiff_t step = (ptrdiff_t)search->band.decimation;
    const ptrdiff_t earliest = has.first - search->offset - SEGMENT * step;
    first = first > earliest ? first : earliest;
    last = last < has.end - search->offset ? last : has.end - search->offset;
    const peak found =
        first <= last ? correlate(self, search, &trial, how, first / step, last / step) : (peak){0};
    offsets->delay += (double)(found.lag * step);
    /* A faint peak of a product is proved if the samples match there once their spin is undone. */
    const bool proved = found.clear || (how.kind != SAMPLES && found.prominence > worth_a_check &&
                                        bss_search_frequency(self, search, &trial));
    if (proved) {
        *alignment = trial;
    }
    return proved;
}

bool bss_search_near(const bss_searcher* searcher, const bss_search* search, size_t range,
                     bss_alignment* alignment)
{
    return try_lags(searcher, search, (attempt){SAMPLES, 1}, -(ptrdiff_t)range, (ptrdiff_t)range,
                    alignment);
}

bool bss_search_wide(const bss_searcher* searcher, const bss_search* search, size_t most,
                     bss_alignment* alignment)
{
    static const attempt attempts[] = {
        {SAMPLES, 1}, {SAMPLES, SEGMENTS}, {POWER, SEGMENTS}, {TURN, SEGMENTS}, {SQUARE, SEGMENTS}};
    const size_t count =
        searcher->viewer.aligner.scratch.type == BSS_REAL ? 3 : BSS_COUNT(attempts);
    const double start = (double)search->window->position + (double)search->offset;
    const double now = round(bss_alignment_delay(alignment, search->channel, start));
    const ptrdiff_t step = (ptrdiff_t)search->band.decimation;
    /* A channel that started late or lost samples has nothing to match the reference's first ones.
     */
    const ptrdiff_t room = bss_aligned_extent(alignment, search->window, search->reference).end -
                           search->offset - BSS_SEARCH_FRAMES * step;
    bss_search later = *search;
    later.offset += (ptrdiff_t)bss_clamp((double)room, 0, (double)most + now);

    for (size_t i = 0; i < 2 * count; i++) {
        const bool repeats = i % 2 && later.offset == search->offset;
        const ptrdiff_t last = i % 2 ? 0 : (ptrdiff_t)most - (ptrdiff_t)now;
        const bss_search* from = i % 2 ? &later : search;
        if (!repeats && try_lags(searcher, from, attempts[i / 2], -(ptrdiff_t)most - (ptrdiff_t)now,
                                 last, alignment)) {
            /* Again, in case the peak lay across two blocks of lags. */
            try_lags(searcher, from, attempts[i / 2], -SEGMENT / 2 * step, (SEGMENT / 2 - 1) * step,
                     alignment);
            alignment->channel[search->channel].since =
                search->window->position > 0 ? fmax(start + now, 0) : 0;
            return true;
        }
    }
    return false;
}

/* Bursts from different directions step the beat's phase, which can pass for a slow spin. A true
 * spin, once undone, leaves every part of the beat alike. */
static bool spins_evenly(const bss_searcher* self, const float* beat, size_t frames, double rate)
{
    enum { PARTS = 8 };
    static const double most_unlike = 0.5;
    static const double fast = 3 * BSS_TWO_PI; /* radians in a part, beyond any such mistake */
    const size_t part = frames / PARTS;
    float* still = self->work.at[1];
    self->viewer.aligner.products->rotate(beat, (const float[2]){0, 0}, 1, -rate, still, frames);
    const double complex whole =
        self->viewer.aligner.samples->sum(BSS_COMPLEX, still, frames) / PARTS;
    bool even = true;
    for (size_t p = 0; p < PARTS; p++) {
        even &= cabs(self->viewer.aligner.samples->sum(BSS_COMPLEX, still + 2 * p * part, part) /
                         whole -
                     1) < most_unlike;
    }
    return even || fabs(rate) * (double)part > fast;
}

bool bss_search_frequency(const bss_searcher* searcher, const bss_search* search,
                          bss_alignment* alignment)
{
    enum { DECIMATION = BSS_SEARCH_FRAMES / SEGMENT, FEWEST_FRAMES = 256 };
    static const double clear_gain = 1.3; /* in power, over leaving the frequency alone */

    const bss_channel_list both = {2, {search->reference, search->channel}};
    const bss_extent extent = bss_common_extent(alignment, search->window, &both);
    bss_search shared = *search;
    shared.offset = extent.first > search->offset ? extent.first : search->offset;
    search = &shared;
    const size_t step = search->band.decimation;
    const ptrdiff_t available = extent.end - search->offset;
    if (searcher->viewer.aligner.scratch.type == BSS_REAL ||
        available < (ptrdiff_t)(FEWEST_FRAMES * step)) {
        return false;
    }
    const bss_signals view = bss_view(&searcher->viewer, alignment, &both, search->band,
                                      (bss_stretch){search->window, search->offset,
                                                    bss_min(available, BSS_SEARCH_FRAMES * step)});
    const float scale = (float)(search->scale[0] * search->scale[1]);
    float complex* beat = complex_row(&searcher->work, 0);
    float complex* spectrum = complex_row(&searcher->work, 1);
    float* power = searcher->work.at[2];
    memset(beat, 0, TRANSFORM * sizeof *beat);
    for (size_t n = 0; n < view.frames / DECIMATION * DECIMATION; n++) {
        beat[n / DECIMATION] += complex_row(&view, 1)[n] * conjf(complex_row(&view, 0)[n]) * scale;
    }
    bss_fft_run(searcher->fft, beat, spectrum);
    volk_32fc_magnitude_squared_32f(power, spectrum, TRANSFORM);
    uint32_t bin = 0;
    volk_32f_index_max_32u(&bin, power, TRANSFORM);
    if (!(power[bin] > clear_gain * power[0])) {
        return false;
    }
    const double below = sqrtf(power[(bin + TRANSFORM - 1) % TRANSFORM]);
    const double above = sqrtf(power[(bin + 1) % TRANSFORM]);
    const double between = bss_parabolic_peak(below, sqrtf(power[bin]), above, 0.5);

    const double rate = remainder(BSS_TWO_PI * (bin + between) / TRANSFORM, BSS_TWO_PI);
    if (!spins_evenly(searcher, (const float*)beat, view.frames / DECIMATION, rate)) {
        return false;
    }

    /* Any two carriers beat. Only one signal on two oscillators also correlates at one lag. */
    bss_alignment trial = *alignment;
    bss_alignment_move_to(&trial, (double)search->window->position + (double)search->offset);
    trial.channel[search->channel].rate += rate / (double)(DECIMATION * step);
    enum { NEARBY = 4 };
    if (!correlate(searcher, search, &trial, (attempt){SAMPLES, SEGMENTS}, -NEARBY, NEARBY).clear) {
        return false;
    }
    *alignment = trial;
    return true;
}
