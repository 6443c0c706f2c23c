/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The aligned channels, tuned to the band that the signals occupy. */
#pragma once

#include "array/alignment.h"
#include "dsp/tuner.h"

/* Real channels stay real: their band moves down to `intermediate`, or is only low-passed,
 * about 0 Hz or about half the rate. */
typedef struct {
    size_t decimation;   /* frames for each tuned sample; 1 leaves the channels as they are */
    double centre;       /* cycles a frame */
    double intermediate; /* where the centre goes, in cycles a tuned sample */
} bss_band;

#define BSS_WHOLE_BAND ((bss_band){1, 0, 0})

/* The band that gives signals of this width two to four samples for each independent one. */
bss_band bss_band_for(bss_sample_type type, double centre, double width, size_t most_decimation);
/* Frames of true delay that look like one tuned sample's. */
double bss_band_delay_scale(bss_band band);

typedef struct {
    bss_aligner aligner;
    bss_tuner* tuner;
    bss_signals tuned;
    size_t most_samples; /* in a view */
} bss_viewer;

bss_viewer bss_viewer_take(bss_arena* arena, bss_sample_type type, size_t channels,
                           size_t most_samples, size_t history);

/* Some frames of a window. */
typedef struct {
    const bss_window* window;
    ptrdiff_t offset;
    size_t frames;
} bss_stretch;

static inline double bss_middle_of(bss_stretch stretch)
{
    return (double)stretch.window->position + (double)stretch.offset + (double)stretch.frames / 2;
}

/* Up to `frames` from `offset` on, or from where all the channels have samples. */
bss_stretch bss_common_stretch(const bss_alignment* alignment, const bss_channel_list* channels,
                               const bss_window* window, ptrdiff_t offset, size_t frames);
/* The stretch, moved as little as it must be for all the channels to have samples, in the window or
 * its history. It is shorter if they have fewer. */
bss_stretch bss_stretch_near(const bss_aligner* aligner, const bss_alignment* alignment,
                             const bss_channel_list* channels, bss_stretch stretch);
/* The stretch less the frames at its ends that the tuner's filters need. */
bss_stretch bss_inner_stretch(bss_band band, bss_stretch stretch);

/* Tuned samples that stand at the stretch's first frame and every `decimation` after it. They last
 * until the next call, and must not be written to. */
bss_signals bss_view(const bss_viewer* viewer, const bss_alignment* alignment,
                     const bss_channel_list* channels, bss_band band, bss_stretch stretch);
