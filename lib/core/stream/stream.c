/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "stream/stage.h"

#include "base/denormals.h"
#include "base/numbers.h"
#include "base/status.h"
#include "math/signals.h"
#include "stream/command.h"

#include <string.h>

enum { VECTOR_FLOATS = 16, MAX_BREAKS = 16 };

struct bss_stream {
    bss_arena arena;
    bss_stage stage;
    const bss_sample_kernels* kernels;
    size_t channels;
    bss_sample_type type;

    /* Frames [start, end) of each buffer are waiting; the history lies before them. */
    bss_signals buffers;
    size_t start, end, size;
    uint64_t position; /* of `start` in the stream */
    bool finished, frozen;

    /* Frames [held_start, held_end) of a step that did not fit the caller's room. */
    bss_signals held;
    size_t held_start, held_end;

    uint64_t breaks[MAX_BREAKS];
    size_t break_count;
    double non_finite[BSS_MAX_CHANNELS];
};

bss_status bss_check_channels(size_t channels, bss_sample_type type, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "channels", (double)(ptrdiff_t)channels, 1, BSS_MAX_CHANNELS));
    return bss_check_range(error, "type", type, BSS_REAL, BSS_COMPLEX);
}

static size_t first_frame(const bss_stream* stream)
{
    return bss_round_up(stream->stage.history, VECTOR_FLOATS);
}

bss_status bss_stream_create(bss_arena* arena, const bss_stage* stage, size_t channels,
                             bss_sample_type type, bss_stream** stream, bss_error* error)
{
    bss_stream* self = BSS_TAKE(arena, bss_stream, 1);
    if (self) {
        *self = (bss_stream){.stage = *stage, .channels = channels, .type = type};
        self->kernels = bss_sample_kernels_select();
        self->start = self->end = first_frame(self);
        /* Room to spare, so that sliding the window back is rare. */
        self->size = 2 * (self->start + stage->reach) + stage->hop;
        self->buffers = bss_signals_take(arena, type, channels, self->size + BSS_WINDOW_PADDING);
        self->held = bss_signals_take(arena, type, stage->capacity, stage->hop);
    }
    if (!self || arena->failed) {
        bss_arena_free(arena);
        return bss_out_of_memory(error);
    }
    for (size_t c = 0; c < self->buffers.count; c++) {
        memset(self->buffers.at[c], 0, self->start * type * sizeof(float));
    }
    self->arena = *arena;
    *stream = self;
    return BSS_OK;
}

void bss_stream_destroy(bss_stream* stream)
{
    if (stream) {
        bss_arena_free(&stream->arena);
    }
}

size_t bss_stream_capacity(const bss_stream* stream)
{
    return stream->stage.capacity;
}

size_t bss_stream_outputs(const bss_stream* stream)
{
    const bss_stage* stage = &stream->stage;
    return stage->outputs ? stage->outputs(stage->state) : stage->capacity;
}

static size_t needed(const bss_stream* stream)
{
    const bss_stage* stage = &stream->stage;
    return stage->need ? bss_min(stage->need(stage->state), stage->reach) : stage->reach;
}

static bool window_is_ready(const bss_stream* stream)
{
    return stream->end - stream->start >= (stream->finished ? 1 : needed(stream));
}

bool bss_stream_pending(const bss_stream* stream)
{
    return stream->held_start < stream->held_end || window_is_ready(stream);
}

void bss_stream_finish(bss_stream* stream)
{
    stream->finished = true;
    for (size_t c = 0; c < stream->channels; c++) {
        memset(stream->buffers.at[c] + stream->end * stream->type, 0,
               sizeof(float) * BSS_WINDOW_PADDING * stream->type);
    }
}

void bss_stream_mark_break(bss_stream* stream, uint64_t frame)
{
    const size_t count = stream->break_count;
    if (count < MAX_BREAKS && (count == 0 || frame > stream->breaks[count - 1])) {
        stream->breaks[stream->break_count++] = frame;
    }
}

bss_status bss_stream_control(bss_stream* stream, const bss_command* command, bss_error* error)
{
    BSS_TRY(bss_stage_control(&stream->stage, stream->channels, command, error));
    if (command->kind != BSS_SET_BAND && command->kind != BSS_PIN) {
        stream->frozen = command->kind == BSS_FREEZE;
    }
    return BSS_OK;
}

static uint64_t next_break(bss_stream* stream, size_t frames)
{
    while (stream->break_count > 0 && stream->breaks[0] < stream->position) {
        memmove(stream->breaks, stream->breaks + 1, --stream->break_count * sizeof(uint64_t));
    }
    const bool within = stream->break_count > 0 && stream->breaks[0] < stream->position + frames;
    return within ? stream->breaks[0] : UINT64_MAX;
}

static void slide_back(bss_stream* stream)
{
    const size_t shift = stream->start - first_frame(stream);
    for (size_t c = 0; c < stream->channels; c++) {
        memmove(stream->buffers.at[c], stream->buffers.at[c] + shift * stream->type,
                (stream->end - shift) * stream->type * sizeof(float));
    }
    stream->start -= shift;
    stream->end -= shift;
}

/* Takes no more than the next window lacks, so that the samples are still in cache for it. */
static size_t take_input(bss_stream* stream, const float* const* channels, size_t from,
                         size_t frames)
{
    const size_t need = needed(stream);
    /* Sooner than it must, if the need is small, so as to cycle through less memory. */
    if (stream->start + need > bss_min(stream->size, 6 * (first_frame(stream) + need))) {
        slide_back(stream);
    }
    frames = bss_min(frames, stream->start + need - stream->end);
    for (size_t c = 0; c < stream->channels; c++) {
        stream->non_finite[c] += (double)stream->kernels->copy_finite(
            stream->buffers.at[c] + stream->end * stream->type, channels[c] + from * stream->type,
            frames * stream->type, BSS_LARGEST_SAMPLE);
    }
    stream->end += frames;
    return frames;
}

static size_t run_step(bss_stream* stream, float* const* outputs, size_t from)
{
    const float* in[BSS_MAX_CHANNELS];
    float* out[BSS_MAX_SOURCES];
    for (size_t c = 0; c < stream->channels; c++) {
        in[c] = stream->buffers.at[c] + stream->start * stream->type;
    }
    for (size_t i = 0; i < stream->stage.capacity; i++) {
        out[i] = outputs[i] + from * stream->type;
    }
    const size_t need = needed(stream);
    const size_t frames = bss_min(need, stream->end - stream->start);
    const bss_window window = {
        in, out, frames, frames < need, stream->position, next_break(stream, frames)};
    const size_t written = stream->stage.step(stream->stage.state, &window);
    stream->start += written;
    stream->position += written;
    return written;
}

static size_t give_held(bss_stream* stream, float* const* outputs, size_t from, size_t room)
{
    const size_t frames = bss_min(room, stream->held_end - stream->held_start);
    for (size_t i = 0; i < bss_stream_outputs(stream); i++) {
        memcpy(outputs[i] + from * stream->type,
               stream->held.at[i] + stream->held_start * stream->type,
               frames * stream->type * sizeof(float));
    }
    stream->held_start += frames;
    return frames;
}

static bss_progress pump(bss_stream* stream, const float* const* channels, size_t frames,
                         float* const* outputs, size_t room)
{
    bss_progress done = {0, 0};
    size_t used = bss_stream_outputs(stream);
    size_t before = 0;
    for (;;) {
        /* An output that has just come into use was silent until now. */
        for (; used < bss_stream_outputs(stream); used++) {
            memset(outputs[used], 0, before * stream->type * sizeof(float));
        }
        before = done.produced;
        const size_t free_room = room - done.produced;
        if (!bss_stream_pending(stream)) {
            if (stream->finished || done.consumed == frames) {
                return done;
            }
            done.consumed += take_input(stream, channels, done.consumed, frames - done.consumed);
        } else if (free_room == 0) {
            return done;
        } else if (stream->held_start < stream->held_end) {
            done.produced += give_held(stream, outputs, done.produced, free_room);
        } else if (free_room >= bss_min(stream->stage.hop, stream->end - stream->start)) {
            done.produced += run_step(stream, outputs, done.produced);
        } else {
            stream->held_start = 0;
            stream->held_end = run_step(stream, stream->held.at, 0);
        }
    }
}

bss_progress bss_stream_process(bss_stream* stream, const float* const* channels, size_t frames,
                                float* const* outputs, size_t room)
{
    const unsigned callers_mode = bss_flush_denormals();
    const bss_progress done = pump(stream, channels, frames, outputs, room);
    bss_restore_denormals(callers_mode);
    return done;
}

void bss_stream_report(const bss_stream* stream, const bss_listener* listener)
{
    bss_fields fields;
    fields.count = 0;
    stream->stage.report(stream->stage.state, &fields);
    if (stream->stage.control) {
        bss_add_integer(&fields, "frozen", stream->frozen);
    }
    bss_add_numbers(&fields, "non_finite", stream->non_finite, stream->channels);
    bss_announce(listener, "status", stream->position, BSS_WHOLE_STREAM, &fields);
}
