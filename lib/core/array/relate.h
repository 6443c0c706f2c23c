/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which channels hear the same thing, and how those that seem not to line up with the rest. */
#pragma once

#include "array/health.h"
#include "array/search.h"
#include "dsp/spectra.h"

/* Each live channel's group, named by its first row. */
typedef struct {
    size_t count, of[BSS_MAX_CHANNELS];
} bss_channel_groups;

/* Channels that are coherent with each other, however indirectly, share a group. */
bss_channel_groups bss_group_channels(const bss_cross_spectra* spectra);
void bss_join_groups(bss_channel_groups* groups, size_t a, size_t b);
bool bss_is_one_group(const bss_channel_groups* groups);

typedef struct {
    const bss_searcher* searcher;
    const bss_channel_health* health;
    const bss_channel_list* live;
    bss_band band;
    const bss_window* window;
    ptrdiff_t offset;
    size_t most_delay;
} bss_array_search;

/* Looks for each group against the first, at any delay and frequency. True if any was found. */
bool bss_attach_groups(const bss_array_search* search, bss_channel_groups* groups,
                       bss_alignment* alignment);
/* Moves channels that are nearly in line to their correlation's peak, in frequency and in delay. */
void bss_search_nearby(const bss_array_search* search, bss_alignment* alignment);
