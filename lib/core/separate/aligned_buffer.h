/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Turns the stream's raw windows into aligned ones, aligning each frame once. */
#pragma once

#include "track/engine.h"

typedef struct {
    bss_signals samples;
    size_t history;
    int64_t first, end; /* the stream's frames that `samples` holds */
    const float* in[BSS_MAX_CHANNELS];
} bss_aligned_buffer;

bss_aligned_buffer bss_aligned_buffer_take(bss_arena* arena, bss_sample_type type, size_t channels,
                                           size_t most_history, size_t reach);
void bss_aligned_buffer_restart(bss_aligned_buffer* buffer, uint64_t position, size_t history);

/* `frames` frames at the raw window's position, or what is left of the input. */
bss_window bss_aligned_buffer_window(bss_aligned_buffer* buffer, bss_engine* engine,
                                     const bss_window* raw, size_t frames);
