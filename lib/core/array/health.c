/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/health.h"

#include "base/numbers.h"

#include <string.h>

enum { CLIPPING_FRAMES = 2048, POWER_FRAMES = 4096 };

static const double recovery_rise = 4;

/* Clipping piles samples up at the top; clean symbols are as common at the value below it. */
bool bss_is_clipping(const bss_aligner* aligner, const float* in, size_t frames)
{
    static const double least_share = 0.002;
    enum { FEWEST = 6, PILE_UP = 3 };
    const size_t count = bss_min(frames, CLIPPING_FRAMES) * aligner->scratch.type / 16 * 16;
    const bss_peak top = aligner->products->peak(in, count, INFINITY);
    if (top.count < fmax(FEWEST, least_share * (double)count)) {
        return false;
    }
    const bss_peak next = aligner->products->peak(in, count, top.value);
    return next.value > 0.9F * top.value && top.count > PILE_UP * next.count;
}

/* About their mean; 0 if they are flat. */
static double raw_power(const bss_aligner* aligner, const bss_window* window, size_t channel,
                        ptrdiff_t from, size_t frames)
{
    const bss_sample_type type = aligner->scratch.type;
    const float* const start = window->in[channel] + from * (ptrdiff_t)type;
    frames = bss_min(bss_min(frames, POWER_FRAMES), (size_t)((ptrdiff_t)window->frames - from));
    if (bss_is_flat(start, frames, type)) {
        return 0;
    }
    const bss_signals raw = bss_signals_view(type, &start, 1, frames);
    const double complex mean = aligner->samples->sum(type, start, frames) / (double)frames;
    bss_matrix power;
    bss_matrix_identity(&power, 1);
    const bss_signals centred =
        bss_signals_mix(aligner->samples, &power, &raw, &mean, &aligner->scratch);
    bss_signals_correlate(aligner->samples, &centred, &centred, &power);
    return creal(power.at[0]);
}

double bss_loudness(const bss_aligner* aligner, const bss_alignment* alignment, size_t channel,
                    bss_stretch stretch)
{
    enum { PIECES = 64, PIECE_FRAMES = 16 };
    double sum = 0;
    for (size_t i = 0; i < PIECES; i++) {
        const bss_signals piece = bss_aligner_view(
            aligner, alignment, stretch.window, &(bss_channel_list){1, {channel}},
            stretch.offset + (ptrdiff_t)(stretch.frames * i / PIECES), PIECE_FRAMES);
        double complex energy = 0;
        aligner->samples->correlate(piece.type, bss_read(&piece), 1, bss_read(&piece), 1,
                                    piece.frames, &energy);
        sum += creal(energy);
    }
    return sum;
}

bss_channel_list bss_list_live_channels(const bss_channel_health* health, size_t channels)
{
    bss_channel_list live = {.count = 0};
    for (size_t c = 0; c < channels; c++) {
        if (health[c].state == BSS_CHANNEL_LIVE || health[c].state == BSS_CHANNEL_UNRELATED) {
            live.at[live.count++] = c;
        }
    }
    return live;
}

bss_channel_list bss_find_live_channels(const bss_aligner* aligner, const bss_window* window,
                                        size_t offset, size_t most_delay,
                                        bss_channel_health* health)
{
    const size_t latest = bss_min(offset + most_delay, window->frames - 1);
    for (size_t c = 0; c < aligner->scratch.count; c++) {
        health[c].power = 0;
        for (size_t from = offset; from <= latest && health[c].power == 0; from += POWER_FRAMES) {
            health[c].power = raw_power(aligner, window, c, (ptrdiff_t)from, POWER_FRAMES);
        }
        health[c].state = health[c].power > 0 ? BSS_CHANNEL_LIVE : BSS_CHANNEL_FLAT;
    }
    return bss_list_live_channels(health, aligner->scratch.count);
}

bool bss_channel_has_changed(const bss_aligner* aligner, const bss_alignment* alignment,
                             bss_stretch stretch, size_t channel, const bss_channel_health* health)
{
    const bss_sample_type type = aligner->scratch.type;
    const bss_window* window = stretch.window;
    const bss_extent extent = bss_aligned_extent(alignment, window, channel);
    const ptrdiff_t from = stretch.offset + (ptrdiff_t)window->frames - extent.end;
    if (stretch.offset < extent.first || stretch.offset + (ptrdiff_t)stretch.frames > extent.end ||
        from < -(ptrdiff_t)aligner->history) {
        return false;
    }
    if (health->state == BSS_CHANNEL_FAINT) {
        return raw_power(aligner, window, channel, from, stretch.frames) >
               recovery_rise * health->power;
    }
    return bss_is_flat(window->in[channel] + from * (ptrdiff_t)type, stretch.frames, type) !=
           (health->state == BSS_CHANNEL_FLAT);
}

bss_channel_list bss_judge_channels(const bss_aligner* aligner, const bss_alignment* alignment,
                                    bss_stretch stretch, const bss_channel_list* live,
                                    const bss_channel_groups* groups, const bool* only_noise,
                                    bss_channel_health* health)
{
    static const double faint_share = 0.1; /* of the loudest channel's power */
    size_t largest = 0;
    double loudest = 0;
    for (size_t row = 0; row < live->count; row++) {
        largest =
            groups && bss_group_size(groups, row) > bss_group_size(groups, largest) ? row : largest;
        loudest = fmax(loudest, health[live->at[row]].power);
    }
    for (size_t row = 0; row < live->count; row++) {
        bss_channel_health* own = &health[live->at[row]];
        if (bss_channel_has_changed(aligner, alignment, stretch, live->at[row], own)) {
            own->state = BSS_CHANNEL_FLAT;
        } else if (only_noise[row]) {
            own->state = own->power < faint_share * loudest ? BSS_CHANNEL_FAINT : BSS_CHANNEL_LIVE;
        } else if (groups) {
            own->state =
                groups->of[row] == groups->of[largest] ? BSS_CHANNEL_LIVE : BSS_CHANNEL_UNRELATED;
        }
    }
    return bss_list_live_channels(health, aligner->scratch.count);
}

bss_extent bss_next_gap(const bss_aligner* aligner, const bss_alignment* alignment, size_t channel,
                        bss_stretch stretch, bool stuck)
{
    const bss_window* window = stretch.window;
    const ptrdiff_t delay =
        (ptrdiff_t)round(bss_alignment_delay(alignment, channel, bss_middle_of(stretch)));
    const bss_extent readable = {-(ptrdiff_t)bss_min(aligner->history, window->position),
                                 (ptrdiff_t)window->frames};
    const ptrdiff_t first = stretch.offset + delay;
    const bss_extent gap =
        bss_find_gap(window->in[channel], aligner->scratch.type, readable,
                     (bss_extent){first, first + (ptrdiff_t)stretch.frames}, stuck);
    return (bss_extent){gap.first - delay, gap.end - delay};
}

size_t bss_silent_frames(const bss_aligner* aligner, const bss_alignment* alignment,
                         const bss_channel_list* channels, bss_stretch stretch)
{
    for (size_t i = 0; i < channels->count && stretch.frames > 0; i++) {
        const bss_extent gap = bss_next_gap(aligner, alignment, channels->at[i], stretch, false);
        stretch.frames = gap.first > stretch.offset
                             ? 0
                             : bss_min(stretch.frames, (size_t)(gap.end - stretch.offset));
    }
    return stretch.frames;
}

bss_stretch bss_gapless_stretch(const bss_aligner* aligner, const bss_alignment* alignment,
                                const bss_channel_list* channels, bss_stretch within, size_t frames)
{
    const ptrdiff_t end = within.offset + (ptrdiff_t)within.frames;
    const bss_stretch beginning = {within.window, within.offset, bss_min(frames, within.frames)};
    bss_stretch longest = {within.window, within.offset, 0};
    size_t parts = 0;
    for (ptrdiff_t from = within.offset;
         from + (ptrdiff_t)longest.frames < end && longest.frames < frames;) {
        bss_stretch part = {within.window, from, bss_min(frames, (size_t)(end - from))};
        bss_extent first = {from + (ptrdiff_t)part.frames, end};
        for (size_t i = 0; i < channels->count; i++) {
            const bss_extent gap = bss_next_gap(aligner, alignment, channels->at[i], part, true);
            first = gap.first < first.first ? gap : first;
        }
        /* The filter of a fractional delay spreads a gap's edges. */
        const ptrdiff_t margin = first.end < end ? BSS_INTERPOLATOR_REACH : 0;
        part.frames = first.first - margin > from ? (size_t)(first.first - margin - from) : 0;
        longest = part.frames > longest.frames ? part : longest;
        parts += part.frames > 0;
        from = first.end + margin;
    }
    enum { MANY_PARTS = 4, FEWEST_FRAMES = 64 };
    const bool is_riddled = parts >= MANY_PARTS && MANY_PARTS * longest.frames < beginning.frames;
    return is_riddled || longest.frames < FEWEST_FRAMES ? beginning : longest;
}
