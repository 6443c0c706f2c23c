/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/aligned_buffer.h"

#include "base/numbers.h"

#include <string.h>

bss_aligned_buffer bss_aligned_buffer_take(bss_arena* arena, bss_sample_type type, size_t channels,
                                           size_t most_history, size_t reach)
{
    const size_t frames = 2 * (most_history + reach) + BSS_WINDOW_PADDING;
    return (bss_aligned_buffer){.samples = bss_signals_take(arena, type, channels, frames)};
}

void bss_aligned_buffer_restart(bss_aligned_buffer* buffer, uint64_t position, size_t history)
{
    buffer->history = history;
    buffer->first = buffer->end = (int64_t)position - (int64_t)history;
}

static float* frame_at(const bss_aligned_buffer* self, size_t channel, int64_t frame)
{
    return self->samples.at[channel] + (frame - self->first) * self->samples.type;
}

static void slide_back(bss_aligned_buffer* self, int64_t first)
{
    const size_t bytes = (size_t)(self->end - first) * self->samples.type * sizeof(float);
    for (size_t c = 0; c < self->samples.count; c++) {
        memmove(self->samples.at[c], frame_at(self, c, first), bytes);
    }
    self->first = first;
}

/* Channels that need only whole delays are read where they lie. */
static bool point_into(bss_aligned_buffer* self, const bss_aligner* aligner,
                       const bss_alignment* alignment, const bss_window* raw, size_t frames)
{
    for (size_t c = 0; c < self->samples.count; c++) {
        const double delay = alignment->channel[c].delay;
        if (!bss_is_plain(&alignment->channel[c]) || delay + (double)frames > (double)raw->frames ||
            (double)self->history - delay > (double)aligner->history) {
            return false;
        }
        self->in[c] = raw->in[c] + (ptrdiff_t)delay * self->samples.type;
    }
    return true;
}

static bss_coverage coverage_of(const bss_alignment* alignment, size_t channels,
                                const bss_window* raw)
{
    static const double swinging_edge = 0.04; /* by more than 1 dB */
    const double end = (double)(raw->position + raw->frames);
    double earliest = 0;
    double latest = 0;
    bool drifts = false;
    for (size_t c = 0; c < channels; c++) {
        const double delay = bss_alignment_delay(alignment, c, (double)raw->position);
        earliest = delay < earliest ? delay : earliest;
        latest = delay > latest ? delay : latest;
        drifts |= alignment->channel[c].drift != 0;
    }
    return (bss_coverage){(double)raw->position < -earliest ? (uint64_t)-earliest : 0,
                          raw->last ? (uint64_t)fmax(end - floor(latest), 1) : 0,
                          drifts ? swinging_edge : 0};
}

static void fill(bss_aligned_buffer* self, const bss_aligner* aligner,
                 const bss_alignment* alignment, const bss_window* raw, int64_t end)
{
    float* fresh[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < self->samples.count; c++) {
        fresh[c] = frame_at(self, c, self->end);
    }
    if (end > self->end) {
        bss_align_into(aligner, alignment, raw, self->end - (int64_t)raw->position,
                       (size_t)(end - self->end), fresh);
        self->end = end;
    }
}

bss_window bss_aligned_buffer_window(bss_aligned_buffer* buffer, const bss_aligner* aligner,
                                     const bss_alignment* alignment, const bss_window* raw,
                                     size_t frames)
{
    enum { WINDOWS_BETWEEN_SLIDES = 4 }; /* few enough to stay in cache */
    const int64_t position = (int64_t)raw->position;
    bss_window window = *raw;
    window.frames = bss_min(frames, raw->frames);
    window.last = window.frames < frames;
    window.in = buffer->in;
    window.coverage = coverage_of(alignment, buffer->samples.count, raw);
    if ((buffer->earlier_to == 0 || buffer->earlier_to + (int64_t)buffer->history <= position) &&
        point_into(buffer, aligner, alignment, raw, frames)) {
        return window;
    }
    if (buffer->end < position - (int64_t)buffer->history) {
        bss_aligned_buffer_restart(buffer, raw->position, buffer->history);
    }

    const int64_t end = position + (int64_t)window.frames;
    if ((size_t)(end - buffer->first) >
        bss_min(buffer->samples.frames - BSS_WINDOW_PADDING,
                WINDOWS_BETWEEN_SLIDES * (buffer->history + frames))) {
        slide_back(buffer, position - (int64_t)buffer->history);
    }
    for (size_t c = 0; c < buffer->samples.count; c++) {
        buffer->in[c] = frame_at(buffer, c, position);
        bss_channel_offsets* earlier = &buffer->earlier.channel[c];
        earlier->delay -= alignment->channel[c].slipped - earlier->slipped;
        earlier->slipped = alignment->channel[c].slipped;
        if (window.last) {
            memset(frame_at(buffer, c, end), 0,
                   sizeof(float) * BSS_WINDOW_PADDING * buffer->samples.type);
        }
    }
    if (buffer->earlier_to > 0) {
        fill(buffer, aligner, &buffer->earlier, raw,
             buffer->earlier_to < end ? buffer->earlier_to : end);
    }
    fill(buffer, aligner, alignment, raw, end);
    return window;
}

void bss_realign_stage(const bss_stage* stage, const bss_alignment* before,
                       const bss_alignment* after, double held_to, const bss_window* raw,
                       bss_aligned_buffer* buffer)
{
    static const double lost_frames = 2; /* a smaller jump only catches up with a drift */
    double changes[BSS_MAX_CHANNELS];
    bool has_lost_frames = false;
    for (size_t c = 0; c < buffer->samples.count; c++) {
        changes[c] = bss_alignment_delay(after, c, (double)raw->position) -
                     bss_alignment_delay(before, c, (double)raw->position);
        has_lost_frames |= held_to > 0 && fabs(changes[c]) > lost_frames;
    }
    if (has_lost_frames) {
        buffer->earlier = *before;
        buffer->earlier_to = (int64_t)held_to;
        memset(changes, 0, sizeof changes);
    }
    bss_aligned_buffer_restart(buffer, raw->position, buffer->history);
    if (stage->realign) {
        stage->realign(stage->state, changes);
    }
}
