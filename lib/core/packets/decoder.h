/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a receiver supplies to the driver for samples in, messages out. The driver cleans the input,
 * cuts it into equal steps, flushes the end, and keeps a live stream in time. */
#pragma once

#include "base/arena.h"
#include "base/coverage.h"
#include "base/fields.h"

#include <gnuradio/bss/core/receiver.h>

#define BSS_NO_BREAK UINT64_MAX

typedef struct {
    /* Each has `step_frames` finite frames and starts on 64 bytes. The step may overwrite them. */
    float* const* channels;
    uint64_t position; /* of the first frame in the stream, a multiple of `step_frames` */
    size_t frames;     /* that are input. Fewer only past the end, and the rest are zeros */
    double effort;     /* 1, falling to 0 as a live stream gets behind */
    uint64_t break_at; /* the step's last frame that follows a gap or a retune, or BSS_NO_BREAK */
    double frequency;  /* Hz, of the centre from `break_at` on; NaN if there was no retune */
    bss_coverage coverage;
} bss_step;

typedef struct {
    size_t channels;
    bss_sample_type type;
    double rate;           /* frames a second */
    double time_share;     /* 0 to 1; with 0 the effort is always 1 */
    bss_listener listener; /* for "overload"; the decoder announces its own messages */

    bool only_reads; /* its channels, and needs no alignment of them, which may spare a copy */
    size_t step_frames;
    size_t flush_frames; /* zeros that must follow the input, for the last messages to come out */

    void* state;
    /* Returns how many pieces of work it gave up because the effort was below 1. */
    size_t (*step)(void* state, const bss_step* step);
    void (*finish)(void* state); /* after the last step; may be NULL */
    void (*report)(const void* state, bss_fields* fields);
    /* Only for a decoder that cleans and cuts the input itself: how many samples were bad. Its
     * steps are the caller's own samples, up to `step_frames` of them, and are not flushed. */
    uint64_t (*bad_samples)(const void* state);
} bss_decoder;

/* Takes over the arena, which holds the decoder's state, and frees it on failure. Checks
 * `arena->failed`, the channels and the time share. */
bss_status bss_receiver_create(bss_arena* arena, const bss_decoder* decoder,
                               bss_receiver** receiver, bss_error* error);
