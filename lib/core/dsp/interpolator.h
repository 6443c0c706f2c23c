/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reads a signal between its samples, through a low-pass filter: a polyphase table, interpolated
 * linearly between its phases. That adds errors under -70 dB up to 0.3 cycles a sample. */
#pragma once

#include "base/arena.h"
#include "dsp/kernels.h"
#include "dsp/lowpass.h"

typedef struct {
    const bss_dsp_kernels* kernels;
    bss_sample_type type;
    bss_lowpass filter;
    bool has_table;
    bss_fixed row_fraction; /* for which `row` was made */
    float *table, *row, *edge;
} bss_interpolator;

bss_interpolator bss_interpolator_take(bss_arena* arena, bss_sample_type type, size_t most_taps);

/* The filter's length is a multiple of 8, or of 16 for real signals. Its table is made on first
 * use, and kept if the filter is the same as before. */
void bss_interpolator_set(bss_interpolator* interpolator, bss_lowpass filter);

/* out[k] is the filtered signal at time start + k step, in samples from in[0]; step >= 0. Beyond
 * its `frames` samples the signal is taken to hold its first and its last value. */
void bss_interpolate(bss_interpolator* interpolator, const float* in, size_t frames, double start,
                     double step, float* out, size_t count);

/* The same for streams, in fixed point and with no edges: `position` is that of the first tap, so
 * an output stands length / 2 - 1 samples later. */
void bss_interpolate_fixed(bss_interpolator* interpolator, const float* in, bss_fixed position,
                           bss_fixed step, float* out, size_t count);
