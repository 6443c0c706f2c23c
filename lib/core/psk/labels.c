/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/labels.h"

#include "base/numbers.h"

#include <string.h>

/* Bits of evidence. A word is looked for at some 2^14 places between two true ones. */
#define PLACES 14.0
#define SURE 7.0
#define MOST_EVIDENCE 24.0 /* so that a slip is mended within a few words */

/* The label of the step from one point to another: the Gray code of the turns, in the lowest bits,
 * and for 16QAM the new point's place in its quadrant. */
static unsigned step_label(const bss_psk_alphabet* alphabet, unsigned from, unsigned to)
{
    const unsigned sector = alphabet->symmetry - 1; /* the bits that a turn always changes */
    unsigned turns = 0;
    for (; (from & sector) != (to & sector); turns++) {
        from = alphabet->turned[from];
    }
    while ((to & sector) != sector) {
        to = alphabet->turned[to];
    }
    return (to & ~sector) | (turns ^ turns >> 1);
}

void bss_psk_differentiate(const bss_psk_kernels* kernels, const bss_psk_alphabet* alphabet,
                           bss_psk_costs costs, size_t count, float* previous, float* scratch,
                           bss_psk_costs steps)
{
    for (size_t p = 0; p < alphabet->size; p++) {
        for (size_t k = 0; k < count; k++) {
            steps[p][k] = INFINITY;
        }
    }
    for (unsigned from = 0; from < alphabet->size; from++) {
        scratch[0] = previous[from];
        memcpy(scratch + 1, costs[from], count * sizeof *scratch);
        previous[from] = scratch[count];
        for (unsigned to = 0; to < alphabet->size; to++) {
            kernels->least_sum(scratch, costs[to], count, steps[step_label(alphabet, from, to)]);
        }
    }
}

/* How unlikely a match as good as this is by chance, in bits, beyond the places tried. */
static double surprise(bss_psk_sync_word word, uint64_t latest)
{
    const double bits_an_error = 5; /* about log2 of the places that it can have */
    const int errors = __builtin_popcountll((latest ^ word.word) << (64 - word.length));
    return word.length - bits_an_error * errors - PLACES;
}

bool bss_psk_sync_ends(bss_psk_sync_word word, uint64_t* latest, unsigned bit)
{
    *latest = *latest << 1 | bit;
    return surprise(word, *latest) > fmin(SURE, word.length - PLACES - 1);
}

static void count_word(bss_psk_sync* sync, unsigned turns, double weight)
{
    for (unsigned other = 0; other < BSS_COUNT(sync->evidence); other++) {
        const double change = other == turns ? weight : -weight / 2;
        sync->evidence[other] = bss_clamp(sync->evidence[other] + change, 0, MOST_EVIDENCE);
    }
    if (sync->evidence[turns] > sync->evidence[sync->turns] + (sync->settled ? SURE : 0)) {
        sync->turns = turns;
    }
    sync->settled |= sync->evidence[sync->turns] > SURE;
}

void bss_psk_sync_watch(bss_psk_sync* sync, bss_psk_sync_word word,
                        const bss_psk_alphabet* alphabet, const float complex* symbols,
                        size_t count)
{
    for (size_t k = 0; k < count; k++) {
        unsigned label = bss_psk_nearest(alphabet, symbols[k]);
        for (unsigned turns = 0; turns < alphabet->symmetry; turns++) {
            for (unsigned bit = alphabet->bits; bit-- > 0;) {
                if (bss_psk_sync_ends(word, &sync->latest[turns], label >> bit & 1)) {
                    count_word(sync, turns, surprise(word, sync->latest[turns]));
                }
            }
            label = alphabet->turned[label];
        }
    }
}
