/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/change.h"

#include "base/numbers.h"
#include "whiten/chance.h"

#include <string.h>

/* The noise subspace matters only above this share of the sources' power, which images and the
 * interpolator's errors reach. */
static const double negligible_share = 1e-4;
/* A change of power that no drift of gain makes between two windows. */
static const double clear_rise = 2;

static double source_power(const bss_lock* lock)
{
    double power = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        power += lock->stats[j].level * bss_matrix_column_power(&lock->model.basis, j);
    }
    return power;
}

static bool is_inside(const bss_lock* lock, bss_stretch stretch)
{
    const bss_extent extent = bss_common_extent(&lock->alignment, stretch.window, &lock->live);
    return stretch.offset >= extent.first &&
           stretch.offset + (ptrdiff_t)stretch.frames <= extent.end;
}

/* What gives the model's outputs from `first` up to `end`, at the full rate. */
static void pick_outputs(const bss_lock* lock, bss_stretch stretch, size_t first, size_t end,
                         bss_matrix* rows)
{
    bss_model_unmixing(&lock->model, bss_middle_of(stretch) - lock->alignment.epoch, rows);
    rows->rows = end - first;
    memmove(rows->at, &BSS_AT(rows, first, 0), rows->rows * rows->columns * sizeof rows->at[0]);
    bss_matrix_multiply(rows, rows, &lock->noise.whitening);
}

static void covariance_of(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch,
                          const bss_matrix* rows, bss_matrix* covariance)
{
    const bss_signals channels =
        bss_aligner_view(&work->viewer.aligner, &lock->alignment, stretch.window, &lock->live,
                         stretch.offset, stretch.frames);
    const bss_signals outputs =
        bss_signals_mix(work->estimator.samples, rows, &channels, NULL, &work->estimator.scratch);
    bss_signals_correlate(work->estimator.samples, &outputs, &outputs, covariance);
}

size_t bss_find_arrival(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch)
{
    enum { FRAMES = 32 }; /* of every BSS_CHECK_SAMPLES */
    const bss_model* model = &lock->model;
    if (model->sources == lock->live.count) {
        return stretch.frames;
    }
    /* Noise that has been filtered holds fewer independent samples. */
    const double bandwidth =
        lock->wideband_noise / model->noise_crest / (double)lock->band.decimation;
    const double samples = fmax(FRAMES * fmin(bandwidth, 1) * work->type / 2, 1) *
                           (double)bss_max(model->noisy_spares, 1);
    const double limit = clear_rise * bss_chance_power(samples) * bss_lock_noise(lock) *
                             (double)model->noisy_spares +
                         negligible_share * source_power(lock);
    const double unit = bss_matrix_column_power(&model->basis, model->sources); /* of every spare */
    bss_matrix projection;
    bss_matrix covariance;
    for (size_t from = 0; from + BSS_CHECK_SAMPLES <= stretch.frames; from += BSS_CHECK_SAMPLES) {
        const bss_stretch part = {stretch.window,
                                  stretch.offset + (ptrdiff_t)(from + BSS_CHECK_SAMPLES - FRAMES),
                                  FRAMES};
        if (from == 0 || model->moving) {
            pick_outputs(lock, part, model->sources, lock->live.count, &projection);
        }
        covariance_of(work, lock, part, &projection, &covariance);
        if (unit * bss_matrix_trace(&covariance) > limit && is_inside(lock, part)) {
            return from;
        }
    }
    return stretch.frames;
}

bool bss_sources_have_changed(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch)
{
    static const double odd_coherence = 0.3; /* 64 independent samples reach it once in 10^8 */
    const bss_model* model = &lock->model;
    if (!is_inside(lock, stretch)) {
        return false;
    }
    bss_matrix unmixing;
    bss_matrix covariance;
    bss_matrix noise;
    pick_outputs(lock, stretch, 0, model->sources, &unmixing);
    covariance_of(work, lock, stretch, &unmixing, &covariance);
    bss_matrix_multiply(&noise, &unmixing, &lock->noise.colouring);
    bss_matrix_multiply_adjoint(&noise, &noise, &noise);
    bss_matrix_scale(&noise, bss_lock_noise(lock));

    bool changed = false;
    for (size_t i = 0; i < model->sources; i++) {
        const double power = creal(BSS_AT(&covariance, i, i));
        changed |= power > clear_rise * (1.5 * lock->stats[i].power + creal(BSS_AT(&noise, i, i))) +
                               negligible_share;
        for (size_t j = 0; j < i; j++) {
            changed |= bss_power(BSS_AT(&covariance, i, j) - BSS_AT(&noise, i, j)) >
                       odd_coherence * (power + BSS_HARMFUL_LEAK) *
                           (creal(BSS_AT(&covariance, j, j)) + BSS_HARMFUL_LEAK);
        }
    }
    return changed;
}

/* Sources may come and go, but the noise stays. */
static bool noise_has_changed(const bss_lock* lock, const bss_evidence* evidence)
{
    double all = 0;
    double noise = 0;
    for (size_t i = 0; i < evidence->outputs; i++) {
        const double length = bss_matrix_column_power(&lock->model.basis, i);
        all += bss_output_power(evidence, i) * length;
        noise += i < evidence->sources ? 0 : bss_output_power(evidence, i) * length;
    }
    const double usual = lock->model.noise * (double)lock->model.noisy_spares;
    const double least = lock->model.noise > 0
                             ? usual + lock->model.noise * (double)evidence->sources
                             : negligible_share * source_power(lock);
    return noise > clear_rise * usual + negligible_share * all || (all > 0 && all < least / 10);
}

/* A small turn of a column is the tracker's to follow, though between close sources it leaks much.
 */
static bool column_has_jumped(const bss_lock* lock, const bss_errors* errors, size_t j)
{
    const double clear_jump = 2 * BSS_BEYOND_CHANCE * BSS_BEYOND_CHANCE;
    static const double large_turn = 0.06; /* in power */
    bool clear = false;
    for (size_t i = 0; i < errors->outputs; i++) {
        const double leak = bss_power(BSS_AT(&errors->leak, i, j));
        clear |= i != j && leak > clear_jump * (errors->variance[i][j] + lock->leaks[i][j].value);
    }
    if (!clear) {
        return false;
    }
    bss_matrix moved;
    bss_matrix_multiply(&moved, &lock->model.basis, &errors->leak);
    const double length = bss_matrix_column_power(&lock->model.basis, j);
    const double complex along = bss_column_product(&lock->model.basis, j, &moved, j);
    return bss_matrix_column_power(&moved, j) - bss_power(along) / length > large_turn * length;
}

/* The part of an output that is the others at no delay, as far as a Newton step can undo that. */
static double mendable_crosstalk(const bss_evidence* evidence, size_t i)
{
    static const double most = 0.3;
    double sum = 0;
    for (size_t j = 0; j < evidence->sources; j++) {
        const double complex shared =
            BSS_AT(&evidence->covariance, i, j) - BSS_AT(&evidence->noise_covariance, i, j);
        sum += j == i ? 0
                      : bss_power(shared) /
                            (bss_output_power(evidence, i) * fmax(evidence->signal[j], 1e-3));
    }
    return fmin(sum, most);
}

static bool source_has_changed(const bss_lock* lock, const bss_evidence* evidence, double crosstalk,
                               size_t j)
{
    static const double more_crosstalk = 0.06;
    static const double telling_shape = 0.5;
    static const double blend_shape = 1.5;

    const bss_source_stats* stats = &lock->stats[j];
    const double power = bss_output_power(evidence, j);
    const bool as_loud = evidence->steady && stats->heard && power > stats->power / 2;
    /* Far under unit power, but still a clear signal of its own; or gone with all its noise. */
    const bool is_clear = evidence->steady && evidence->fisher_information[j] > telling_shape &&
                          evidence->signal[j] > BSS_LOUDEST * bss_output_noise(evidence, j) &&
                          crosstalk < more_crosstalk;
    const bool has_faded = power > 0 && power < (is_clear ? 1 / (4 * BSS_LOUDEST)
                                                          : stats->heard * negligible_share / 10);
    const double added_crosstalk = (crosstalk - stats->crosstalk - fmin(2 * stats->crosstalk, 0.3) -
                                    mendable_crosstalk(evidence, j)) *
                                   fmin(power / stats->level, 1);
    /* An even blend of two sources is a saddle, where the leak's estimate is 0, but it is less
     * shapely. */
    return added_crosstalk > more_crosstalk ||
           (as_loud && stats->fisher_information > telling_shape &&
            evidence->fisher_information[j] < fmin(stats->fisher_information / 4, blend_shape)) ||
           evidence->signal[j] > BSS_LOUDEST || has_faded;
}

bool bss_lock_is_lost(const bss_lock* lock, const bss_evidence* evidence, const bss_errors* errors,
                      const bss_quality* quality)
{
    bool lost = noise_has_changed(lock, evidence);
    for (size_t j = 0; j < lock->model.sources; j++) {
        lost |= column_has_jumped(lock, errors, j) ||
                source_has_changed(lock, evidence, quality->crosstalk[j], j);
    }
    return lost;
}
