/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/hypothesis.h"

#include "base/random.h"
#include "math/quantile.h"
#include "psk/candidates.h"
#include "psk/refit.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    BINS = BSS_PSK_SCORE_BINS,
    HOP = BINS / 4, /* at which Hann tapers weigh all samples alike */
    MOST_PASSES = 12,
};
/* Of the input's mean density: what lies below is not worth a signal. */
#define DYNAMIC_RANGE 1e-3
/* Nats for a signal's pulse, clock and gains: about one for each number fitted, and as many again
 * for the choice among hypotheses. */
#define SIGNAL_COST 60.0
#define FLAT_ENOUGH 0.2 /* nats a bin, of which the estimate's own noise makes up half */

/* Any constellation shortens a mixture of bounded signals a little, as a quantiser. It leaves a
 * hump in the residual and errs on one symbol in ten or more; a true one errs that often only in
 * noise. */
#define DOUBT_IN_NOISE 0.13
#define DOUBT_IN_INTERFERENCE 0.05
/* A pulse that spreads over several symbols quantises more finely. */
#define ECHO_DOUBT_SHARE 0.25
/* As shares of the symbols' entropy: what two equal QPSK signals save at 9.5 and at 13 dB. */
#define LEAST_JOINT_SAVING 0.2
#define SURE_JOINT_SAVING 0.5
#define LEAST_LONE_SAVING 0.3 /* beside interference: QPSK at 7 dB */

bss_psk_judge bss_psk_judge_take(bss_arena* arena, bss_psk_block* block, size_t antennas)
{
    bss_psk_judge self = {block, .stft = bss_stft_take(arena, BINS, BSS_TAPER_HANN)};
    for (size_t a = 0; a < antennas; a++) {
        self.spectra[a] = bss_arena_take_raw(arena, (size_t)BSS_PSK_MOST_SAMPLES / HOP * BINS,
                                             sizeof(float complex));
    }
    return self;
}

static size_t core_start(const bss_psk_judge* self)
{
    return self->block->margin * SEGMENT;
}

/* The log determinant of the core's cross-spectral matrix, in each bin of the passband (Whittle).
 */
static size_t log_spectrum(const bss_psk_judge* self, float complex* const* signals, float* logs)
{
    const bss_psk_block* block = self->block;
    const size_t antennas = block->antennas;
    const size_t rows = (self->segments * SEGMENT - BINS) / HOP + 1;
    float complex sums[BSS_PSK_ANTENNAS * BSS_PSK_ANTENNAS][BINS];
    for (size_t r = 0; r < antennas; r++) {
        bss_stft_analyse(&self->stft, BSS_COMPLEX, (const float*)(signals[r] + core_start(self)),
                         HOP, rows, self->spectra[r]);
        for (size_t c = 0; c <= r; c++) {
            memset(sums[r * antennas + c], 0, sizeof sums[0]);
            block->products->add_cross_spectra((float*)self->spectra[r], (float*)self->spectra[c],
                                               rows, BINS, (float*)sums[r * antennas + c]);
        }
    }
    size_t count = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        if (fabs(bss_bin_frequency(bin, BINS)) > BSS_TWO_PI * block->pass) {
            continue;
        }
        bss_matrix matrix;
        bss_matrix_zero(&matrix, antennas, antennas);
        for (size_t r = 0; r < antennas; r++) {
            for (size_t c = 0; c <= r; c++) {
                const double complex mean = sums[r * antennas + c][bin] / (double)rows;
                BSS_AT(&matrix, c, r) = conj(mean);
                BSS_AT(&matrix, r, c) = mean + (r == c ? self->floor : 0);
            }
        }
        logs[count++] = (float)bss_matrix_log_determinant(&matrix);
    }
    return count;
}

static double cost_of(const bss_psk_judge* self, const float* logs, size_t count)
{
    return bss_sum(logs, count) * (double)(self->segments * SEGMENT) / BINS;
}

void bss_psk_judge_open(bss_psk_judge* judge, const bss_psk_samples* samples, int64_t from,
                        size_t segments)
{
    bss_psk_block* block = judge->block;
    bss_psk_model nothing = {0};
    float logs[BINS];
    judge->samples = samples;
    judge->from = from;
    judge->segments = segments;
    bss_psk_block_open(block, samples, &nothing, from, segments);
    bss_psk_cancel(block, &nothing);
    const double energy = bss_sum(block->energies + block->margin, segments);
    judge->floor = DYNAMIC_RANGE * energy / (double)(segments * SEGMENT * block->antennas) + 1e-36;
    judge->baseline = cost_of(judge, logs, log_spectrum(judge, block->samples, logs));
}

/* A carrier off by a whole turn of the constellation a symbol fits as well, with a lopsided pulse.
 */
static bool centre_carrier(bss_psk_signal* signal)
{
    const unsigned symmetry = signal->alphabet.symmetry;
    const int turns = (int)lround(bss_psk_pulse_centre(&signal->pulse) * symmetry);
    const double step = BSS_TWO_PI * turns / (symmetry * signal->clock.period);
    if (turns != 0) {
        bss_psk_pulse_shift(&signal->pulse, turns * BSS_PSK_PULSE_SPAN / (int)symmetry);
        signal->frequency += step;
        for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
            signal->gain[a] *= bss_phasor(step * (signal->anchor - signal->clock.time));
        }
    }
    return turns != 0;
}

static void iterate(const bss_psk_judge* self, bss_psk_model* model, bool patient)
{

    bss_psk_block* block = self->block;
    double before = INFINITY;
    bss_psk_block_open(block, self->samples, model, self->from, self->segments);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double moved[BSS_PSK_SIGNALS];
        bss_psk_detect(block, model);
        bss_psk_remodulate(block, model, BSS_PSK_UNBIASED);
        bss_psk_measure(block, model);
        bss_psk_refit(block, model, moved);
        model->noise_probes = 0;
        bss_psk_refit_noise(block, model);
        for (size_t s = 0; s < model->count; s++) {
            model->signals[s].pulse.symbols = 0;
        }
        if (pass > 0) {
            bss_psk_refit_pulses(block, model);
        }
        const double energy = bss_sum(block->energies + block->margin, self->segments);
        /* With the beam full, the fit is either wrong or as good as the noise allows. */
        const double settled =
            block->mean_survivors > 0.75 * (double)block->survivors ? 0.96 : 0.985;
        if (!patient && pass >= 2 && energy > settled * before) {
            break;
        }
        before = energy;
    }
    bss_psk_detect(block, model);
    bss_psk_remodulate(block, model, BSS_PSK_HARD);
    bss_psk_anchor(block, model, self->from + (int64_t)(self->segments * SEGMENT / 2), 0.3);
}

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

/* The I and the Q of offset QPSK, and so of MSK, are BPSK on one carrier: a quarter of a turn and
 * half a symbol apart. Two equal transmitters on one carrier lie so 1 time in 60. */
static bool is_other_rail(const bss_psk_signal* a, const bss_psk_signal* b)
{
    const double period = a->clock.period;
    const double complex product = a->gain[0] * conj(b->gain[0]);
    return a->alphabet.bits == 1 && b->alphabet.bits == 1 &&
           fabs(b->clock.period / period - 1) < 1e-3 &&
           fabs(a->frequency - b->frequency) * period < 1e-3 &&
           bss_psk_stagger(a->clock.time, b->clock.time, period) > 0.42 &&
           fabs(creal(product)) < 0.15 * cabs(product) && fabs(log(a->snr / b->snr)) < 0.3;
}

static bool is_plausible(const bss_psk_block* block, const bss_psk_model* model, size_t s)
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
                 !is_other_rail(signal, &model->signals[other]);
    }
    return valid;
}

/* Offset QPSK, and so MSK at half its bit rate, fits as QPSK but for the conjugate of each symbol,
 * with opposite signs before and after it: by 0.6 in all. */
static bool is_staggered(bss_psk_block* block, const bss_psk_lane* lane)
{
    size_t first;
    bss_psk_instants at = bss_psk_core_symbols(block, lane, &first);
    double complex likeness = 0;
    bss_psk_combine(block, lane, block->residual, &block->precision, true);
    at.time -= at.period / 2;
    for (int sign = -1; sign <= 1; sign += 2, at.time += at.period) {
        block->kernels->match(&lane->filter.polyphase, at, block->baseband, block->soft);
        likeness += sign * bss_dot_product(block->soft, lane->symbols + first, at.count);
    }
    return cabs(likeness) > 0.25 * (double)at.count;
}

/* Pulses can be fitted to FSK and GMSK, but their sum ripples where the input does not, and the
 * residual is what flattens it. Where the model is true, the input's power follows that of the sum
 * one for one, and varies at least as much as an independent residual alone would make it. PSK that
 * is limited or rectangular ripples little too, but is told by how little of it the pulses miss. */
static bool mimics_constant_envelope(bss_psk_block* block, const bss_psk_model* model, bool flat)
{
    const double least_slope = 0.8, deviations = 2.5, least_ripple = 0.7;
    const double limited_snr = 25; /* 14 dB: a hard limiter leaves 19 or more, and FSK 12 or less */
    const size_t from = block->margin * SEGMENT;
    const size_t count = bss_psk_core_end(block) * SEGMENT - from;
    double fitted_variance = 1e-100, heard_variance = 0, covariance = 0, residual_ripple = 0;
    for (size_t a = 0; a < block->antennas; a++) {
        double fitted = 0, heard = 0, left = 0;
        for (size_t n = from; n < from + count; n++) {
            const double wave = bss_power(block->samples[a][n] - block->residual[a][n]);
            const double input = bss_power(block->samples[a][n]);
            fitted += wave;
            heard += input;
            left += bss_power(block->residual[a][n]);
            fitted_variance += wave * wave;
            heard_variance += input * input;
            covariance += wave * input;
        }
        fitted_variance -= fitted * fitted / (double)count;
        heard_variance -= heard * heard / (double)count;
        covariance -= fitted * heard / (double)count;
        residual_ripple += (2 * fitted + left) * left / (double)count;
    }
    const double slope = covariance / fitted_variance;
    const double independent = (double)(count * block->antennas) / 2;
    const double error = sqrt((heard_variance / fitted_variance - slope * slope) / independent);
    bool mimics = slope + deviations * error < least_slope &&
                  (model->count > 1 || (!flat && heard_variance < least_ripple * residual_ripple));
    for (size_t s = 0; s < model->count; s++) {
        mimics &= model->signals[s].snr < limited_snr;
    }
    return mimics;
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

/* BPSK at any rate shortens whatever is real about a carrier, such as AM, but does as well half a
 * symbol later. It uses up the block. */
static bool has_a_clock(const bss_psk_judge* self, const bss_psk_model* model, double cost)
{
    bss_psk_block* block = self->block;
    const double late_error = 0.3; /* the least share of a true signal that is then left over */
    bss_psk_model late = *model;
    float logs[BINS];
    late.signals[0].clock.time += late.signals[0].clock.period / 2;
    bss_psk_detect(block, &late);
    bss_psk_remodulate(block, &late, BSS_PSK_HARD);
    const double symbols = (double)(self->segments * SEGMENT) / late.signals[0].clock.period;
    const double expected = symbols * log(1 + late_error * model->signals[0].snr);
    return cost_of(self, logs, log_spectrum(self, block->residual, logs)) >
           cost + fmax(SIGNAL_COST, expected / 2);
}

/* The posterior variance, in squares of the distance to a neighbour. */
static double doubt_of(bss_psk_block* block, const bss_psk_model* model, size_t s)
{
    const bss_psk_alphabet* alphabet = &model->signals[s].alphabet;
    const bss_psk_lane* lane = &block->lanes[s];
    const double variances =
        block->kernels->expect(alphabet, lane->costs, lane->at.count, block->soft);
    return variances / (4 * alphabet->margin * fmax((double)lane->at.count, 1));
}

void bss_psk_judge_fit(bss_psk_judge* judge, bss_psk_hypothesis* hypothesis, bool patient)
{
    bss_psk_block* block = judge->block;
    bss_psk_model* model = &hypothesis->model;
    iterate(judge, model, patient);
    bool moved = false;
    for (size_t s = 0; s < model->count; s++) {
        moved |= centre_carrier(&model->signals[s]);
    }
    if (moved) {
        iterate(judge, model, false);
    }

    float logs[BINS];
    const size_t bins = log_spectrum(judge, block->residual, logs);
    const double cost = cost_of(judge, logs, bins);
    hypothesis->score = judge->baseline - cost;
    hypothesis->plausible = isfinite(hypothesis->score);
    hypothesis->doubt = 0;
    double entropy = 0;
    bool mixed = true;
    for (size_t s = 0; s < model->count; s++) {
        size_t first;
        const size_t symbols = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
        entropy += (double)symbols * log((double)model->signals[s].alphabet.size);
        hypothesis->plausible &= is_plausible(block, model, s);
        mixed &= is_mixed(&model->signals[s].alphabet, block->lanes[s].symbols + first, symbols);
        const double doubt = doubt_of(block, model, s);
        hypothesis->worst = doubt >= hypothesis->doubt ? s : hypothesis->worst;
        hypothesis->doubt = fmax(hypothesis->doubt, doubt);
    }
    const double mean = bss_sum(logs, bins) / (double)bins;
    const bool flat =
        mean - bss_quantile(logs, bins, 0.2) < FLAT_ENOUGH * sqrt((double)block->antennas);
    hypothesis->score -= entropy + SIGNAL_COST * (double)model->count;
    const double saving = hypothesis->score / entropy;
    const bool alone = model->count == 1;
    const double most_doubt = (flat ? DOUBT_IN_NOISE : DOUBT_IN_INTERFERENCE / (alone ? 1 : 2)) *
                              (alone && block->searched ? ECHO_DOUBT_SHARE : 1);
    hypothesis->valid =
        hypothesis->plausible && mixed &&
        saving > (!alone ? LEAST_JOINT_SAVING
                  : flat ? 0
                         : LEAST_LONE_SAVING) &&
        hypothesis->doubt < most_doubt &&
        !(alone && model->signals[0].alphabet.bits == 2 && is_staggered(block, block->lanes)) &&
        !mimics_constant_envelope(block, model, flat) && are_independent(block, model) &&
        (!alone || has_a_clock(judge, model, cost));
    hypothesis->explained = hypothesis->valid && flat && (alone || saving > SURE_JOINT_SAVING);
}
