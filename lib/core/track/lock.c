/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/lock.h"

#include "base/numbers.h"
#include "whiten/chance.h"

#include <float.h>

enum { MEMORY_WINDOWS = 16 };

/* Of its usual level, below which a source has stopped. */
static const double silent_share = 0.1;

void bss_lock_move_to(bss_lock* lock, double frame)
{
    bss_model_advance(&lock->model, frame - lock->alignment.epoch);
    bss_alignment_move_to(&lock->alignment, frame);
}

double bss_lock_channel_noise(const bss_lock* lock)
{
    return bss_lock_noise(lock) * bss_matrix_power(&lock->noise.colouring) /
           (double)bss_max(lock->live.count, 1);
}

static void average(double* mean, double value, double weight)
{
    *mean += (value - *mean) * weight;
}

static void average_pairs(bss_pair_statistic* mean, const bss_pair_statistic* value, size_t sources,
                          double weight)
{
    for (size_t i = 0, j = 0; bss_next_pair(sources, &i, &j);) {
        mean->size[i][j] += (value->size[i][j] - mean->size[i][j]) * weight;
        mean->variance[i][j] =
            pow(1 - weight, 2) * mean->variance[i][j] + weight * weight * value->variance[i][j];
    }
}

static double squared_deviations(const bss_pair_statistic* pairs, size_t i, size_t j)
{
    return pairs->variance[i][j] > 0 ? bss_power(pairs->size[i][j]) / pairs->variance[i][j] : 0;
}

/* Whether the outputs, all pairs together, have more in common than chance. */
static bool are_dependent(const bss_lock* lock, bss_sample_type type)
{
    /* Periodic signals tie their powers together too, but blends are never as sharp as they are. */
    static const double sharp = 3;
    double sum = 0;
    double freedom = 0;
    for (size_t i = 0, j = 0; bss_next_pair(lock->model.sources, &i, &j);) {
        const bool are_blends =
            fmin(lock->stats[i].fisher_information, lock->stats[j].fisher_information) < sharp;
        sum += type * squared_deviations(&lock->shared, i, j) +
               are_blends * squared_deviations(&lock->cross_cumulants, i, j);
        freedom += type * (lock->shared.variance[i][j] > 0) + are_blends;
    }
    /* The first few windows know the variances only roughly. */
    return freedom > 0 && sum > freedom * bss_chance_power(freedom / 2) * (1 + 1 / lock->windows);
}

static double power_while_on(const bss_evidence* evidence, size_t source)
{
    double sum = DBL_MIN;
    double squares = 0;
    for (size_t b = 0; b < evidence->blocks; b++) {
        sum += evidence->block_signal[b][source];
        squares += pow(evidence->block_signal[b][source], 2);
    }
    return fmax(squares / sum, evidence->signal[source]);
}

static double quick_weight(const bss_lock* lock)
{
    return fmax(1 / lock->windows, 0.25);
}

void bss_lock_average_sources(bss_lock* lock, const bss_evidence* evidence,
                              const bss_table variance)
{
    for (size_t i = 0; i < evidence->outputs; i++) {
        bss_source_stats* stats = &lock->stats[i];
        stats->power = bss_output_power(evidence, i);
        stats->heard = i < evidence->sources && evidence->signal[i] > silent_share * stats->level;
        if (stats->heard) {
            average(&stats->level, power_while_on(evidence, i),
                    1 / (stats->windows = fmin(stats->windows + 1, MEMORY_WINDOWS)));
            double leak = DBL_EPSILON;
            for (size_t j = 0; j < evidence->sources; j++) {
                leak += variance[i][j] * evidence->signal[j] / evidence->signal[i];
            }
            average(&stats->precision, 1 / leak, 1 / stats->windows);
            average(&stats->fisher_information, evidence->fisher_information[i],
                    quick_weight(lock));
        }
    }
}

void bss_lock_average(bss_lock* lock, const bss_evidence* evidence, const bss_quality* quality,
                      const bss_table variance)
{
    lock->windows = fmin(lock->windows + 1, MEMORY_WINDOWS);
    const double weight = 1 / lock->windows;
    lock->steady = evidence->steady;
    average(&lock->keying, !evidence->steady, weight);
    bss_lock_average_sources(lock, evidence, variance);
    for (size_t i = 0; i < evidence->outputs; i++) {
        bss_source_stats* stats = &lock->stats[i];
        if (stats->heard || i >= evidence->sources) {
            average(&stats->crosstalk, quality->crosstalk[i], quick_weight(lock));
        }
        if (stats->heard) {
            average(&stats->kurtosis, quality->kurtosis[i], quick_weight(lock));
        }
    }
    if (evidence->steady) {
        average_pairs(&lock->shared, &quality->shared, evidence->sources, weight);
        average_pairs(&lock->cross_cumulants, &quality->cross_cumulants, evidence->sources, weight);
    }
    lock->dependent = are_dependent(lock, evidence->type);
    average(&lock->model.noise, quality->noise, weight);
}

static bss_kalman scaled(bss_kalman u, double gain)
{
    return (bss_kalman){u.value * gain, u.shared * gain, u.rate * gain, u.trend};
}

void bss_lock_scale_source(bss_lock* lock, size_t source, double complex factor)
{
    const double gain = bss_power(factor);
    bss_model_scale_source(&lock->model, source, factor);
    lock->stats[source].level /= gain;
    lock->stats[source].power /= gain;
    for (size_t k = 0; k < lock->live.count; k++) {
        lock->leaks[k][source] = scaled(lock->leaks[k][source], gain);
        lock->leaks[source][k] = scaled(lock->leaks[source][k], 1 / gain);
    }
}

void bss_lock_shift_delay(bss_lock* lock, size_t row, double frames)
{
    lock->alignment.channel[lock->live.at[row]].delay += frames;
    if (frames != 0 && lock->band.centre != 0 && lock->band.intermediate == 0) {
        bss_matrix* basis = &lock->model.basis;
        bss_matrix_multiply(basis, &lock->noise.colouring, basis);
        bss_matrix_scale_row(basis, row, bss_phasor(BSS_TWO_PI * lock->band.centre * frames));
        bss_matrix_multiply(basis, &lock->noise.whitening, basis);
    }
}

void bss_lock_mixing(const bss_lock* lock, double frame, bss_matrix* mixing)
{
    bss_model_mixing(&lock->model, frame - lock->alignment.epoch, mixing);
    bss_matrix_multiply(mixing, &lock->noise.colouring, mixing);
}

void bss_lock_combiner(const bss_lock* lock, double frame, const bool* present,
                       bss_matrix* combiner, double* shares)
{
    /* Keeps the combiner sane when fewer rows than sources are left and the noise is unknown. */
    static const double least_noise = 1e-4;
    bss_matrix mixing;
    bss_matrix whitening;
    double levels[BSS_MAX_CHANNELS];
    double noise = bss_lock_noise(lock);
    bss_lock_mixing(lock, frame, &mixing);
    bss_matrix_copy(&whitening, &lock->noise.whitening);
    for (size_t j = 0; j < mixing.columns; j++) {
        levels[j] = lock->stats[j].level;
        for (size_t r = 0; present && r < mixing.rows; r++) {
            for (size_t c = 0; !present[r] && c < mixing.rows; c++) {
                noise = fmax(noise, least_noise * bss_power(BSS_AT(&mixing, r, j)) * levels[j]);
                BSS_AT(&whitening, r, c) = BSS_AT(&whitening, c, r) = 0;
            }
        }
    }
    bss_matrix_multiply(&mixing, &whitening, &mixing);
    bss_mmse_combiner(&mixing, levels, noise, combiner, shares);
    bss_matrix_multiply(combiner, combiner, &whitening);
    /* An output with next to no source stays quiet, instead of being raised to unit power. */
    for (size_t j = 0; j < combiner->rows; j++) {
        bss_matrix_scale_row(combiner, j, lock->stats[j].vacant ? shares[j] : 1);
    }
}

void bss_lock_shares(const bss_lock* lock, double* shares)
{
    bss_matrix combiner;
    bss_lock_combiner(lock, lock->alignment.epoch, NULL, &combiner, shares);
}

size_t bss_lock_active(const bss_lock* lock)
{
    size_t count = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        count += lock->stats[j].heard && !lock->stats[j].vacant && lock->stats[j].distinct;
    }
    return count;
}

double bss_lock_leak_variance(const bss_lock* lock, size_t source)
{
    double leaked = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        leaked += lock->stats[j].heard ? lock->leaks[source][j].value * lock->stats[j].level : 0;
    }
    return leaked / lock->stats[source].level;
}

bool bss_lock_is_precise(const bss_lock* lock)
{
    bool precise = lock->model.sources > 1;
    for (size_t j = 0; j < lock->model.sources; j++) {
        precise &=
            BSS_HARMFUL_LEAK * lock->stats[j].precision > BSS_BEYOND_CHANCE * BSS_BEYOND_CHANCE;
    }
    return precise;
}

bool bss_lock_is_wrong(const bss_lock* lock)
{
    double crosstalk = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        crosstalk += lock->stats[j].crosstalk / (double)lock->model.sources;
    }
    return crosstalk > sqrt(BSS_HARMFUL_LEAK);
}

/* The root of the product of a further source's shares in two outputs. Its kurtosis, at most 1 in
 * size, times that product is their cross-cumulant. */
static double shared_power(const bss_lock* lock, size_t a, size_t b)
{
    const size_t i = bss_min(a, b);
    const size_t j = bss_max(a, b);
    const double second = bss_power(lock->shared.size[i][j]) - lock->shared.variance[i][j];
    const double fourth =
        cabs(lock->cross_cumulants.size[i][j]) - sqrt(lock->cross_cumulants.variance[i][j]);
    return sqrt(fmax(fmax(second, fourth), 0));
}

double bss_lock_dependence(const bss_lock* lock)
{
    double worst = 0;
    for (size_t i = 0; i < lock->live.count; i++) {
        worst = fmax(worst, lock->stats[i].crosstalk);
    }
    for (size_t i = 0, j = 0; lock->dependent && bss_next_pair(lock->model.sources, &i, &j);) {
        worst = fmax(worst, pow(shared_power(lock, i, j), 2));
    }
    return worst;
}

/* The sharper of two outputs has less. */
double bss_lock_intrusion(const bss_lock* lock, size_t source)
{
    static const double most_uneven = 2.5; /* Fisher information is only a rough guide */
    const bool is_full = lock->model.sources == lock->live.count;
    double share = 0;
    for (size_t j = 0; j < lock->model.sources && lock->dependent && is_full; j++) {
        const double ratio =
            (1 + lock->stats[j].fisher_information) / (1 + lock->stats[source].fisher_information);
        share = fmax(share, j == source ? 0
                                        : shared_power(lock, source, j) *
                                              bss_clamp(sqrt(ratio), 1 / most_uneven, most_uneven));
    }
    return fmin(share, 0.5);
}

bool bss_lock_is_outnumbered(const bss_lock* lock)
{
    bss_matrix unmixing;
    bss_model_unmixing(&lock->model, 0, &unmixing);
    bool outnumbered = false;
    for (size_t j = 0; j < lock->model.sources; j++) {
        /* Noise that cannot be seen is shared in the same way. */
        const double noise =
            bss_lock_noise(lock) > 0
                ? lock->model.noise * bss_matrix_row_power(&unmixing, j) / lock->stats[j].level
                : sqrt(BSS_HARMFUL_LEAK);
        outnumbered |=
            lock->stats[j].heard && bss_lock_intrusion(lock, j) > fmax(noise, 3 * BSS_HARMFUL_LEAK);
    }
    return outnumbered;
}

/* A signal of constant modulus shows its noise in its kurtosis. A shaped one would claim too much.
 */
static double noise_by_kurtosis(const bss_source_stats* stats, bss_sample_type type)
{
    static const double constant_modulus = 0.85; /* beyond what QAM or a shaped pulse reaches */
    const double share = sqrt(fmax(-stats->kurtosis, 0) / (type == BSS_REAL ? 2 : 1));
    return share * share < constant_modulus ? NAN : fmax(1 / share - 1, 0);
}

double bss_lock_impurity(const bss_lock* lock, bss_sample_type type, size_t source, double share)
{
    const bss_source_stats* stats = &lock->stats[source];
    double impurity =
        bss_lock_noise(lock) > 0 ? (1 - share) / share : noise_by_kurtosis(stats, type);
    impurity += share * bss_lock_leak_variance(lock, source);
    impurity += stats->crosstalk > BSS_HARMFUL_LEAK ? stats->crosstalk / 2 : 0;
    const double shared = bss_lock_intrusion(lock, source);
    return shared > 0 ? fmax(impurity, 0) + shared / (1 - shared) : impurity;
}

void bss_stop_motion(bss_lock* lock)
{
    const size_t size = lock->live.count;
    lock->model.moving = false;
    bss_matrix_zero(&lock->model.motion, size, size);
    for (size_t i = 0; i < size * size; i++) {
        bss_kalman* leak = &lock->leaks[i / size][i % size];
        *leak = (bss_kalman){.value = leak->value};
    }
}
