/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A decoder becomes a stage with no outputs, behind the calibrator, in a stream of its own. */
#include "array/calibrated.h"

#include "base/numbers.h"
#include "math/signals.h"

#include <string.h>

enum { MOST_BREAKS = 64 };

typedef struct {
    uint64_t frame;
    double frequency;
} retune;

typedef struct {
    bss_decoder inner;
    bss_stage outer;
    bss_stream* stream;
    bss_signals buffers;
    bss_step step; /* the next */
    uint64_t frames;
    retune breaks[MOST_BREAKS]; /* that are still on their way */
    size_t break_count, shed;
} relay;

/* With `frames` in the buffers. */
static void run_inner(relay* self, size_t frames)
{
    bss_step* step = &self->step;
    const size_t type = self->inner.type;
    for (size_t c = 0; c < self->inner.channels; c++) {
        memset(self->buffers.at[c] + frames * type, 0,
               (self->inner.step_frames - frames) * type * sizeof(float));
    }
    const bool breaks =
        self->break_count > 0 && self->breaks[0].frame < step->position + self->inner.step_frames;
    step->frames = frames;
    step->break_at = breaks ? self->breaks[0].frame : BSS_NO_BREAK;
    step->frequency = breaks ? self->breaks[0].frequency : NAN;
    if (breaks) {
        memmove(self->breaks, self->breaks + 1, --self->break_count * sizeof(retune));
    }
    self->shed += self->inner.step(self->inner.state, step);
    step->position += self->inner.step_frames;
}

static size_t pass_on(void* state, const bss_window* window)
{
    relay* self = state;
    const bool in_place = self->inner.only_reads && window->frames == self->inner.step_frames;
    for (size_t c = 0; c < self->inner.channels && !in_place; c++) {
        memcpy(self->buffers.at[c], window->in[c],
               window->frames * self->inner.type * sizeof(float));
    }
    self->step.channels = in_place ? (float* const*)window->in : self->buffers.at;
    self->step.coverage = window->coverage;
    run_inner(self, window->frames);
    self->step.channels = self->buffers.at;
    return window->frames;
}

static void report_inner(void* state, bss_fields* fields)
{
    const relay* self = state;
    self->inner.report(self->inner.state, fields);
}

/* Of a step's breaks the decoder hears the last, with the last frequency. */
static void add_break(relay* self, retune next)
{
    const size_t step_frames = self->inner.step_frames;
    const retune* last = &self->breaks[bss_max(self->break_count, 1) - 1];
    if (self->break_count == MOST_BREAKS ||
        (self->break_count > 0 && last->frame / step_frames == next.frame / step_frames)) {
        next.frequency = isnan(next.frequency) ? last->frequency : next.frequency;
        self->break_count--;
    }
    self->breaks[self->break_count++] = next;
    bss_stream_mark_break(self->stream, next.frame);
}

static size_t step(void* state, const bss_step* input)
{
    relay* self = state;
    if (input->break_at != BSS_NO_BREAK) {
        add_break(self, (retune){input->break_at, input->frequency});
    }
    self->step.effort = input->effort;
    self->shed = 0;
    self->frames += input->frames;
    bss_stream_process(self->stream, (const float* const*)input->channels, input->frames, NULL,
                       SIZE_MAX);
    return self->shed;
}

static void finish(void* state)
{
    relay* self = state;
    bss_stream_finish(self->stream);
    bss_stream_process(self->stream, NULL, 0, NULL, SIZE_MAX);
    while (self->step.position < self->frames + self->inner.flush_frames) {
        run_inner(self, 0);
    }
    if (self->inner.finish) {
        self->inner.finish(self->inner.state);
    }
}

static void report(const void* state, bss_fields* fields)
{
    const relay* self = state;
    self->outer.report(self->outer.state, fields);
}

static uint64_t bad_samples(const void* state)
{
    return bss_stream_non_finite(((const relay*)state)->stream);
}

static void destroy_stream(void* stream)
{
    bss_stream_destroy(stream);
}

void bss_calibrate_decoder(size_t most_delay, bss_arena* arena, bss_decoder* decoder)
{
    relay* self = decoder->channels > 1 && !arena->failed ? BSS_TAKE(arena, relay, 1) : NULL;
    if (!self) {
        return;
    }
    self->inner = *decoder;
    self->buffers = bss_signals_take(arena, decoder->type, decoder->channels, decoder->step_frames);
    self->step = (bss_step){self->buffers.at, .effort = 1};
    self->outer = (bss_stage){.state = self,
                              .reach = decoder->step_frames,
                              .hop = decoder->step_frames,
                              .step = pass_on,
                              .report = report_inner};
    bss_arena own = {0};
    const bss_calibrated_config config = {decoder->channels, decoder->type, decoder->rate,
                                          .most_delay = most_delay};
    bss_calibrate_stage(&config, &own, &self->outer);
    if (bss_stream_create(&own, &self->outer, decoder->channels, decoder->type, &self->stream,
                          NULL) != BSS_OK) {
        arena->failed = true;
        return;
    }
    bss_arena_own(arena, self->stream, destroy_stream);
    decoder->state = self;
    decoder->flush_frames = 0;
    decoder->step = step;
    decoder->finish = finish;
    decoder->report = report;
    decoder->bad_samples = bad_samples;
}
