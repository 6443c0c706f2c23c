/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The state of each receiver channel, and its DC offset. */
#pragma once

#include "dsp/dc.h"
#include "track/tools.h"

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
    bss_dc dc;
} bss_channel_health;

/* Updates each channel's DC, in the alignment too, and whether it clips, from raw frames. */
void bss_observe_channels(const bss_tools* tools, const bss_window* window, size_t from,
                          size_t frames, bss_channel_health* health, bss_alignment* alignment);

/* The power of raw frames about their mean; 0 if the channel is flat. */
double bss_channel_power(const bss_tools* tools, const bss_window* window, size_t channel,
                         ptrdiff_t from, size_t frames);

/* Whether a channel that was left out has come back, or one in use has gone flat. */
bool bss_channel_has_changed(const bss_tools* tools, const bss_lock* lock, bss_stretch stretch,
                             size_t channel, const bss_channel_health* health);
