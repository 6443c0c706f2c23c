/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "separate/aligned_buffer.h"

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

bss_window bss_aligned_buffer_window(bss_aligned_buffer* buffer, bss_engine* engine,
                                     const bss_window* raw, size_t frames)
{
    enum { WINDOWS_BETWEEN_SLIDES = 4 }; /* few enough to stay in cache */
    const int64_t position = (int64_t)raw->position;
    bss_window window = *raw;
    window.frames = bss_min(frames, raw->frames);
    window.last = window.frames < frames;
    window.in = buffer->in;

    const int64_t end = position + (int64_t)window.frames;
    if ((size_t)(end - buffer->first) >
        bss_min(buffer->samples.frames - BSS_WINDOW_PADDING,
                WINDOWS_BETWEEN_SLIDES * (buffer->history + frames))) {
        slide_back(buffer, position - (int64_t)buffer->history);
    }
    float* fresh[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < buffer->samples.count; c++) {
        buffer->in[c] = frame_at(buffer, c, position);
        fresh[c] = frame_at(buffer, c, buffer->end);
        if (window.last) {
            memset(frame_at(buffer, c, end), 0,
                   sizeof(float) * BSS_WINDOW_PADDING * buffer->samples.type);
        }
    }
    if (end > buffer->end) {
        bss_engine_align(engine, raw, buffer->end - position, (size_t)(end - buffer->end), fresh);
        buffer->end = end;
    }
    return window;
}
