/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/relate.h"

#include "array/fine.h"
#include "base/numbers.h"

enum { FEWEST_ROWS = 16, MOST_REFERENCES = 2, MOST_FAILURES = 8, NEAR_LAGS = 2047 };

static const double clear_coherence = 8;    /* standard deviations */
static const double least_coherence = 0.03; /* of the power */
static const double tone_coherence = 0.5;   /* enough even in a bin or two */

void bss_join_groups(bss_channel_groups* groups, size_t a, size_t b)
{
    const size_t kept = bss_min(groups->of[a], groups->of[b]);
    const size_t merged = bss_max(groups->of[a], groups->of[b]);
    for (size_t row = 0; row < groups->count; row++) {
        groups->of[row] = groups->of[row] == merged ? kept : groups->of[row];
    }
}

bool bss_is_one_group(const bss_channel_groups* groups)
{
    bool one = true;
    for (size_t row = 0; row < groups->count; row++) {
        one &= groups->of[row] == 0;
    }
    return one;
}

bss_channel_groups bss_group_channels(const bss_cross_spectra* spectra)
{
    bss_channel_groups groups = {.count = spectra->count};
    for (size_t b = 0; b < spectra->count && spectra->rows >= FEWEST_ROWS; b++) {
        groups.of[b] = b;
        for (size_t a = 0; a < b; a++) {
            const bss_coherence coherence =
                groups.of[a] == groups.of[b] ? (bss_coherence){0} : bss_coherence_of(spectra, a, b);
            if (coherence.share >
                (coherence.deviations > clear_coherence ? least_coherence : tone_coherence)) {
                bss_join_groups(&groups, a, b);
            }
        }
    }
    return groups;
}

static bss_search pair_search(const bss_array_search* self, const bss_alignment* alignment,
                              size_t reference, size_t row)
{
    const size_t pair[2] = {self->live->at[reference], self->live->at[row]};
    const ptrdiff_t first = bss_aligned_extent(alignment, self->window, pair[0]).first;
    return (bss_search){
        self->window,
        pair[0],
        pair[1],
        first > self->offset ? first : self->offset,
        {1 / sqrt(self->health[pair[0]].power), 1 / sqrt(self->health[pair[1]].power)},
        self->band};
}

/* A channel that is found brings its own group along. */
static bool attach(const bss_array_search* self, bss_channel_groups* groups, size_t reference,
                   size_t row, bss_alignment* alignment)
{
    const bss_search search = pair_search(self, alignment, reference, row);
    bss_alignment_move_to(alignment, (double)search.window->position + (double)search.offset);
    const bss_channel_offsets before = alignment->channel[search.channel];
    if (!bss_search_wide(self->searcher, &search, self->most_delay, alignment)) {
        return false;
    }
    bss_search_frequency(self->searcher, &search, alignment);
    const bss_channel_offsets after = alignment->channel[search.channel];
    for (size_t other = 0; other < groups->count; other++) {
        if (groups->of[other] == groups->of[row] && other != row) {
            bss_channel_offsets* offsets = &alignment->channel[self->live->at[other]];
            offsets->since = after.since;
            offsets->delay += after.delay - before.delay;
            offsets->rate += after.rate - before.rate;
        }
    }
    bss_join_groups(groups, reference, row);
    return true;
}

bool bss_attach_groups(const bss_array_search* search, bss_channel_groups* groups,
                       bss_alignment* alignment)
{
    bool moved = false;
    size_t failures = 0; /* in a row: on noise alone there is nothing to find */
    for (size_t row = 1; row < groups->count && failures < MOST_FAILURES; row++) {
        /* Should the first channel prove dead, the others can still find each other. */
        for (size_t to = 0; to < 2; to++) {
            for (size_t reference = 0, tried = 0;
                 reference < groups->count && groups->of[row] > to && tried < MOST_REFERENCES;
                 reference++) {
                if (groups->of[reference] == to) {
                    const bool found = attach(search, groups, reference, row, alignment);
                    failures = found ? 0 : failures + 1;
                    moved |= found;
                    tried++;
                }
            }
        }
    }
    return moved;
}

void bss_search_nearby(const bss_array_search* search, bss_alignment* alignment)
{
    for (size_t row = 1; row < search->live->count; row++) {
        const bss_search pair = pair_search(search, alignment, 0, row);
        bss_search_frequency(search->searcher, &pair, alignment);
        bss_search_near(search->searcher, &pair,
                        bss_min(NEAR_LAGS * search->band.decimation, search->most_delay),
                        alignment);
    }
}
