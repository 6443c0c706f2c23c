/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which channels hear the same thing, and how those that seem not to line up with the rest. */
#pragma once

#include "array/search.h"
#include "array/subbands.h"
#include "dsp/spectra.h"

/* How far two channels rise and fall together, frequency by frequency. */
typedef struct {
    double deviations; /* from chance */
    double share;      /* of the power */
    double highest;    /* in any one bin */
} bss_coherence;

bss_coherence bss_coherence_of(const bss_cross_spectra* spectra, size_t a, size_t b);

/* Each live channel's group, named by its first row. */
typedef struct {
    size_t count, of[BSS_MAX_CHANNELS];
    bool share_carriers; /* some that are apart are alike in a few bins, as at any delay */
} bss_channel_groups;

/* Channels that are coherent with each other, however indirectly, share a group. */
bss_channel_groups bss_group_channels(const bss_cross_spectra* spectra);
/* The same, but only if they are so much alike that no other delay can be the true one. Carriers,
 * which are alike at any delay, do not count. */
bss_channel_groups bss_group_aligned_channels(const bss_subbands* subbands);
void bss_join_groups(bss_channel_groups* groups, size_t a, size_t b);
size_t bss_group_size(const bss_channel_groups* groups, size_t row);
bool bss_is_one_group(const bss_channel_groups* groups);

/* Whether any subband differs from the median by more than noise does. */
bool bss_has_spectral_shape(const bss_subbands* subbands);

/* Looks for each group against the first, at any delay and frequency, with a search whose channels
 * are yet to be set. True if any was moved. */
bool bss_attach_groups(bss_searcher* searcher, bss_search search, const bss_channel_list* live,
                       bss_channel_groups* groups, bss_alignment* alignment);
