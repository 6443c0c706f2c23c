/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/impostors.h"

#include "base/random.h"
#include "psk/plausible.h"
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
#define LOCKED 1e-3 /* radians a symbol between the carriers of one oscillator */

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

/* A tone's amplitude at the block's origin, where a signal's gain is 1. */
static double complex tone_as_heard(const bss_psk_block* block, const bss_psk_lane* lane,
                                    const bss_psk_tone* tone)
{
    double complex gain[BSS_PSK_ANTENNAS];
    for (size_t a = 0; a < block->antennas; a++) {
        gain[a] = lane->gains[a][block->segments / 2];
    }
    return bss_psk_product(&block->metric, gain, tone->gain) / bss_psk_norm(&block->metric, gain) *
           bss_psk_tone_turn(tone, (double)block->origin);
}

/* The carrier of OOK at 0 Hz has gone with the DC offset. A radio's own offset may have any size,
 * so it counts only if it would put one of the two points at zero. */
static bool is_keyed_dc(const bss_psk_block* block, const bss_psk_signal* signal,
                        const bss_psk_lane* lane, const bss_psk_tone* dc)
{
    const double apart = signal->frequency - dc->frequency;
    const double complex level =
        signal->pulse.spectrum[BSS_PSK_PULSE_EDGE] * sqrt(BSS_PSK_PULSE_SPAN);
    const double complex carrier = tone_as_heard(block, lane, dc) / level *
                                   bss_phasor(-apart * 0.5 * (double)(block->segments * SEGMENT));
    return fabs(apart) * signal->clock.period < LOCKED && cabs(carrier * carrier - 1) < 0.6;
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
        if (bss_psk_is_carrier_of(heard, count, tone_as_heard(block, lane, tone),
                                  tone->frequency)) {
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
    bool share = false;
    for (size_t s = 0; s < model->count; s++) {
        for (size_t other = 0; other < s; other++) {
            const bss_psk_signal* a = &model->signals[s];
            const bss_psk_signal* b = &model->signals[other];
            const double turn =
                (a->frequency - b->frequency) * fmax(a->clock.period, b->clock.period);
            share |= fabs(remainder(turn, BSS_TWO_PI / 2)) < LOCKED;
        }
    }
    return share;
}

bool bss_psk_is_impostor(bss_psk_block* block, const bss_psk_model* model, const bss_psk_tone* dc,
                         bool flat)
{
    for (size_t s = 0; s < model->count; s++) {
        size_t first;
        const size_t count = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
        const bool is_untestable =
            !flat && model->count > 1 && count > 0 && count < TESTABLE_SYMBOLS;
        if (is_untestable ||
            (model->signals[s].alphabet.bits == 1 &&
             is_keyed_dc(block, &model->signals[s], &block->lanes[s], dc)) ||
            !bss_psk_is_mixed(&model->signals[s].alphabet, block->lanes[s].symbols + first,
                              count) ||
            (count > 0 && is_impostor_alone(block, model, s, flat))) {
            return true;
        }
    }
    return (model->count > 1 && set_mimics_constant_envelope(block, model)) ||
           !are_independent(block, model);
}
