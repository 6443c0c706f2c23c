/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "packets/decoder.h"

#include "base/denormals.h"
#include "base/numbers.h"
#include "base/status.h"
#include "math/signals.h"

#include <string.h>
#include <time.h>

/* Seconds. */
#define HARMLESS_LAG 0.1 /* that a radio's buffers hide */
#define HOPELESS_LAG 0.3 /* at which no effort is left */
#define WARNING_INTERVAL 10.0

struct bss_receiver {
    bss_arena arena;
    bss_decoder decoder;
    const bss_sample_kernels* kernels;
    bss_signals buffers;
    bss_step step; /* the one being filled */
    bool finished;

    double lag;          /* seconds by which the work is behind its share of the time */
    double next_warning; /* seconds of signal */
    uint64_t frames, bad_samples, shed;
};

static bss_status check(const bss_arena* arena, const bss_decoder* decoder, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "channels", (double)decoder->channels, 1, BSS_MAX_CHANNELS));
    BSS_TRY(bss_check_range(error, "time_share", decoder->time_share, 0, 1));
    return arena->failed ? bss_out_of_memory(error) : BSS_OK;
}

bss_status bss_receiver_create(bss_arena* arena, const bss_decoder* decoder,
                               bss_receiver** receiver, bss_error* error)
{
    bss_receiver* self = BSS_TAKE(arena, bss_receiver, 1);
    const bss_signals buffers =
        bss_signals_take(arena, decoder->type, bss_min(decoder->channels, BSS_MAX_CHANNELS),
                         decoder->bad_samples ? 0 : decoder->step_frames);
    const bss_status status = check(arena, decoder, error);
    if (status != BSS_OK) {
        bss_arena_free(arena);
        return status;
    }
    *self = (bss_receiver){*arena, *decoder, bss_sample_kernels_select(), .buffers = buffers};
    self->step =
        (bss_step){self->buffers.at, .effort = 1, .break_at = BSS_NO_BREAK, .frequency = NAN};
    *receiver = self;
    return BSS_OK;
}

void bss_receiver_destroy(bss_receiver* receiver)
{
    if (receiver) {
        bss_arena_free(&receiver->arena);
    }
}

size_t bss_receiver_channels(const bss_receiver* receiver)
{
    return receiver->decoder.channels;
}

bss_sample_type bss_receiver_type(const bss_receiver* receiver)
{
    return receiver->decoder.type;
}

static double signal_seconds(const bss_receiver* self)
{
    return (double)self->frames / self->decoder.rate;
}

static double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void announce_status(const bss_receiver* self, const char* name,
                            const bss_listener* listener)
{
    const bss_decoder* decoder = &self->decoder;
    const uint64_t bad_samples =
        decoder->bad_samples ? decoder->bad_samples(decoder->state) : self->bad_samples;
    bss_fields fields = {0};
    bss_add_number(&fields, "seconds", signal_seconds(self));
    decoder->report(decoder->state, &fields);
    bss_add_integer(&fields, "shed", (int64_t)self->shed);
    bss_add_integer(&fields, "bad_samples", (int64_t)bad_samples);
    bss_announce(listener, name, self->frames, BSS_WHOLE_STREAM, &fields);
}

static size_t run_step(bss_receiver* self)
{
    bss_step* step = &self->step;
    const unsigned callers_mode = bss_flush_denormals();
    const size_t shed = self->decoder.step(self->decoder.state, step);
    bss_restore_denormals(callers_mode);
    step->position += self->decoder.bad_samples ? step->frames : self->decoder.step_frames;
    step->frames = 0;
    step->break_at = BSS_NO_BREAK;
    step->frequency = NAN;
    self->shed += shed;
    return shed;
}

/* The further the work falls behind, the less effort the next step gets. */
static void run_step_in_time(bss_receiver* self)
{
    const bss_decoder* decoder = &self->decoder;
    const double began = wall_seconds();
    const double allowed = decoder->time_share * (double)self->step.frames / decoder->rate;
    const size_t shed = run_step(self);
    self->lag = bss_clamp(self->lag + wall_seconds() - began - allowed, 0, 2 * HOPELESS_LAG);
    self->step.effort = bss_clamp((HOPELESS_LAG - self->lag) / (HOPELESS_LAG - HARMLESS_LAG), 0, 1);
    if (shed > 0 && signal_seconds(self) >= self->next_warning) {
        self->next_warning = signal_seconds(self) + WARNING_INTERVAL;
        announce_status(self, "overload", &decoder->listener);
    }
}

void bss_receiver_process(bss_receiver* receiver, const float* const* channels, size_t frames)
{
    const bss_decoder* decoder = &receiver->decoder;
    bss_step* step = &receiver->step;
    for (size_t at = 0; at < frames && !receiver->finished;) {
        const size_t count = bss_min(frames - at, decoder->step_frames - step->frames);
        for (size_t c = 0; c < decoder->channels; c++) {
            const float* given = channels[c] + decoder->type * at;
            if (decoder->bad_samples) {
                receiver->buffers.at[c] = (float*)given;
            } else {
                receiver->bad_samples += receiver->kernels->copy_finite(
                    step->channels[c] + decoder->type * step->frames, given, decoder->type * count,
                    BSS_LARGEST_SAMPLE);
            }
        }
        at += count;
        receiver->frames += count;
        step->frames += count;
        const bool is_due = step->frames == decoder->step_frames || decoder->bad_samples;
        if (is_due && decoder->time_share > 0) {
            run_step_in_time(receiver);
        } else if (is_due) {
            run_step(receiver);
        }
    }
}

void bss_receiver_mark_break(bss_receiver* receiver)
{
    receiver->step.break_at = receiver->frames;
}

void bss_receiver_retune(bss_receiver* receiver, double frequency)
{
    bss_receiver_mark_break(receiver);
    receiver->step.frequency = isfinite(frequency) ? frequency : NAN;
}

void bss_receiver_finish(bss_receiver* receiver)
{
    const bss_decoder* decoder = &receiver->decoder;
    bss_step* step = &receiver->step;
    if (receiver->finished) {
        return;
    }
    receiver->finished = true;
    while (step->position < receiver->frames + decoder->flush_frames) {
        for (size_t c = 0; c < decoder->channels; c++) {
            memset(step->channels[c] + decoder->type * step->frames, 0,
                   (decoder->step_frames - step->frames) * decoder->type * sizeof(float));
        }
        run_step(receiver);
    }
    if (decoder->finish) {
        decoder->finish(decoder->state);
    }
}

void bss_receiver_report(const bss_receiver* receiver, const bss_listener* listener)
{
    announce_status(receiver, "status", listener);
}
