/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/hypothesis.h"

#include "math/quantile.h"
#include "psk/impostors.h"
#include "psk/plausible.h"
#include "psk/refit.h"
#include "psk/tones.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    BINS = BSS_PSK_SCORE_BINS,
    HOP = BINS / 4, /* at which Hann tapers weigh all samples alike */
    MOST_PASSES = 12,
};
/* Of the input's mean density from the same direction, and from any: what lies below is not worth a
 * signal. */
#define DYNAMIC_RANGE 1e-3
#define DEEPEST_NULL 1e-5
/* Nats for a signal's pulse, clock and gains: about one for each number fitted, and as many again
 * for the choice among hypotheses. */
#define SIGNAL_COST 60.0
#define DEEPER 0.9      /* of the noise's determinant, from pass to pass */
#define FLAT_ENOUGH 0.2 /* nats a bin, of which the estimate's own noise makes up half */

/* Any constellation shortens a mixture of bounded signals a little, as a quantiser. It leaves a
 * hump in the residual and errs on one symbol in ten or more; a true one errs that often only in
 * noise. */
#define DOUBT_IN_NOISE 0.13
#define DOUBT_IN_INTERFERENCE 0.05
/* A pulse that spreads over several symbols quantises more finely. */
#define ECHO_DOUBT_SHARE 0.25
#define STRONG_ECHO 0.2 /* the intersymbol interference of one 10 dB down */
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
                const double complex mean =
                    sums[r * antennas + c][bin] / (double)rows + BSS_AT(&self->floor, r, c);
                BSS_AT(&matrix, c, r) = conj(mean);
                BSS_AT(&matrix, r, c) = mean;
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

static void set_floor(bss_psk_judge* self)
{
    const bss_psk_block* block = self->block;
    bss_psk_core_covariance(block, &self->floor);
    const double power = bss_psk_mean_diagonal(&self->floor);
    bss_matrix_scale(&self->floor, DYNAMIC_RANGE / (double)block->antennas);
    for (size_t a = 0; a < block->antennas; a++) {
        BSS_AT(&self->floor, a, a) += DEEPEST_NULL * power + 1e-36;
    }
}

void bss_psk_judge_open(bss_psk_judge* judge, const bss_psk_samples* samples,
                        const bss_psk_tones* tones, int64_t from, size_t segments)
{
    bss_psk_block* block = judge->block;
    bss_psk_model nothing = {.tones = *tones};
    float logs[BINS];
    judge->samples = samples;
    judge->from = from;
    judge->segments = segments;
    bss_psk_block_open(block, samples, &nothing, from, segments);
    bss_psk_cancel(block, &nothing);
    bss_psk_refit_tones(block, tones);
    set_floor(judge);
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
    double log_noise_before = INFINITY;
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
        /* A metric that is not white changes as the nulls deepen, and the energy with it. */
        const double log_noise = bss_matrix_log_determinant(&model->noise);
        const bool deepens = !block->metric.is_white && log_noise < log_noise_before + log(DEEPER);
        if (!patient && pass >= 2 && energy > settled * before && !deepens) {
            break;
        }
        before = energy;
        log_noise_before = log_noise;
    }
    bss_psk_detect(block, model);
    bss_psk_remodulate(block, model, BSS_PSK_HARD);
    bss_psk_anchor(block, model, self->from + (int64_t)(self->segments * SEGMENT / 2), 0.3);
}

/* BPSK at any rate shortens whatever is real about a carrier, such as AM, but does as well half a
 * symbol later. It uses up the block. */
static bool have_clocks(const bss_psk_judge* self, const bss_psk_model* model, double cost)
{
    bss_psk_block* block = self->block;
    const double late_error = 0.3; /* the least share of a true signal that is then left over */
    bool have = true;
    for (size_t s = 0; s < model->count && have; s++) {
        bss_psk_model late = *model;
        bss_psk_clock* clock = &late.signals[s].clock;
        float logs[BINS];
        clock->time += clock->period / 2;
        bss_psk_detect(block, &late);
        bss_psk_remodulate(block, &late, BSS_PSK_HARD);
        const double symbols = (double)(self->segments * SEGMENT) / clock->period;
        const double expected = symbols * log(1 + late_error * model->signals[s].snr);
        have = cost_of(self, logs, log_spectrum(self, block->residual, logs)) >
               cost + fmax(SIGNAL_COST, expected / 2);
    }
    return have;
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
    double weighted_doubt = 0;
    for (size_t s = 0; s < model->count; s++) {
        size_t first;
        const size_t symbols = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
        entropy += (double)symbols * log((double)model->signals[s].alphabet.size);
        hypothesis->plausible &= bss_psk_is_plausible(block, model, s);
        const double doubt = doubt_of(block, model, s);
        hypothesis->worst = doubt >= hypothesis->doubt ? s : hypothesis->worst;
        hypothesis->doubt = fmax(hypothesis->doubt, doubt);
        const bool has_echo = model->count == 1
                                  ? block->searched
                                  : bss_psk_pulse_isi(&model->signals[s].pulse) > STRONG_ECHO;
        weighted_doubt = fmax(weighted_doubt, doubt / (has_echo ? ECHO_DOUBT_SHARE : 1));
    }
    const double mean = bss_sum(logs, bins) / (double)bins;
    const bool flat =
        mean - bss_quantile(logs, bins, 0.2) < FLAT_ENOUGH * sqrt((double)block->antennas);
    hypothesis->score -= entropy + SIGNAL_COST * (double)model->count;
    const double saving = hypothesis->score / entropy;
    const bool alone = model->count == 1;
    const double most_doubt = flat ? DOUBT_IN_NOISE : DOUBT_IN_INTERFERENCE / (alone ? 1 : 2);
    const bool is_complete = flat && (alone || saving > SURE_JOINT_SAVING);
    hypothesis->valid = hypothesis->plausible &&
                        saving > (!alone ? LEAST_JOINT_SAVING
                                  : flat ? 0
                                         : LEAST_LONE_SAVING) &&
                        weighted_doubt < most_doubt &&
                        (is_complete || !bss_psk_share_an_oscillator(model)) &&
                        !bss_psk_is_impostor(block, model, &judge->samples->dc, flat) &&
                        have_clocks(judge, model, cost);
    hypothesis->explained = hypothesis->valid && is_complete;
}
