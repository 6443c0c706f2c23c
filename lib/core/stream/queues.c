/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "stream/queues.h"

#include "base/numbers.h"

#include <string.h>

enum { VECTOR_FLOATS = 16, WINDOWS_BETWEEN_SLIDES = 10 };

static float* frame_at(const bss_queues* self, size_t channel, size_t frame)
{
    return self->buffers.at[channel] + frame * self->buffers.type;
}

static size_t bytes_of(const bss_queues* self, size_t frames)
{
    return frames * self->buffers.type * sizeof(float);
}

bss_queues bss_queues_take(bss_arena* arena, const bss_stage* stage, size_t channels,
                           bss_sample_type type)
{
    bss_queues self = {.kernels = bss_sample_kernels_select(),
                       .history = bss_round_up(stage->history, VECTOR_FLOATS),
                       .backlog = stage->backlog};
    /* Room to spare, so that sliding the window back is rare. */
    self.cycle = 2 * (self.history + stage->reach) + stage->hop;
    self.buffers =
        bss_signals_take(arena, type, channels, self.cycle + self.backlog + BSS_WINDOW_PADDING);
    for (size_t c = 0; c < channels && !arena->failed; c++) {
        self.of[c].start = self.of[c].end = self.history;
        memset(self.buffers.at[c], 0, bytes_of(&self, self.history));
    }
    return self;
}

size_t bss_shortest_queue(const bss_queues* queues)
{
    size_t shortest = SIZE_MAX;
    for (size_t c = 0; c < queues->buffers.count; c++) {
        shortest = bss_min(shortest, bss_queue_length(queues, c));
    }
    return shortest;
}

/* The queues fill in step, and no further than the window, so that the samples are still in cache
 * for it. But while one channel runs dry the others may give as much as it has: they may all come
 * from one source, which cannot go on until they have. */
bool bss_queues_plan(const bss_queues* queues, size_t need, const size_t* offered, size_t* taken)
{
    int64_t level = (int64_t)need;
    int64_t even = INT64_MAX;
    for (size_t c = 0; c < queues->buffers.count; c++) {
        const int64_t most =
            (int64_t)(bss_queue_length(queues, c) + bss_min(offered[c], INT32_MAX));
        level = most < level ? most : level;
        even = most + queues->of[c].slipped < even ? most + queues->of[c].slipped : even;
    }
    const int64_t fullest = level + (level < (int64_t)need ? (int64_t)queues->backlog : 0);
    bool any = false;
    for (size_t c = 0; c < queues->buffers.count; c++) {
        const size_t length = bss_queue_length(queues, c);
        const size_t wanted = (size_t)bss_clamp((double)(even - queues->of[c].slipped),
                                                (double)level, (double)fullest);
        taken[c] = wanted - bss_min(wanted, length);
        any |= taken[c] > 0;
    }
    return any;
}

/* Brings the frame `from`, which may lie before the buffer, to the end of the history. */
static void slide(bss_queues* self, size_t channel, ptrdiff_t from)
{
    bss_queue* queue = &self->of[channel];
    const ptrdiff_t oldest = from - (ptrdiff_t)self->history;
    const size_t missing = oldest < 0 ? (size_t)-oldest : 0;
    const size_t first = oldest < 0 ? 0 : (size_t)oldest;
    memmove(frame_at(self, channel, missing), frame_at(self, channel, first),
            bytes_of(self, queue->end - first));
    memset(frame_at(self, channel, 0), 0, bytes_of(self, missing));
    queue->start = self->history;
    queue->end += missing - first;
}

void bss_queue_add(bss_queues* queues, size_t channel, const float* samples, size_t frames,
                   size_t need)
{
    bss_queue* queue = &queues->of[channel];
    /* Sooner than it must, if the need is small, so as to cycle through less memory. */
    const size_t kept = queues->history + bss_max(need, bss_queue_length(queues, channel));
    if (queue->start + need > bss_min(queues->cycle, WINDOWS_BETWEEN_SLIDES * kept)) {
        slide(queues, channel, (ptrdiff_t)queue->start);
    }
    queue->non_finite +=
        (double)queues->kernels->copy_finite(frame_at(queues, channel, queue->end), samples,
                                             frames * queues->buffers.type, BSS_LARGEST_SAMPLE);
    queue->end += frames;
}

void bss_queues_finish(bss_queues* queues)
{
    const size_t length = bss_queue_length(queues, 0);
    queues->finished = true;
    for (size_t c = 0; c < queues->buffers.count; c++) {
        bss_queue* queue = &queues->of[c];
        const size_t kept = bss_min(length, bss_queue_length(queues, c));
        if (kept < length) {
            slide(queues, c, (ptrdiff_t)queue->start);
        }
        memset(frame_at(queues, c, queue->start + kept), 0,
               bytes_of(queues, length - kept + BSS_WINDOW_PADDING));
        queue->end = queue->start + length;
    }
}

bool bss_queue_slip(bss_queues* queues, size_t channel, ptrdiff_t frames)
{
    bss_queue* queue = &queues->of[channel];
    const ptrdiff_t length = (ptrdiff_t)bss_queue_length(queues, channel) - frames;
    bool fits = length >= 0 && !queues->finished;
    for (size_t c = 0; c < queues->buffers.count; c++) {
        const ptrdiff_t apart = (ptrdiff_t)bss_queue_length(queues, c) - length;
        fits &= c == channel || (size_t)(apart < 0 ? -apart : apart) <= queues->backlog;
    }
    if (!fits) {
        return false;
    }
    if (frames < 0) {
        slide(queues, channel, (ptrdiff_t)queue->start + frames);
    } else {
        queue->start += (size_t)frames;
    }
    queue->slipped += frames;
    return true;
}
