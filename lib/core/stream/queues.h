/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The input that waits for a stage: a queue for each channel, with its history before it. */
#pragma once

#include "math/signals.h"
#include "stream/stage.h"

typedef struct {
    size_t start, end; /* of the frames that wait, in its buffer */
    int64_t slipped;   /* frames that it has given beyond the first channel, for the same output */
    double non_finite;
} bss_queue;

typedef struct bss_queues {
    const bss_sample_kernels* kernels;
    bss_signals buffers;
    bss_queue of[BSS_MAX_CHANNELS];
    size_t history, backlog;
    size_t cycle; /* frames of each buffer that are in use while there is no backlog */
    bool finished;
} bss_queues;

bss_queues bss_queues_take(bss_arena* arena, const bss_stage* stage, size_t channels,
                           bss_sample_type type);

static inline size_t bss_queue_length(const bss_queues* queues, size_t channel)
{
    return queues->of[channel].end - queues->of[channel].start;
}

size_t bss_shortest_queue(const bss_queues* queues);

/* How many of the `offered` frames to take from each channel, on the way to a window of `need`.
 * Returns whether there are any. */
bool bss_queues_plan(const bss_queues* queues, size_t need, const size_t* offered, size_t* taken);
void bss_queue_add(bss_queues* queues, size_t channel, const float* samples, size_t frames,
                   size_t need);

/* Makes every queue as long as the first, with zeros where it must, and pads them. */
void bss_queues_finish(bss_queues* queues);

/* Moves a channel's window on by `frames`, or back if that is negative. False if it cannot be, as
 * when the other channels' backlog is full. The stage's step must then return 0. */
bool bss_queue_slip(bss_queues* queues, size_t channel, ptrdiff_t frames);
