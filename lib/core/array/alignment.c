/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/alignment.h"

#include "base/numbers.h"

#include <string.h>

enum { REACH = BSS_INTERPOLATOR_REACH, TAPS = 2 * REACH, PIECE_FRAMES = 1024, SHORTEST_PIECE = 64 };

static const double flat_band = 0.4; /* cycles a sample, up to which delays are true to -50 dB */
/* The most that a drifting delay changes while one set of taps serves, in samples. */
static const double most_creep = 0.004;

bss_channel_list bss_all_channels(size_t channels)
{
    bss_channel_list all = {.count = channels};
    for (size_t c = 0; c < channels; c++) {
        all.at[c] = c;
    }
    return all;
}

bss_aligner bss_aligner_take(bss_arena* arena, bss_sample_type type, size_t channels,
                             size_t most_frames, size_t history)
{
    return (bss_aligner){bss_sample_kernels_select(),
                         bss_product_kernels_select(),
                         bss_sinc_design(TAPS, flat_band),
                         history,
                         bss_signals_take(arena, type, channels, most_frames),
                         bss_signals_take(arena, type, 2, PIECE_FRAMES + TAPS),
                         BSS_TAKE(arena, bss_delay_taps, channels)};
}

double bss_alignment_delay(const bss_alignment* alignment, size_t channel, double frame)
{
    return alignment->channel[channel].delay +
           alignment->channel[channel].drift * (frame - alignment->epoch);
}

bool bss_delays_differ(const bss_alignment* a, const bss_alignment* b)
{
    bool differ = false;
    for (size_t c = 0; c < BSS_MAX_CHANNELS; c++) {
        differ |= fabs(a->channel[c].delay - bss_alignment_delay(b, c, a->epoch)) >= 0.5;
    }
    return differ;
}

size_t bss_alignment_lead(const bss_alignment* alignment, size_t channels, double frame)
{
    double lead = 0;
    for (size_t c = 0; c < channels; c++) {
        const double delay = bss_alignment_delay(alignment, c, frame);
        lead = delay > lead ? delay : lead;
    }
    return (size_t)lead + BSS_LEAD_MARGIN;
}

void bss_report_alignment(const bss_alignment* alignment, size_t channels, double frame,
                          bss_alignment_report* values, bss_fields* fields)
{
    for (size_t c = 0; c < channels; c++) {
        const bss_channel_offsets* offsets = &alignment->channel[c];
        values->delays[c] = bss_alignment_delay(alignment, c, frame) + offsets->slipped;
        values->clock_ppm[c] = 1e6 * offsets->drift;
        values->frequencies[c] = offsets->rate / BSS_TWO_PI;
    }
    bss_add_numbers(fields, "delays", values->delays, channels);
    bss_add_numbers(fields, "clock_ppm", values->clock_ppm, channels);
    bss_add_numbers(fields, "frequency_offsets", values->frequencies, channels);
}

void bss_alignment_move_to(bss_alignment* alignment, double epoch)
{
    for (size_t c = 0; c < BSS_MAX_CHANNELS; c++) {
        bss_channel_offsets* offsets = &alignment->channel[c];
        offsets->delay = bss_alignment_delay(alignment, c, epoch);
        offsets->phase =
            remainder(offsets->phase + offsets->rate * (epoch - alignment->epoch), BSS_TWO_PI);
    }
    alignment->epoch = epoch;
}

bss_extent bss_aligned_extent(const bss_alignment* alignment, const bss_window* window,
                              size_t channel)
{
    const double position = (double)window->position;
    return (bss_extent){
        (ptrdiff_t)(alignment->channel[channel].since -
                    round(bss_alignment_delay(alignment, channel, position)) - position),
        (ptrdiff_t)window->frames - (ptrdiff_t)round(bss_alignment_delay(
                                        alignment, channel, position + (double)window->frames))};
}

bss_extent bss_readable_extent(const bss_aligner* aligner, const bss_alignment* alignment,
                               const bss_window* window, size_t channel)
{
    const double delay = bss_alignment_delay(alignment, channel, (double)window->position);
    return (bss_extent){-(ptrdiff_t)bss_min(aligner->history, window->position) -
                            (ptrdiff_t)round(delay),
                        bss_aligned_extent(alignment, window, channel).end};
}

bss_extent bss_common_extent(const bss_alignment* alignment, const bss_window* window,
                             const bss_channel_list* channels)
{
    bss_extent common = {0, (ptrdiff_t)window->frames};
    for (size_t i = 0; i < channels->count; i++) {
        const bss_extent extent = bss_aligned_extent(alignment, window, channels->at[i]);
        common.first = extent.first > common.first ? extent.first : common.first;
        common.end = extent.end < common.end ? extent.end : common.end;
    }
    return common;
}

static bool is_within(const bss_aligner* self, const bss_window* window, ptrdiff_t from,
                      size_t frames)
{
    return from >= -(ptrdiff_t)bss_min(self->history, window->position) &&
           from + (ptrdiff_t)frames <= (ptrdiff_t)window->frames;
}

/* Raw frames, copied with the DC level in place of any that the window lacks. */
static const float* raw_frames(const bss_aligner* self, const bss_window* window, size_t channel,
                               double complex dc, ptrdiff_t from, size_t frames)
{
    const ptrdiff_t type = self->scratch.type;
    if (is_within(self, window, from, frames)) {
        return window->in[channel] + from * type;
    }
    const ptrdiff_t count = (ptrdiff_t)frames;
    const double least = -(double)bss_min(self->history, window->position);
    const ptrdiff_t first = (ptrdiff_t)bss_clamp(least - (double)from, 0, (double)count);
    const ptrdiff_t end =
        (ptrdiff_t)bss_clamp((double)window->frames - (double)from, (double)first, (double)count);
    const float level[2] = {(float)creal(dc), (float)(type == BSS_REAL ? creal(dc) : cimag(dc))};
    for (ptrdiff_t i = 0; i < count * type; i++) {
        self->edge.at[0][i] = level[i & 1];
    }
    if (end > first) {
        memcpy(self->edge.at[0] + first * type, window->in[channel] + (from + first) * type,
               (size_t)((end - first) * type) * sizeof(float));
    }
    return self->edge.at[0];
}

static void align_piece(const bss_aligner* self, const bss_alignment* alignment,
                        const bss_window* window, size_t channel, ptrdiff_t offset, size_t frames,
                        float* out)
{
    static const double steps = 1 << 18; /* in a sample: errors stay under -100 dB */
    const bss_sample_type type = self->scratch.type;
    const bss_channel_offsets* offsets = &alignment->channel[channel];
    const double frame = (double)window->position + (double)offset;
    const double delay =
        rint(steps * bss_alignment_delay(alignment, channel, frame + (double)frames / 2)) / steps;
    const bool turns = offsets->phase != 0 || offsets->rate != 0;
    const float* delayed = NULL;
    if (delay == floor(delay)) {
        delayed = raw_frames(self, window, channel, offsets->dc, offset + (ptrdiff_t)delay, frames);
    } else {
        bss_delay_taps* last = &self->taps[channel];
        float* filtered = turns || offsets->dc != 0 ? self->edge.at[1] : out;
        const ptrdiff_t first = offset + (ptrdiff_t)floor(delay) - (REACH - 1);
        if (last->fraction != delay - floor(delay)) {
            last->fraction = delay - floor(delay);
            bss_lowpass_taps(&self->interpolator, last->fraction, last->taps);
        }
        self->products->filter(
            raw_frames(self, window, channel, offsets->dc, first, frames + TAPS - 1), last->taps,
            TAPS, type, filtered, frames * type);
        delayed = filtered;
    }

    if (turns) {
        const float dc[2] = {(float)creal(offsets->dc), (float)cimag(offsets->dc)};
        const double phase = offsets->phase + offsets->rate * (frame - alignment->epoch);
        self->products->rotate(delayed, dc, bss_phasor(-phase), -offsets->rate, out, frames);
    } else if (delayed != out) {
        self->samples->mix(type, &(double complex){1}, &(double complex){-offsets->dc}, 1, 1,
                           &delayed, &out, frames);
    }
}

bool bss_is_plain(const bss_channel_offsets* offsets)
{
    return offsets->delay == trunc(offsets->delay) && offsets->drift == 0 && offsets->phase == 0 &&
           offsets->rate == 0 && offsets->dc == 0;
}

/* Returns where the aligned frames are: in the window, or else in `room`. */
static float* align_channel(const bss_aligner* self, const bss_alignment* alignment,
                            const bss_window* window, size_t channel, ptrdiff_t offset,
                            size_t frames, float* room)
{
    const bss_channel_offsets* offsets = &alignment->channel[channel];
    const ptrdiff_t from = offset + (ptrdiff_t)offsets->delay;
    if (bss_is_plain(offsets) && is_within(self, window, from, frames)) {
        return (float*)window->in[channel] + from * (ptrdiff_t)self->scratch.type;
    }
    const size_t piece =
        (size_t)bss_clamp(most_creep / fabs(offsets->drift), SHORTEST_PIECE, PIECE_FRAMES) /
        SHORTEST_PIECE * SHORTEST_PIECE;
    for (size_t done = 0; done < frames; done += piece) {
        align_piece(self, alignment, window, channel, offset + (ptrdiff_t)done,
                    bss_min(piece, frames - done), room + done * self->scratch.type);
    }
    return room;
}

bss_signals bss_aligner_view(const bss_aligner* aligner, const bss_alignment* alignment,
                             const bss_window* window, const bss_channel_list* channels,
                             ptrdiff_t offset, size_t frames)
{
    bss_signals view = bss_signals_part(&aligner->scratch, 0, frames);
    view.count = channels->count;
    for (size_t i = 0; i < channels->count; i++) {
        view.at[i] =
            align_channel(aligner, alignment, window, channels->at[i], offset, frames, view.at[i]);
    }
    return view;
}

void bss_align_into(const bss_aligner* aligner, const bss_alignment* alignment,
                    const bss_window* window, ptrdiff_t offset, size_t frames, float* const* out)
{
    for (size_t c = 0; c < aligner->scratch.count; c++) {
        const float* aligned = align_channel(aligner, alignment, window, c, offset, frames, out[c]);
        if (aligned != out[c]) {
            memcpy(out[c], aligned, frames * aligner->scratch.type * sizeof(float));
        }
    }
}
