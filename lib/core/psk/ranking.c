/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/ranking.h"

/* Of the likeliest candidate's merit, the seventh has up to 0.2 among PSK signals, and 0.7 or more
 * in pulse trains, sweeps and wide FSK. */
#define FOREST_LINES 7
#define FOREST_MERIT 0.5
#define SURE_SIDES 12.0

static double merit(const bss_psk_candidate* candidate)
{
    /* A line without side lines may be a tone, or another rate's. 8PSK is what is left over. */
    const double strength = sqrt(candidate->main) + 2 * sqrt(candidate->sides);
    return candidate->bits == 3 ? strength / (1 + strength) : strength;
}

void bss_psk_add_candidate(bss_psk_candidates* found, const bss_psk_candidate* candidate)
{
    size_t at = bss_min(found->count, BSS_PSK_MOST_CANDIDATES - 1);
    if (at < found->count && merit(candidate) <= merit(&found->items[at])) {
        return;
    }
    found->count = at + 1;
    for (; at > 0 && merit(&found->items[at - 1]) < merit(candidate); at--) {
        found->items[at] = found->items[at - 1];
    }
    found->items[at] = *candidate;
}

/* Whether two lines, in radians a sample, are the same or `rates` symbol rates apart. */
static bool are_spaced(double line, double other, double period, int rates, size_t length)
{
    const double apart = fabs(line - other) - rates * BSS_TWO_PI / period;
    return fabs(apart) * (double)length < 1.2 * BSS_TWO_PI;
}

static double likeness(const double complex* a, const double complex* b)
{
    double complex product = 0;
    for (size_t i = 0; i < BSS_PSK_ANTENNAS; i++) {
        product += a[i] * conj(b[i]);
    }
    return bss_power(product) / (bss_psk_total_power(a) * bss_psk_total_power(b));
}

/* Whether a line belongs to a likelier candidate: as its main line, found at another rate or in
 * another beam, as a side line, or as a line of a higher power. */
static bool belongs_to(const bss_psk_candidate* line, const bss_psk_candidate* owner, size_t length)
{
    const double exponent = 1U << line->bits;
    bool same = false;
    bool beside = false;
    for (int rates = 0; rates <= 2 && owner->bits <= line->bits; rates++) {
        *(rates ? &beside : &same) |= are_spaced(
            exponent * line->frequency, exponent * owner->frequency, owner->period, rates, length);
    }
    const bool own_rate =
        !are_spaced(BSS_TWO_PI / line->period, BSS_TWO_PI / owner->period, 1, 0, length);
    const bool own_sides = line->sides > SURE_SIDES && line->bits == owner->bits &&
                           (own_rate || likeness(line->signature, owner->signature) < 0.6);
    return beside || (same && !own_sides);
}

/* x^4 has a line at twice the sum of any two BPSK carriers, and x^8 likewise for QPSK. */
static bool is_product(const bss_psk_candidate* line, const bss_psk_candidates* all, size_t length)
{
    const double exponent = 1U << line->bits;
    bool product = false;
    for (size_t i = 0; i < all->count * all->count; i++) {
        const bss_psk_candidate* a = &all->items[i / all->count];
        const bss_psk_candidate* b = &all->items[i % all->count];
        for (int rates = 0; rates <= 1 && a->bits < line->bits && b->bits < line->bits &&
                            fmin(a->sides, b->sides) > SURE_SIDES / 2;
             rates++) {
            product |=
                are_spaced(exponent * line->frequency, exponent * (a->frequency + b->frequency) / 2,
                           a->period, rates, length);
        }
    }
    return product;
}

void bss_psk_weed(bss_psk_candidates* found, size_t length)
{
    bool products[BSS_PSK_MOST_CANDIDATES];
    for (size_t i = 0; i < found->count; i++) {
        products[i] = is_product(&found->items[i], found, length);
    }
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        bool wanted = !products[i];
        for (size_t k = 0; k < kept; k++) {
            wanted &= !belongs_to(&found->items[i], &found->items[k], length);
        }
        if (wanted) {
            found->items[kept++] = found->items[i];
        }
    }
    found->count = kept;
}

bool bss_psk_is_forest(const bss_psk_candidates* found)
{
    return found->count >= FOREST_LINES && found->items[0].bits < 3 &&
           merit(&found->items[FOREST_LINES - 1]) > FOREST_MERIT * merit(found->items);
}
