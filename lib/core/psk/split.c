/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Two signals on one carrier at one rate have one set of lines. A grid over their timings, phases
 * and powers finds the pairs that would give it. */
#include "psk/candidates.h"

enum { TIMINGS = 16, PHASES = 12, SHORTLIST = 96 };

/* The share by which each line may be off, since the roll-offs are not known. */
static const double line_errors[3] = {0.15, 0.12, 0.15};
#define ENVELOPE_ERROR 0.35
#define ENVELOPE_STRENGTH 0.111 /* roll-off / pi */

typedef struct {
    int timings[2], phases[2];
    double share; /* of the power, in the first */
    double misfit;
} guess;

typedef struct {
    size_t count;
    guess items[SHORTLIST];
} shortlist;

static void insert(shortlist* list, guess next)
{
    size_t at = bss_min(list->count, SHORTLIST - 1);
    if (at < list->count && next.misfit >= list->items[at].misfit) {
        return;
    }
    list->count = at + 1;
    for (; at > 0 && list->items[at - 1].misfit > next.misfit; at--) {
        list->items[at] = list->items[at - 1];
    }
    list->items[at] = next;
}

static void try_phases(const bss_psk_candidate* merged, guess next, shortlist* list)
{
    const bss_psk_triplet* seen = &merged->triplet;
    const double powers[2] = {next.share * seen->power, (1 - next.share) * seen->power};
    double complex lines[2][PHASES][3];
    double complex envelope = 0;
    double weights[3];
    for (size_t s = 0; s < 2; s++) {
        const double complex delay = bss_phasor(BSS_TWO_PI * next.timings[s] / TIMINGS);
        const double size = pow(powers[s], merged->bits);
        const double complex turn = bss_phasor(BSS_TWO_PI / PHASES);
        double complex phase = 1;
        envelope += ENVELOPE_STRENGTH * powers[s] * conj(delay);
        for (size_t p = 0; p < PHASES; p++, phase *= turn) {
            lines[s][p][0] = size * phase * bss_psk_line_strength(merged->bits, true) * delay;
            lines[s][p][1] = size * phase * bss_psk_line_strength(merged->bits, false);
            lines[s][p][2] = size * phase * bss_psk_line_strength(merged->bits, true) * conj(delay);
        }
    }
    for (size_t i = 0; i < 3; i++) {
        const double expected =
            pow(seen->power / 2, merged->bits) * bss_psk_line_strength(merged->bits, i != 1);
        weights[i] = 1 / (seen->variances[i] + 2 * pow(line_errors[i] * expected, 2));
    }
    const double common = bss_power(envelope - seen->envelope) /
                          (2 * pow(ENVELOPE_ERROR * ENVELOPE_STRENGTH * seen->power / 2, 2));
    for (next.phases[0] = 0; next.phases[0] < PHASES; next.phases[0]++) {
        for (next.phases[1] = 0; next.phases[1] < PHASES; next.phases[1]++) {
            next.misfit = common;
            for (size_t i = 0; i < 3; i++) {
                next.misfit += weights[i] * bss_power(lines[0][next.phases[0]][i] +
                                                      lines[1][next.phases[1]][i] - seen->lines[i]);
            }
            insert(list, next);
        }
    }
}

static bool is_within_a_step(int a, int b, int steps)
{
    return (a - b + steps + 1) % steps <= 2;
}

/* A fit finds its way from a step away. */
static bool are_alike(const guess* a, const guess* b)
{
    bool alike[2] = {true, true}; /* as they are, and swapped */
    for (size_t i = 0; i < 4; i++) {
        const size_t s = i % 2;
        const size_t other = s ^ i / 2;
        alike[i / 2] &= is_within_a_step(a->timings[s], b->timings[other], TIMINGS) &&
                        is_within_a_step(a->phases[s], b->phases[other], PHASES);
    }
    return alike[0] || alike[1];
}

size_t bss_psk_split(const bss_psk_candidate* merged, double middle,
                     bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2])
{
    static const double shares[] = {0.5, 0.6, 0.72};
    shortlist list = {0};
    for (size_t i = 0; i < BSS_COUNT(shares); i++) {
        for (int first = 0; first < TIMINGS; first++) {
            for (int second = i == 0 ? first : 0; second < TIMINGS; second++) {
                try_phases(merged, (guess){{first, second}, .share = shares[i]}, &list);
            }
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < list.count && count < BSS_PSK_MOST_PAIRS; i++) {
        const guess next = list.items[i];
        bool fresh = true;
        for (size_t k = 0; k < count; k++) {
            fresh &= !are_alike(&next, &list.items[k]);
        }
        for (size_t s = 0; s < 2 && fresh; s++) {
            bss_psk_candidate* half = &pairs[count][s];
            *half = *merged;
            half->frequency = merged->triplet.frequency;
            half->time = middle + merged->period * next.timings[s] / TIMINGS;
            half->amplitude =
                sqrt((s ? 1 - next.share : next.share) * merged->triplet.power) *
                bss_phasor(BSS_TWO_PI * next.phases[s] / PHASES / (1U << merged->bits));
        }
        if (fresh) {
            list.items[count++] = next;
        }
    }
    return count;
}
