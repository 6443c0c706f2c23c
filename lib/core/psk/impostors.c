/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/impostors.h"

#include "base/random.h"
#include "psk/refit.h"
#include "psk/tones.h"

#include <volk/volk.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    TESTABLE_SYMBOLS =
        200, /* a slow signal in a faster one's block may have too few for these tests */
};

/* PSK that is limited or rectangular ripples little too, but the pulses miss little of it: a hard
 * limiter leaves an Es/N0 of 19 dB or more, and FSK 12 or less. This is 14. */
#define LIMITED_SNR 25.0
#define OWN_TONE 0.1 /* of a signal's power: OOK's carrier has 1, and each tone of FSK 0.5 */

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
static bool is_mixed(const bss_psk_alphabet* alphabet, const float complex* symbols, size_t count)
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

/* Leaves in `soft` what the matched filter finds in the residual in `baseband`, so many symbols
 * after each of the core's. Returns those symbols. */
static const float complex* match_residual(bss_psk_block* block, const bss_psk_lane* lane,
                                           double delay, size_t* count)
{
    size_t first;
    bss_psk_instants at = bss_psk_core_symbols(block, lane, &first);
    at.time += delay * at.period;
    block->kernels->match(&lane->filter.polyphase, at, block->baseband, block->soft);
    *count = at.count;
    return lane->symbols + first;
}

/* Offset QPSK, and so MSK at half its bit rate, fits as QPSK but for the conjugate of each symbol,
 * with opposite signs before and after it: by 0.6 in all. */
static bool is_staggered(bss_psk_block* block, const bss_psk_lane* lane)
{
    size_t count = 0;
    double complex likeness = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        const float complex* symbols = match_residual(block, lane, 0.5 * sign, &count);
        likeness += sign * bss_dot_product(block->soft, symbols, count);
    }
    return cabs(likeness) > 0.25 * (double)count;
}

/* FSK of index 1 is BPSK between two steady tones, half a symbol rate either side. Between its
 * symbols they alternate, at about the symbols' own size. */
static bool lies_between_tones(bss_psk_block* block, const bss_psk_lane* lane)
{
    size_t count;
    float complex alternation = 0;
    match_residual(block, lane, 0.5, &count);
    for (size_t k = 0; k < count; k++) {
        alternation += k % 2 ? block->soft[k] : -block->soft[k];
    }
    return cabsf(alternation) > 0.5 * (double)count;
}

/* What another transmitter leaves of BPSK is as large across its axis as along it. What BPSK leaves
 * of a waveform that it only approximates is not. */
static bool leaves_one_axis(bss_psk_block* block, const bss_psk_lane* lane)
{
    const double least_share = 0.25; /* wrong decisions give true BPSK up to 0.15 */
    const double sureness = 6;       /* nats */
    bool lopsided = false;
    for (int halves = 0; halves < 2; halves++) {
        size_t count;
        match_residual(block, lane, 0.5 * halves, &count);
        double chance = 0;
        for (size_t k = 0; k < count; k++) {
            chance += pow(bss_power(block->soft[k]), 2);
        }
        const double square = cabsf(bss_dot_product(block->soft, block->soft, count));
        lopsided |=
            square > least_share * crealf(bss_inner_product(block->soft, block->soft, count)) &&
            square * square > sureness * chance;
    }
    return lopsided;
}

/* Gains that change from segment to segment are a second modulation, which fits what the symbols
 * cannot. */
static bool has_restless_gains(const bss_psk_block* block, const bss_psk_lane* lane)
{
    const double least_likeness =
        0.98; /* of neighbours: the fastest fading that is followed has 0.99 */
    const size_t last = bss_psk_core_end(block) - 1;
    double power = 0;
    for (size_t j = block->margin; j < last; j++) {
        power += (bss_psk_gain_power(block, lane->gains, j) +
                  bss_psk_gain_power(block, lane->gains, j + 1)) /
                 2;
    }
    return creal(bss_psk_gain_turn(block, lane->gains, block->margin, last)) <
           least_likeness * power;
}

/* How the power of what was heard follows that of the waveforms fitted to it. */
typedef struct {
    double fitted_variance, heard_variance, covariance;
    double residual_ripple; /* the variance that an independent residual alone would give */
    double samples;
} ripples;

static void add_ripples(ripples* sums, const bss_psk_block* block, const float complex* heard,
                        const float complex* residual)
{
    const size_t from = block->margin * SEGMENT;
    const size_t count = bss_psk_core_end(block) * SEGMENT - from;
    double fitted = 0, all = 0, left = 0;
    for (size_t n = from; n < from + count; n++) {
        const double wave = bss_power(heard[n] - residual[n]);
        const double input = bss_power(heard[n]);
        fitted += wave;
        all += input;
        left += bss_power(residual[n]);
        sums->fitted_variance += wave * wave;
        sums->heard_variance += input * input;
        sums->covariance += wave * input;
    }
    sums->fitted_variance -= fitted * fitted / (double)count;
    sums->heard_variance -= all * all / (double)count;
    sums->covariance -= fitted * all / (double)count;
    sums->residual_ripple += (2 * fitted + left) * left / (double)count;
    sums->samples += (double)count;
}

/* Pulses can be fitted to FSK and GMSK, but their sum ripples where the input does not, and the
 * residual is what flattens it. Where the model is true, the input's power follows that of the sum
 * one for one. */
static bool is_flattened(const ripples* sums)
{
    const double least_slope = 0.8, deviations = 2.5;
    const double variance = sums->fitted_variance + 1e-100;
    const double slope = sums->covariance / variance;
    const double error =
        sqrt((sums->heard_variance / variance - slope * slope) * 2 / sums->samples);
    return slope + deviations * error < least_slope;
}

static bool set_mimics_constant_envelope(const bss_psk_block* block, const bss_psk_model* model)
{
    ripples sums = {0};
    for (size_t a = 0; a < block->antennas; a++) {
        add_ripples(&sums, block, block->samples[a], block->residual[a]);
    }
    bool mimics = is_flattened(&sums);
    for (size_t s = 0; s < model->count; s++) {
        mimics &= model->signals[s].snr < LIMITED_SNR;
    }
    return mimics;
}

/* Tests a signal as the antennas hear it with the others cancelled. It uses up the lane's slope. */
static bool is_impostor_alone(bss_psk_block* block, const bss_psk_model* model, size_t s, bool flat)
{
    const double least_ripple = 0.7;
    const bss_psk_signal* signal = &model->signals[s];
    const bss_psk_lane* lane = &block->lanes[s];
    bss_psk_combine(block, lane, block->residual, &block->precision, true);
    const bool fits_poorly = !flat && signal->snr < LIMITED_SNR;
    if ((signal->alphabet.bits == 1 &&
         (lies_between_tones(block, lane) || (fits_poorly && leaves_one_axis(block, lane)))) ||
        (signal->alphabet.bits == 2 && is_staggered(block, lane))) {
        return true;
    }
    const size_t count = block->segments * SEGMENT;
    float complex* left = block->baseband;
    float complex* heard = lane->slope;
    block->arrays->modulate(left, left, 0, lane->carrier, (float)lane->at.period, count);
    volk_32fc_x2_add_32fc(heard, lane->wave, left, count);
    for (size_t t = 0; t < model->tones.count; t++) {
        const bss_psk_tone* tone = &model->tones.items[t];
        if (bss_psk_norm(&block->metric, tone->gain) >
                OWN_TONE * bss_psk_norm(&block->metric, signal->gain) &&
            bss_psk_is_mirrored(heard, count, tone->frequency / BSS_TWO_PI)) {
            return true;
        }
    }
    ripples sums = {0};
    add_ripples(&sums, block, heard, left);
    return fits_poorly &&
           (has_restless_gains(block, lane) ||
            (is_flattened(&sums) && sums.heard_variance < least_ripple * sums.residual_ripple));
}

/* E|y|^4 / (E|y|^2)^2 of the sum of the waveforms, over the antennas. It uses up the residual. */
static double envelope_kurtosis(bss_psk_block* block, const bss_psk_model* model)
{
    double kurtosis = 0;
    bss_psk_cancel(block, model);
    for (size_t a = 0; a < block->antennas; a++) {
        double second = 1e-100;
        double fourth = 0;
        for (size_t n = block->margin * SEGMENT; n < bss_psk_core_end(block) * SEGMENT; n++) {
            const double power = bss_power(block->samples[a][n] - block->residual[a][n]);
            second += power;
            fourth += power * power;
        }
        kurtosis += fourth / (second * second) / (double)block->antennas;
    }
    return kurtosis * (double)((block->segments - 2 * block->margin) * SEGMENT);
}

/* Symbols that mimic something else, such as FSK, depend on each other: the envelope changes when
 * they are shuffled. It uses up the block. */
static bool are_independent(bss_psk_block* block, const bss_psk_model* model)
{
    const double deviation = 0.75; /* of the change, as a share, times the root of the symbols */
    const double kurtosis = envelope_kurtosis(block, model);
    bss_random random = bss_random_seeded(0, 0);
    size_t fewest = SIZE_MAX;
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_lane* lane = &block->lanes[s];
        for (size_t k = lane->at.count; k > 1; k--) {
            const size_t other = bss_random_below(&random, k);
            const float complex symbol = lane->symbols[other];
            lane->symbols[other] = lane->symbols[k - 1];
            lane->symbols[k - 1] = symbol;
        }
        bss_psk_modulate(block, lane);
        fewest = lane->at.count > 0 ? bss_min(fewest, lane->at.count) : fewest;
    }
    const double shuffled = envelope_kurtosis(block, model);
    return fabs(log(kurtosis / shuffled)) < 3.5 * deviation / sqrt((double)fewest);
}

bool bss_psk_share_an_oscillator(const bss_psk_model* model)
{
    const double locked = 1e-3; /* radians a symbol */
    bool share = false;
    for (size_t s = 0; s < model->count; s++) {
        for (size_t other = 0; other < s; other++) {
            const bss_psk_signal* a = &model->signals[s];
            const bss_psk_signal* b = &model->signals[other];
            const double turn =
                (a->frequency - b->frequency) * fmax(a->clock.period, b->clock.period);
            share |= fabs(remainder(turn, BSS_TWO_PI / 2)) < locked;
        }
    }
    return share;
}

bool bss_psk_is_impostor(bss_psk_block* block, const bss_psk_model* model, bool flat)
{
    for (size_t s = 0; s < model->count; s++) {
        size_t first;
        const size_t count = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
        const bool is_untestable =
            !flat && model->count > 1 && count > 0 && count < TESTABLE_SYMBOLS;
        if (is_untestable ||
            !is_mixed(&model->signals[s].alphabet, block->lanes[s].symbols + first, count) ||
            (count > 0 && is_impostor_alone(block, model, s, flat))) {
            return true;
        }
    }
    return (model->count > 1 && set_mimics_constant_envelope(block, model)) ||
           !are_independent(block, model);
}
