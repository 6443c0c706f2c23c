/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/refit.h"

#include "psk/smoother.h"
#include "psk/tones.h"

#include <volk/volk.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    FEWEST_SYMBOLS = 16, /* from which anything is learnt */
    NOISE_PROBES = 192,  /* of each signal in a block */
};
#define NOISE_MEMORY 1536.0 /* probes: the noise is then known within 2% */
/* What truncated pulses leave of a signal, below which no noise is believed. */
#define LEAST_NOISE 2e-5

static bool is_measurable(const bss_psk_block* block, const bss_psk_lane* lane)
{
    size_t first;
    return bss_psk_core_symbols(block, lane, &first).count >= FEWEST_SYMBOLS;
}

void bss_psk_measure(bss_psk_block* block, const bss_psk_model* model)
{
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_lane* lane = &block->lanes[s];
        for (size_t a = 0; a < block->antennas; a++) {
            block->kernels->correlate(block->residual[a], lane->wave, block->segments,
                                      lane->gain_errors[a]);
        }
    }
}

/* Returns their change, with that of the tones, as a share of the signal's power. */
static double refit_gains(const bss_psk_block* block, bss_psk_lane* lane, double tones_change)
{
    bss_psk_measurements seen;
    double power = 1e-300;
    for (size_t j = 0; j < block->segments; j++) {
        const bool trusted = bss_psk_is_in_core(block, j);
        const float energy = lane->wave_energies[j];
        const float unsure =
            lane->variance * fminf(energy / (1.01F - fminf(lane->variance, 1)), SEGMENT);
        seen.weights[j] = (trusted ? energy + unsure : 0) + BSS_PSK_HELD_WEIGHT;
        for (size_t a = 0; a < block->antennas; a++) {
            const float complex error = lane->gain_errors[a][j] - unsure * lane->gains[a][j];
            seen.gains[a][j] = lane->gains[a][j] + (trusted ? error / seen.weights[j] : 0);
        }
        power += seen.weights[j] * bss_psk_gain_power(block, lane->gains, j);
    }
    bss_psk_gains steps;
    const double change = bss_psk_smooth_gains(block, &seen, lane->gains, steps);
    return (change + tones_change * bss_sum(seen.weights, block->segments)) / power;
}

/* A Gauss-Newton step on time and period, from the prediction that the block was opened with. */
static double refit_clock(const bss_psk_block* block, const bss_psk_lane* lane,
                          bss_psk_clock* clock)
{
    const double difference_loss = 1.15; /* by which a central difference understates a slope */
    bss_psk_gains errors;
    for (size_t a = 0; a < block->antennas; a++) {
        block->kernels->correlate(block->residual[a], lane->slope, block->segments, errors[a]);
    }
    const bss_psk_clock* prior = &lane->prior;
    const double determinant =
        prior->time_variance * prior->period_variance - prior->covariance * prior->covariance;
    double tt = prior->period_variance / determinant;
    double tp = -prior->covariance / determinant;
    double pp = prior->time_variance / determinant;
    double time_gradient = tt * (prior->time - clock->time) + tp * (prior->period - clock->period);
    double period_gradient =
        tp * (prior->time - clock->time) + pp * (prior->period - clock->period);
    for (size_t j = block->margin; j < bss_psk_core_end(block); j++) {
        double gradient = 0;
        for (size_t r = 0; r < block->antennas; r++) {
            for (size_t c = 0; c < block->antennas; c++) {
                gradient -= 2 * creal(conj(lane->gains[r][j]) * BSS_AT(&block->precision, r, c) *
                                      errors[c][j]);
            }
        }
        const double information = 2 * difference_loss * lane->slope_energies[j] *
                                   creal(bss_psk_coupling(&block->precision, lane, lane, j));
        const double symbols =
            ((double)block->origin + ((double)j + 0.5) * SEGMENT - clock->time) / clock->period;
        time_gradient += gradient;
        period_gradient += gradient * symbols;
        tt += information;
        tp += information * symbols;
        pp += information * symbols * symbols;
    }
    const double scale = 1 / (tt * pp - tp * tp);
    const double late = (pp * time_gradient - tp * period_gradient) * scale;
    const double longer = (tt * period_gradient - tp * time_gradient) * scale;
    if (!(fabs(late) < clock->period && fabs(longer) < 0.01 * clock->period && scale > 0)) {
        return 0;
    }
    *clock = (bss_psk_clock){
        clock->index,
        clock->time + late,
        bss_clamp(clock->period + longer, BSS_PSK_SHORTEST_PERIOD, BSS_PSK_LONGEST_PERIOD + 1),
        pp * scale,
        -tp * scale,
        tt * scale};
    const double slope_power = 3.5; /* of a Nyquist pulse, a symbol squared */
    return slope_power * pow(late / clock->period, 2);
}

void bss_psk_refit(bss_psk_block* block, bss_psk_model* model, double* moved)
{
    const double tones_change = bss_psk_refit_tones(block, &model->tones);
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_lane* lane = &block->lanes[s];
        moved[s] = 0;
        if (is_measurable(block, lane)) {
            moved[s] += refit_clock(block, lane, &model->signals[s].clock);
            moved[s] += refit_gains(block, lane, tones_change);
        }
    }
    bss_psk_cancel(block, model);
}

/* Adds the covariance of the residual behind one signal's matched filter. Returns the probes. */
static size_t probe_noise(bss_psk_block* block, const bss_psk_lane* lane, bss_matrix* sum)
{
    size_t first;
    bss_psk_instants at = bss_psk_core_symbols(block, lane, &first);
    const double period = at.period;
    const size_t stride = bss_divide_up(at.count, NOISE_PROBES);
    at = (bss_psk_instants){at.time, period * (double)stride, at.count / stride};

    float complex probes[BSS_PSK_ANTENNAS][NOISE_PROBES];
    for (size_t a = 0; a < block->antennas; a++) {
        volk_32fc_x2_multiply_conjugate_32fc(block->baseband, block->residual[a], lane->carrier,
                                             block->segments * SEGMENT);
        block->kernels->match(&lane->filter.polyphase, at, block->baseband, probes[a]);
    }
    for (size_t r = 0; r < block->antennas; r++) {
        for (size_t c = 0; c < block->antennas; c++) {
            BSS_AT(sum, r, c) += bss_inner_product(probes[r], probes[c], at.count) / period;
        }
    }
    bss_psk_add_signature(sum, lane, block->segments / 2,
                          lane->variance * period * (double)at.count);
    return at.count;
}

void bss_psk_refit_noise(bss_psk_block* block, bss_psk_model* model)
{
    bss_matrix sum;
    double probes = 0;
    double least = 1e-30;
    bss_matrix_zero(&sum, block->antennas, block->antennas);
    for (size_t s = 0; s < model->count; s++) {
        if (is_measurable(block, &block->lanes[s])) {
            probes += (double)probe_noise(block, &block->lanes[s], &sum);
            least += LEAST_NOISE * bss_psk_total_power(model->signals[s].gain) *
                     block->lanes[s].at.period;
        }
    }
    if (probes == 0) {
        return;
    }
    /* Interference that is nulled may pause without being forgotten. */
    double power = 0;
    double expected = 0;
    for (size_t i = 0; i < sum.rows * sum.rows; i++) {
        const double complex weight = conj(block->metric.quiet_weights.at[i]) / (double)sum.rows;
        power += creal(weight * sum.at[i]) / probes;
        expected += creal(weight * model->noise.at[i]);
    }
    const double change = fabs(log((power + least) / expected));
    /* The first estimates lean on the guess before them, and must fade faster than a mean's. */
    const double seen = change < 5 / sqrt(probes) ? model->noise_probes : 0;
    const double kept = fmin(seen / 4, NOISE_MEMORY);
    model->noise_probes = seen + probes;
    for (size_t i = 0; i < sum.rows * sum.rows; i++) {
        const double floor = i % (sum.rows + 1) == 0 ? least * probes : 0;
        model->noise.at[i] = (kept * model->noise.at[i] + sum.at[i] + floor) / (kept + probes);
    }
}

double bss_psk_self_likeness(const float complex* symbols, size_t count)
{
    enum { LAGS = 8 };
    double sum = 0;
    for (size_t lag = 1; lag <= LAGS && lag < count; lag++) {
        sum += bss_power(bss_inner_product(symbols + lag, symbols, count - lag) / (double)count);
    }
    return sum - 3.0 * LAGS / (double)count;
}

void bss_psk_refit_pulses(bss_psk_block* block, bss_psk_model* model)
{
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        const bss_psk_lane* lane = &block->lanes[s];
        size_t first;
        const bss_psk_instants at = bss_psk_core_symbols(block, lane, &first);
        /* The step is Newton's only for white symbols, as a preamble's are not. */
        if (at.count < BSS_PSK_PULSE_BINS ||
            bss_psk_self_likeness(lane->symbols + first, at.count) > 0.1) {
            continue;
        }
        bss_psk_combine(block, lane, block->residual, &block->precision, true);
        const double carrier = signal->frequency / BSS_TWO_PI;
        const double heard = fmin(1.25 * block->pass, 0.48);
        bss_psk_pulse_learn(&block->pulses, &signal->pulse, at, lane->symbols + first,
                            block->baseband, signal->snr, -heard - carrier, heard - carrier);
    }
}

/* Whether a signal has under half its usual power here. */
static bool is_in_a_fade(const bss_psk_block* block, const bss_psk_lane* lane, size_t here,
                         double symbols, bss_psk_signal* signal)
{
    const double memory = 4000; /* symbols */
    const double power = bss_psk_gain_power(block, lane->gains, here);
    const double share = signal->usual_power > 0 ? fmin(symbols / memory, 1) : 1;
    signal->usual_power += share * (power - signal->usual_power);
    return power < signal->usual_power / 2;
}

/* In a fade the gains pass by zero in a straight line, and their turn says nothing of the carrier.
 * At the bottom one block cannot tell the phase, so an alpha-beta filter carries the line through:
 * it trusts a block as far as decisions at that Es/N0 keep the information of known symbols. */
static void follow_fade(const bss_psk_block* block, const bss_psk_lane* lane, size_t here,
                        bss_psk_signal* signal)
{
    const double memory = 120 * lane->at.period; /* 4% of a Doppler period, at 3e-4 a symbol */
    const double centre = ((double)here + 0.5) * SEGMENT;
    const double elapsed = (double)block->origin + centre - signal->anchor;
    const double complex turn = bss_phasor(signal->frequency * elapsed);
    const double complex phasor = bss_phasor(signal->frequency * centre);
    const double half_trusted = 1.5 * bss_psk_least_snr(&signal->alphabet);
    const double trust = 1 / (1 + pow(half_trusted / signal->snr, 2));
    for (size_t a = 0; a < block->antennas; a++) {
        const double complex expected = bss_psk_gain_after(signal, a, elapsed) * turn;
        const double complex error = trust * (lane->gains[a][here] * phasor - expected);
        signal->gain[a] = expected + error;
        signal->trend[a] =
            signal->trend[a] * turn + error / copysign(fabs(elapsed) + memory, elapsed);
    }
    signal->anchor += elapsed;
}

/* How the gains change about one segment, as far as that is more than noise could make it. A turn
 * that all antennas share is left to the frequency, since phase noise does not go straight on; and
 * the amplitude alone would mislead, so one antenna has no trend. */
static void find_trend(const bss_psk_block* block, const bss_psk_lane* lane, size_t here,
                       bss_psk_signal* signal)
{
    const size_t from = here > block->margin ? here - 1 : here;
    const size_t to = here + 1 < bss_psk_core_end(block) ? here + 1 : here;
    const double samples = (double)(bss_max(to - from, 1) * SEGMENT);
    double complex gain[BSS_PSK_ANTENNAS];
    for (size_t a = 0; a < block->antennas; a++) {
        gain[a] = lane->gains[a][here];
        signal->trend[a] = (lane->gains[a][to] - lane->gains[a][from]) / samples;
    }
    const double turn = cimag(bss_psk_product(&block->metric, gain, signal->trend));
    const double power = bss_psk_norm(&block->metric, gain) + 1e-100;
    for (size_t a = 0; a < block->antennas; a++) {
        signal->trend[a] -= I * turn / power * gain[a];
    }
    const double change = bss_psk_norm(&block->metric, signal->trend) * samples * samples + 1e-100;
    const double chance =
        2 * power * (double)block->antennas * lane->at.period / (signal->snr * SEGMENT);
    for (size_t a = 0; a < block->antennas; a++) {
        signal->trend[a] *= block->antennas > 1 ? fmax(1 - chance / change, 0) : 0;
    }
}

void bss_psk_anchor(const bss_psk_block* block, bss_psk_model* model, int64_t time, double share)
{
    const double large_turn = 0.25; /* radians along a block */
    bss_psk_anchor_tones(block, &model->tones, time);
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        const bss_psk_lane* lane = &block->lanes[s];
        size_t first;
        const bss_psk_instants at = bss_psk_core_symbols(block, lane, &first);
        if (at.count < FEWEST_SYMBOLS) {
            continue;
        }
        const double last = at.time + at.period * (double)(at.count - 1);
        const size_t from = bss_psk_segment_at(block, at.time);
        const size_t to = bss_psk_segment_at(block, last);
        const size_t here =
            bss_psk_segment_at(block, bss_clamp((double)(time - block->origin), at.time, last));
        if (is_in_a_fade(block, lane, here, (double)at.count, signal)) {
            follow_fade(block, lane, here, signal);
            continue;
        }
        const double centre = ((double)here + 0.5) * SEGMENT;
        const double complex turn = bss_psk_gain_turn(block, lane->gains, from, to);
        const double symbols = (double)at.count;
        const bool large = fabs(carg(turn)) * (double)(to - from) >
                           large_turn + 4 * sqrt(6 / (signal->snr * symbols));
        /* A slope's variance falls with the cube of the length, and the next block may be longer.
         */
        const double length = fmin((double)(to - from) / model->block_segments, 1);
        const double step = (large ? length : share * pow(length, 3)) * carg(turn) / SEGMENT;
        const double complex phasor = bss_phasor(signal->frequency * centre);
        find_trend(block, lane, here, signal);
        for (size_t a = 0; a < block->antennas; a++) {
            signal->gain[a] = lane->gains[a][here] * phasor;
            signal->trend[a] *= phasor;
        }
        signal->anchor = (double)block->origin + centre;
        signal->frequency += step;
    }
}
