/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/plausible.h"

#include "psk/refit.h"

/* Tones and FM can be mimicked by symbols that repeat, and a constellation by a larger one of which
 * only some points are used. Data is white and uses all. */
static bool looks_like_data(const bss_psk_alphabet* alphabet, const float complex* symbols,
                            size_t count)
{
    const double least_entropy = 0.88; /* as a share of the most */
    double counts[BSS_PSK_MOST_POINTS] = {0};
    double entropy = 0;
    for (size_t k = 0; k < count; k++) {
        counts[bss_psk_nearest(alphabet, symbols[k])]++;
    }
    for (size_t p = 0; p < alphabet->size; p++) {
        entropy -= counts[p] > 0 ? counts[p] * log2(counts[p] / (double)count) : 0;
    }
    double repeats[2] = {0}; /* a rectangular pulse is two of half its length */
    for (size_t k = 1; k < count; k++) {
        repeats[k % 2] += symbols[k] == symbols[k - 1];
    }
    return fmax(repeats[0], repeats[1]) < 0.9 * (double)count / 2 &&
           entropy > least_entropy * alphabet->bits * (double)count &&
           bss_psk_self_likeness(symbols, count) < 0.4;
}

/* MSK and GMSK, read once a bit, lie on QPSK's points. But only I or only Q can change at a time,
 * so one of the four steps of phase is never taken, where data takes each 1 time in 4. */
static bool takes_every_step(const bss_psk_alphabet* alphabet, const float complex* symbols,
                             size_t count)
{
    enum { RAREST = 16 };
    size_t steps[4] = {0};
    for (size_t k = 1; k < count; k++) {
        steps[bss_psk_nearest(alphabet,
                              symbols[k] * conjf(symbols[k - 1]) * alphabet->points[0])]++;
    }
    return RAREST * bss_min(bss_min(steps[0], steps[1]), bss_min(steps[2], steps[3])) >= count;
}

/* A smaller constellation that turns slowly visits all the points of a larger one, but neighbouring
 * symbols keep to one half of them, or to one ring. */
bool bss_psk_is_mixed(const bss_psk_alphabet* alphabet, const float complex* symbols, size_t count)
{
    const double ring_variance = 0.32; /* of |a|^2 in 16QAM */
    double complex halves = 0;
    double rings = 0;
    for (size_t k = 1; k < count; k++) {
        const float complex step = symbols[k] * conjf(symbols[k - 1]);
        halves += alphabet->bits == 3 ? step * step * step * step : step * step;
        rings += pow(bss_power(symbols[k]) - bss_power(symbols[k - 1]), 2);
    }
    if (alphabet->bits == 2 && !takes_every_step(alphabet, symbols, count)) {
        return false;
    }
    return alphabet->bits == 4 ? rings >= 1.3 * ring_variance * (double)count
                               : alphabet->bits == 1 || cabs(halves) <= 0.3 * (double)count;
}

/* An echo, or the mirror image that an unbalanced mixer makes, carries another signal's symbols. */
static bool is_copy(const bss_psk_block* block, size_t s, size_t other)
{
    enum { LAGS = 12 };
    const bss_psk_lane* a = &block->lanes[s];
    const bss_psk_lane* b = &block->lanes[other];
    const size_t both = bss_min(a->at.count, b->at.count);
    bool copy = false;
    for (size_t lag = 0; lag <= 2 * (size_t)LAGS && both > 8 * (size_t)LAGS; lag++) {
        const size_t count = both - 2 * (size_t)LAGS;
        copy |= cabsf(bss_inner_product(a->symbols + LAGS, b->symbols + lag, count)) >
                    0.5 * (double)count ||
                cabsf(bss_dot_product(a->symbols + LAGS, b->symbols + lag, count)) >
                    0.5 * (double)count;
    }
    return copy;
}

/* What a pulse has beyond the band that is learnt looks like a faint signal at a multiple of its
 * rate. */
static bool is_sidelobe(const bss_psk_signal* signal, const bss_psk_signal* of)
{
    const double multiple = of->clock.period / signal->clock.period;
    return multiple > 1.5 && fabs(remainder(multiple, 1)) < 2e-3 && signal->snr < of->snr / 20;
}

static bool are_twins(const bss_psk_signal* a, const bss_psk_signal* b)
{
    const double period = a->clock.period;
    return a->alphabet.bits == b->alphabet.bits && fabs(b->clock.period / period - 1) < 1e-3 &&
           fabs(a->frequency - b->frequency) * period < 1e-3 && fabs(log(a->snr / b->snr)) < 0.5;
}

/* The I and the Q of offset QPSK, and so of MSK, are BPSK on one carrier: a quarter of a turn and
 * half a symbol apart. Those of whatever has failed as QPSK are on one clock. Two equal
 * transmitters on one carrier lie so 1 time in 30. */
static bool is_other_rail(const bss_psk_signal* a, const bss_psk_signal* b)
{
    const double complex product = a->gain[0] * conj(b->gain[0]);
    return a->alphabet.bits == 1 && are_twins(a, b) &&
           fabs(bss_psk_stagger(a->clock.time, b->clock.time, a->clock.period) - 0.25) > 0.16 &&
           fabs(creal(product)) < 0.15 * cabs(product);
}

/* A signal's even and odd symbols are two signals at half its rate, with pulses twice as wide. */
static bool is_other_half(const bss_psk_signal* a, const bss_psk_signal* b)
{
    const double turn = carg(a->gain[0] * conj(b->gain[0]));
    return are_twins(a, b) && fmin(a->pulse.roll_off, b->pulse.roll_off) > 0.8 &&
           bss_psk_stagger(a->clock.time, b->clock.time, a->clock.period) > 0.4 &&
           fabs(remainder(turn, BSS_TWO_PI / a->alphabet.symmetry)) < 0.15;
}

bool bss_psk_is_plausible(const bss_psk_block* block, const bss_psk_model* model, size_t s)
{
    const bss_psk_signal* signal = &model->signals[s];
    const double quarter_rate_off = 0.17; /* MSK and GMSK are BPSK with such a pulse */
    size_t first;
    const size_t count = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
    bool valid =
        count == 0 || (looks_like_data(&signal->alphabet, block->lanes[s].symbols + first, count) &&
                       fabs(bss_psk_pulse_centre(&signal->pulse)) < quarter_rate_off);
    for (size_t other = 0; other < model->count; other++) {
        valid &= (other >= s || !is_copy(block, s, other)) &&
                 !is_sidelobe(signal, &model->signals[other]) &&
                 !is_other_rail(signal, &model->signals[other]) &&
                 !is_other_half(signal, &model->signals[other]);
    }
    return valid;
}
