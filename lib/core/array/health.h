/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The state of each receiver channel: dead, clipping, or with a gap in its samples. */
#pragma once

#include "array/relate.h"

typedef enum {
    BSS_CHANNEL_LIVE,
    BSS_CHANNEL_FLAT,     /* zeros, a constant, or nothing finite */
    BSS_CHANNEL_FAINT,    /* only noise, well below the others */
    BSS_CHANNEL_UNRELATED /* in use, but with nothing in common with the others at any delay */
} bss_channel_state;

typedef struct {
    bss_channel_state state;
    double power; /* less DC, when the state was last set */
    bool clipping;
} bss_channel_health;

/* Of raw frames. */
bool bss_is_clipping(const bss_aligner* aligner, const float* in, size_t frames);

/* The energy of an aligned channel in a few pieces of a stretch, for comparing with another's. */
double bss_loudness(const bss_aligner* aligner, const bss_alignment* alignment, size_t channel,
                    bss_stretch stretch);

/* Sets each channel's power and state, and lists those that are not flat. One that is flat at
 * `offset` but starts within `most_delay` counts, as it may only be late. */
bss_channel_list bss_find_live_channels(const bss_aligner* aligner, const bss_window* window,
                                        size_t offset, size_t most_delay,
                                        bss_channel_health* health);
bss_channel_list bss_list_live_channels(const bss_channel_health* health, size_t channels);

/* Names the live channels that have gone flat, that stayed alone with only faint noise, or that lie
 * outside the largest of the groups, if those are given. Returns the ones that still live. */
bss_channel_list bss_judge_channels(const bss_aligner* aligner, const bss_alignment* alignment,
                                    bss_stretch stretch, const bss_channel_list* live,
                                    const bss_channel_groups* groups, const bool* only_noise,
                                    bss_channel_health* health);

/* Whether a channel that was left out has come back, or one in use has gone flat. */
bool bss_channel_has_changed(const bss_aligner* aligner, const bss_alignment* alignment,
                             bss_stretch stretch, size_t channel, const bss_channel_health* health);

/* bss_find_gap for a stretch of one channel, in aligned offsets. */
bss_extent bss_next_gap(const bss_aligner* aligner, const bss_alignment* alignment, size_t channel,
                        bss_stretch stretch, bool stuck);
/* How long every channel stays zero, from the start of the stretch. */
size_t bss_silent_frames(const bss_aligner* aligner, const bss_alignment* alignment,
                         const bss_channel_list* channels, bss_stretch stretch);
/* The first `frames` within the stretch in which no channel has a gap, or else the longest such
 * part; or its beginning as it is, if gaps are everywhere. */
bss_stretch bss_gapless_stretch(const bss_aligner* aligner, const bss_alignment* alignment,
                                const bss_channel_list* channels, bss_stretch within,
                                size_t frames);
