/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/relate.h"

#include "base/numbers.h"
#include "math/quantile.h"

enum { FEWEST_ROWS = 16, MOST_REFERENCES = 2, MOST_FAILURES = 8 };

static const double clear_coherence = 8;    /* standard deviations */
static const double least_coherence = 0.03; /* of the power */
static const double tone_coherence = 0.5;   /* enough even in a bin or two */

static const double close_coherence = 0.25; /* a side peak has under a half of the amplitude */
/* Over the median subband: one that counts half as much as the strongest, and one beyond chance. */
static const double occupied_power = 10;
static const double shaped_power = 2;

bss_coherence bss_coherence_of(const bss_cross_spectra* spectra, size_t a, size_t b)
{
    const double rows = (double)spectra->rows;
    double sum = 0;
    double shared = 0;
    double total = 0;
    double highest = 0;
    for (size_t bin = 0; bin < BSS_CROSS_BINS; bin++) {
        const double both =
            bss_power_spectrum(spectra, a, bin) * bss_power_spectrum(spectra, b, bin);
        const double excess =
            both > 0 ? bss_power(bss_cross_spectrum(spectra, a, b, bin)) / both - 1 / rows : 0;
        sum += excess;
        highest = excess > highest ? excess : highest;
        shared += excess * sqrt(both);
        total += sqrt(both);
    }
    /* Neighbouring bins overlap, and a real signal's are mirrored. */
    return (bss_coherence){sum * rows / sqrt(4.0 * BSS_CROSS_BINS), total > 0 ? shared / total : 0,
                           highest};
}

void bss_join_groups(bss_channel_groups* groups, size_t a, size_t b)
{
    const size_t kept = bss_min(groups->of[a], groups->of[b]);
    const size_t merged = bss_max(groups->of[a], groups->of[b]);
    for (size_t row = 0; row < groups->count; row++) {
        groups->of[row] = groups->of[row] == merged ? kept : groups->of[row];
    }
}

size_t bss_group_size(const bss_channel_groups* groups, size_t row)
{
    size_t size = 0;
    for (size_t other = 0; other < groups->count; other++) {
        size += groups->of[other] == groups->of[row];
    }
    return size;
}

bool bss_is_one_group(const bss_channel_groups* groups)
{
    return bss_group_size(groups, 0) == groups->count;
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
            } else if (coherence.share > least_coherence && coherence.highest > close_coherence) {
                groups.share_carriers = true;
            }
        }
    }
    return groups;
}

static double median_power(const bss_subbands* subbands)
{
    float powers[BSS_MOST_SUBBANDS];
    for (size_t i = 0; i < subbands->count; i++) {
        powers[i] = (float)subbands->powers[i];
    }
    return bss_quantile(powers, subbands->count, 0.5);
}

bool bss_has_spectral_shape(const bss_subbands* subbands)
{
    const double median = median_power(subbands);
    bool shaped = false;
    for (size_t i = 0; i < subbands->count; i++) {
        shaped |= subbands->powers[i] > shaped_power * median ||
                  subbands->powers[i] * shaped_power * shaped_power < median;
    }
    return shaped;
}

/* The mean squared coherence of the occupied subbands. Each is taken together with the one below,
 * and counts for no more than either does alone. */
static double likeness(const bss_subbands* subbands, const double* weights, size_t a, size_t b)
{
    const size_t size = subbands->channels;
    const size_t at[3] = {a * size + b, a * size + a, b * size + b};
    double sum = 0;
    double total = 0;
    double below = 0;
    for (size_t i = 0; i < subbands->count; i++) {
        const double complex* own = bss_subband(subbands, i);
        const double complex* last = bss_subband(subbands, i - (i > 0));
        const double alone = bss_power(own[at[0]]) / (creal(own[at[1]]) * creal(own[at[2]]));
        const double together = bss_power(own[at[0]] + last[at[0]]) /
                                (creal(own[at[1]] + last[at[1]]) * creal(own[at[2]] + last[at[2]]));
        sum += weights[i] * fmin(together, fmin(alone, below));
        total += weights[i];
        below = alone;
    }
    return sum / total;
}

bss_channel_groups bss_group_aligned_channels(const bss_subbands* subbands)
{
    static const double empty_weight = 1e-4; /* a flat spectrum may be all signal */
    const double median = median_power(subbands);
    double weights[BSS_MOST_SUBBANDS];
    for (size_t i = 0; i < subbands->count; i++) {
        const double power = fmin(subbands->powers[i], subbands->powers[i - (i > 0)]);
        weights[i] =
            pow(fmax(power - shaped_power * median, 0) / (power + occupied_power * median), 2) +
            empty_weight;
    }
    bss_channel_groups groups = {.count = subbands->channels};
    for (size_t b = 0; b < groups.count; b++) {
        groups.of[b] = b;
        for (size_t a = 0; a < b; a++) {
            if (groups.of[a] != groups.of[b] &&
                likeness(subbands, weights, a, b) > close_coherence) {
                bss_join_groups(&groups, a, b);
            }
        }
    }
    return groups;
}

/* A channel that is found brings its own group along. Returns whether it was moved. */
static bool bring_group(const bss_channel_list* live, const bss_channel_groups* groups, size_t row,
                        bss_alignment before, bss_alignment* alignment)
{
    bss_alignment_move_to(&before, alignment->epoch);
    const bss_channel_offsets* found = &alignment->channel[live->at[row]];
    const double delay = found->delay - before.channel[live->at[row]].delay;
    const double rate = found->rate - before.channel[live->at[row]].rate;
    const bool moved = fabs(delay) > 0.25 || rate != 0;
    for (size_t other = 0; other < groups->count && moved; other++) {
        if (groups->of[other] == groups->of[row] && other != row) {
            bss_channel_offsets* offsets = &alignment->channel[live->at[other]];
            offsets->since = found->since;
            offsets->delay += delay;
            offsets->rate += rate;
        }
    }
    return moved;
}

bool bss_attach_groups(bss_searcher* searcher, bss_search search, const bss_channel_list* live,
                       bss_channel_groups* groups, bss_alignment* alignment)
{
    bool moved = false;
    size_t failures = 0; /* in a row: on noise alone there is nothing to find */
    for (size_t row = 1; row < groups->count && failures < (search.thorough ? MOST_FAILURES : 2);
         row++) {
        /* Should the first channel prove dead, the others can still find each other. */
        for (size_t to = 0; to < 2; to++) {
            for (size_t reference = 0, tried = 0;
                 reference < groups->count && groups->of[row] > to && tried < MOST_REFERENCES;
                 reference++) {
                if (groups->of[reference] != to) {
                    continue;
                }
                const bss_alignment before = *alignment;
                search.reference = live->at[reference];
                search.channel = live->at[row];
                tried++;
                failures++;
                if (bss_search_delay(searcher, &search, alignment)) {
                    moved |= bring_group(live, groups, row, before, alignment);
                    bss_join_groups(groups, reference, row);
                    failures = 0;
                }
            }
        }
    }
    return moved;
}
