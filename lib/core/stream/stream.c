/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "stream/stage.h"

#include "base/denormals.h"
#include "base/numbers.h"
#include "base/status.h"
#include "stream/command.h"
#include "stream/queues.h"

#include <gnuradio/bss/core/clocks.h>

#include <string.h>

enum { MAX_BREAKS = 16 };

struct bss_stream {
    bss_arena arena;
    bss_stage stage;
    size_t channels;
    bss_sample_type type;

    bss_queues queues;
    uint64_t position; /* of the window in the stream */
    bool frozen;

    /* Frames [held_start, held_end) of a step that did not fit the caller's room. */
    bss_signals held;
    size_t held_start, held_end;

    uint64_t breaks[MAX_BREAKS];
    size_t break_count;
};

bss_status bss_check_channels(size_t channels, bss_sample_type type, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "channels", (double)(ptrdiff_t)channels, 1, BSS_MAX_CHANNELS));
    return bss_check_range(error, "type", type, BSS_REAL, BSS_COMPLEX);
}

bss_status bss_stream_create(bss_arena* arena, const bss_stage* stage, size_t channels,
                             bss_sample_type type, bss_stream** stream, bss_error* error)
{
    bss_stream* self = BSS_TAKE(arena, bss_stream, 1);
    if (self) {
        *self = (bss_stream){.stage = *stage, .channels = channels, .type = type};
        self->queues = bss_queues_take(arena, stage, channels, type);
        self->held = bss_signals_take(arena, type, stage->capacity, stage->hop);
    }
    if (!self || arena->failed) {
        bss_arena_free(arena);
        return bss_out_of_memory(error);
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
    return bss_shortest_queue(&stream->queues) >= (stream->queues.finished ? 1 : needed(stream));
}

bool bss_stream_pending(const bss_stream* stream)
{
    return stream->held_start < stream->held_end || window_is_ready(stream);
}

void bss_stream_finish(bss_stream* stream)
{
    bss_queues_finish(&stream->queues);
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

bool bss_stream_would_take(const bss_stream* stream, const size_t* frames)
{
    size_t taken[BSS_MAX_CHANNELS];
    return !stream->queues.finished &&
           bss_queues_plan(&stream->queues, needed(stream), frames, taken);
}

uint64_t bss_stream_next_frame(const bss_stream* stream, size_t channel)
{
    return stream->position + bss_queue_length(&stream->queues, channel);
}

uint64_t bss_stream_non_finite(const bss_stream* stream)
{
    uint64_t count = 0;
    for (size_t c = 0; c < stream->channels; c++) {
        count += (uint64_t)stream->queues.of[c].non_finite;
    }
    return count;
}

/* What is left of a call's input. */
typedef struct {
    const float* const* channels;
    size_t taken[BSS_MAX_CHANNELS], left[BSS_MAX_CHANNELS];
    bool evenly; /* as many frames must be taken from each channel */
} offer;

static bool take_input(bss_stream* stream, offer* input)
{
    bss_queues* queues = &stream->queues;
    const size_t need = needed(stream);
    const size_t even = bss_min(input->left[0], need - bss_shortest_queue(queues));
    size_t frames[BSS_MAX_CHANNELS] = {0};
    if (queues->finished ||
        !(input->evenly ? even > 0 : bss_queues_plan(queues, need, input->left, frames))) {
        return false;
    }
    for (size_t c = 0; c < stream->channels; c++) {
        const size_t count = input->evenly ? even : frames[c];
        if (count > 0) {
            bss_queue_add(queues, c, input->channels[c] + input->taken[c] * stream->type, count,
                          need);
        }
        input->taken[c] += count;
        input->left[c] -= count;
    }
    return true;
}

static size_t run_step(bss_stream* stream, float* const* outputs, size_t from)
{
    const float* in[BSS_MAX_CHANNELS];
    float* out[BSS_MAX_SOURCES];
    bss_queues* queues = &stream->queues;
    for (size_t c = 0; c < stream->channels; c++) {
        in[c] = queues->buffers.at[c] + queues->of[c].start * stream->type;
    }
    for (size_t i = 0; i < stream->stage.capacity; i++) {
        out[i] = outputs[i] + from * stream->type;
    }
    const size_t need = needed(stream);
    const size_t frames = bss_min(need, bss_shortest_queue(queues));
    const bss_window window = {in,
                               out,
                               frames,
                               frames < need,
                               stream->position,
                               next_break(stream, frames),
                               .queues = queues};
    const size_t written = stream->stage.step(stream->stage.state, &window);
    for (size_t c = 0; c < stream->channels; c++) {
        queues->of[c].start += written;
    }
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

/* Returns the frames written to each output. */
static size_t pump(bss_stream* stream, offer* input, float* const* outputs, size_t room)
{
    const unsigned callers_mode = bss_flush_denormals();
    const size_t* hop = stream->stage.next_hop ? stream->stage.next_hop : &stream->stage.hop;
    size_t used = bss_stream_outputs(stream);
    size_t produced = 0;
    size_t before = 0;
    for (bool goes_on = true; goes_on;) {
        /* An output that has just come into use was silent until now. */
        for (; used < bss_stream_outputs(stream); used++) {
            memset(outputs[used], 0, before * stream->type * sizeof(float));
        }
        before = produced;
        const size_t free_room = room - produced;
        if (!bss_stream_pending(stream)) {
            goes_on = take_input(stream, input);
        } else if (free_room == 0) {
            goes_on = false;
        } else if (stream->held_start < stream->held_end) {
            produced += give_held(stream, outputs, produced, free_room);
        } else if (free_room >= bss_min(*hop, bss_shortest_queue(&stream->queues))) {
            produced += run_step(stream, outputs, produced);
        } else {
            stream->held_start = 0;
            stream->held_end = run_step(stream, stream->held.at, 0);
        }
    }
    bss_restore_denormals(callers_mode);
    return produced;
}

bss_progress bss_stream_process(bss_stream* stream, const float* const* channels, size_t frames,
                                float* const* outputs, size_t room)
{
    offer input = {channels, .left = {frames}, .evenly = true};
    const size_t produced = pump(stream, &input, outputs, room);
    return (bss_progress){input.taken[0], produced};
}

size_t bss_stream_process_each(bss_stream* stream, const float* const* channels, size_t* frames,
                               float* const* outputs, size_t room)
{
    offer input = {channels, .evenly = false};
    memcpy(input.left, frames, stream->channels * sizeof *frames);
    const size_t produced = pump(stream, &input, outputs, room);
    memcpy(frames, input.taken, stream->channels * sizeof *frames);
    return produced;
}

void bss_stream_report(const bss_stream* stream, const bss_listener* listener)
{
    bss_fields fields;
    fields.count = 0;
    stream->stage.report(stream->stage.state, &fields);
    if (stream->stage.control) {
        bss_add_integer(&fields, "frozen", stream->frozen);
    }
    double non_finite[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < stream->channels; c++) {
        non_finite[c] = stream->queues.of[c].non_finite;
    }
    bss_add_numbers(&fields, "non_finite", non_finite, stream->channels);
    bss_announce(listener, "status", stream->position, BSS_WHOLE_STREAM, &fields);
}
