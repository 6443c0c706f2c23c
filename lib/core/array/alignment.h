/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Undoes what differs from one receiver channel to the next: DC, delay, clock and oscillator. */
#pragma once

#include "dsp/lowpass.h"
#include "kernels/products.h"
#include "math/gaps.h"
#include "stream/stage.h"

enum { BSS_INTERPOLATOR_REACH = 12, BSS_LEAD_MARGIN = 80 };

/* Aligned frame n is (raw frame n + delay, less dc) * exp(-j phase), with the delay and
 * the phase moving as n does. */
typedef struct {
    double delay, drift; /* samples, and samples a sample */
    double phase, rate;  /* radians, and radians a sample */
    double complex dc;
    double since;   /* the raw frame from which this delay holds */
    double slipped; /* whole samples of further delay, which the stream has taken up */
} bss_channel_offsets;

typedef struct {
    double epoch; /* the frame for which delays and phases are given */
    bss_channel_offsets channel[BSS_MAX_CHANNELS];
} bss_alignment;

/* Some of the channels. */
typedef struct {
    size_t count;
    size_t at[BSS_MAX_CHANNELS];
} bss_channel_list;

bss_channel_list bss_all_channels(size_t channels);

/* A channel's last taps, which a steady delay uses again. */
typedef struct {
    double fraction; /* 0 before any */
    float taps[2 * BSS_INTERPOLATOR_REACH];
} bss_delay_taps;

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    bss_lowpass interpolator;
    size_t history; /* frames that can be read before a window */
    bss_signals scratch, edge;
    bss_delay_taps* taps;
} bss_aligner;

bss_aligner bss_aligner_take(bss_arena* arena, bss_sample_type type, size_t channels,
                             size_t most_frames, size_t history);

void bss_alignment_move_to(bss_alignment* alignment, double epoch);
double bss_alignment_delay(const bss_alignment* alignment, size_t channel, double frame);
/* By half a sample or more, on any channel. */
bool bss_delays_differ(const bss_alignment* a, const bss_alignment* b);
/* The frames by which the latest channel lags, with room for the filters. */
size_t bss_alignment_lead(const bss_alignment* alignment, size_t channels, double frame);

/* Adds "delays", "clock_ppm" and "frequency_offsets" to a status, whose values are kept here. */
typedef struct {
    double delays[BSS_MAX_CHANNELS], clock_ppm[BSS_MAX_CHANNELS], frequencies[BSS_MAX_CHANNELS];
} bss_alignment_report;

void bss_report_alignment(const bss_alignment* alignment, size_t channels, double frame,
                          bss_alignment_report* values, bss_fields* fields);

/* The aligned frames from `offset` into the window. They last until the next call, and are the
 * window's own where nothing needs undoing. What lies outside the window reads as zero. */
bss_signals bss_aligner_view(const bss_aligner* aligner, const bss_alignment* alignment,
                             const bss_window* window, const bss_channel_list* channels,
                             ptrdiff_t offset, size_t frames);

/* The same for all the channels, and any number of frames, written to `out`. */
void bss_align_into(const bss_aligner* aligner, const bss_alignment* alignment,
                    const bss_window* window, ptrdiff_t offset, size_t frames, float* const* out);

/* Whether a channel needs no more than a whole delay. */
bool bss_is_plain(const bss_channel_offsets* offsets);

/* The offsets into the window, from `first` up to `end`, at which a channel has samples. */
bss_extent bss_aligned_extent(const bss_alignment* alignment, const bss_window* window,
                              size_t channel);
/* The same as far back as the history goes, whether or not the delay held there. */
bss_extent bss_readable_extent(const bss_aligner* aligner, const bss_alignment* alignment,
                               const bss_window* window, size_t channel);
bss_extent bss_common_extent(const bss_alignment* alignment, const bss_window* window,
                             const bss_channel_list* channels);
