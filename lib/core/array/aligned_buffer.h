/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Turns the stream's raw windows into aligned ones, aligning each frame once. */
#pragma once

#include "array/alignment.h"

typedef struct {
    bss_signals samples;
    size_t history;
    int64_t first, end;    /* the stream's frames that `samples` holds */
    bss_alignment earlier; /* serves the frames before `earlier_to` */
    int64_t earlier_to;
    const float* in[BSS_MAX_CHANNELS];
} bss_aligned_buffer;

bss_aligned_buffer bss_aligned_buffer_take(bss_arena* arena, bss_sample_type type, size_t channels,
                                           size_t most_history, size_t reach);
void bss_aligned_buffer_restart(bss_aligned_buffer* buffer, uint64_t position, size_t history);

/* `frames` frames at the raw window's position, or what is left of the input. */
bss_window bss_aligned_buffer_window(bss_aligned_buffer* buffer, const bss_aligner* aligner,
                                     const bss_alignment* alignment, const bss_window* raw,
                                     size_t frames);

/* After a jump of the alignment: has the buffer filled afresh, and tells the stage that reads it.
 * The delays were right up to the frame `held_to`, if that is above 0. */
void bss_realign_stage(const bss_stage* stage, const bss_alignment* before,
                       const bss_alignment* after, double held_to, const bss_window* raw,
                       bss_aligned_buffer* buffer);
