/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the stream driver runs: something that turns windows of input into output.
 *
 * The driver owns the buffers. It calls `step` with exactly the window that `need` asked for, or
 * with what is left once the input has ended, so a stage never sees how the stream was cut. */
#pragma once

#include "base/arena.h"
#include "base/coverage.h"
#include "base/fields.h"

#include <gnuradio/bss/core/control.h>

/* Zeros that can be read past the end of the input. */
enum { BSS_WINDOW_PADDING = 256 };

typedef struct {
    /* At the next frame to put out; always finite. The `history` frames before it can be read too,
     * and are zeros before the start of the stream. */
    const float* const* in;
    float* const* out; /* `capacity` outputs, each with room for the lesser of `hop` and `frames` */
    size_t frames;     /* from in[c][0] on, at least 1; fewer than needed only if `last` */
    bool last;         /* the input ended short of the need: BSS_WINDOW_PADDING zeros follow */
    uint64_t position; /* of in[c][0] in the stream */
    uint64_t break_at; /* a break that the radio has marked within the window, else UINT64_MAX */
    struct bss_queues* queues; /* that `in` lies in, for a stage that slips (queues.h) */
    bss_coverage coverage;
} bss_window;

typedef struct {
    void* state;
    size_t history;         /* frames kept behind the window */
    size_t reach;           /* the most frames that `need` asks for */
    size_t hop;             /* the most frames that a step puts out */
    const size_t* next_hop; /* optional: the most that the next step does, which may be far less */
    size_t capacity;        /* the most outputs */
    size_t backlog; /* frames by which slips may leave one channel's queue longer than another's */

    /* Frames wanted in the next window. NULL always asks for `reach`. */
    size_t (*need)(const void* state);
    /* Returns the frames written to each output in use, by which the window then moves on: at most
     * `hop` and window->frames. It returns 0 only after a change that lets the next call go on. */
    size_t (*step)(void* state, const bss_window* window);
    /* Outputs in use, which never falls. NULL means `capacity`. */
    size_t (*outputs)(const void* state);
    /* Adds to the status. Separators give at least "sources" and, once they have them, "mixing"
     * (channels x sources) and "unmixing"; and a "warning" if the result is in doubt. */
    void (*report)(void* state, bss_fields* fields);
    /* Obeys a command, between steps or before the first; it is in range, and its frequencies are
     * in cycles a sample. False, or a NULL hook, refuses it. It may change `need`. */
    bool (*control)(void* state, const bss_command* command);

    /* Optional. Says that the channels of the next window, history and all, are taken so many
     * frames later than they were. */
    void (*realign)(void* state, const double* frames);

    double rate; /* frames a second, or 0 if unknown; a method need not fill it in */
} bss_stage;

/* Wraps a stage whose memory is in `arena`, which the stream takes over, even on failure. */
bss_status bss_stream_create(bss_arena* arena, const bss_stage* stage, size_t channels,
                             bss_sample_type type, bss_stream** stream, bss_error* error);

/* The samples so far that were not finite, over all channels. */
uint64_t bss_stream_non_finite(const bss_stream* stream);

/* Refuses a channel count or sample type that no stream can have. */
bss_status bss_check_channels(size_t channels, bss_sample_type type, bss_error* error);
