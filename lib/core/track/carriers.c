/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/carriers.h"

#include "base/numbers.h"

/* On two antennas, this share of all DC offsets lie as near a given signature by chance. */
static const double same_direction = 0.002;
static const double least_carrier = 0.1; /* of its sidebands' power */
/* Sidebands that lie along the carrier (AM, OOK) or across it (FM), as a share of their power. */
static const double in_phase = 0.8;

/* The DC that the lock removes, as the model's outputs would hold it. */
static void resolve_dc(const bss_lock* lock, bss_matrix* parts)
{
    bss_matrix unmixing;
    bss_matrix_zero(parts, lock->live.count, 1);
    for (size_t row = 0; row < lock->live.count; row++) {
        parts->at[row] = lock->alignment.channel[lock->live.at[row]].dc;
    }
    bss_model_unmixing(&lock->model, 0, &unmixing);
    bss_matrix_multiply(parts, &lock->noise.whitening, parts);
    bss_matrix_multiply(parts, &unmixing, parts);
}

/* The share of the DC that does not come from a source's direction. */
static double share_from_elsewhere(const bss_lock* lock, const bss_matrix* parts, size_t source)
{
    bss_matrix dc;
    bss_matrix_multiply(&dc, &lock->model.basis, parts);
    const double complex along = bss_column_product(&lock->model.basis, source, &dc, 0);
    return 1 - bss_power(along) / (bss_matrix_column_power(&dc, 0) *
                                   bss_matrix_column_power(&lock->model.basis, source));
}

static bool is_modulated(const bss_workspace* work, const bss_lock* lock, const float* output,
                         size_t frames, double complex carrier)
{
    const double turn = BSS_TWO_PI * lock->band.centre * (double)lock->band.decimation;
    float* const back = work->estimator.shadows.at[0];
    work->estimator.products->rotate(output, (const float[2]){0, 0}, 1, turn, back, frames);
    const double complex mean =
        work->estimator.samples->sum(BSS_COMPLEX, back, frames) / (double)frames;
    const double complex square =
        work->estimator.products->dot(back, back, frames) / (double)frames - mean * mean;
    const double sidebands =
        bss_mean_power(work->estimator.samples, BSS_COMPLEX, back, frames) - bss_power(mean);
    /* The tuner's phase is its own, so only the untuned band shows the carrier's. */
    const double along = lock->band.decimation > 1
                             ? cabs(square)
                             : fabs(creal(square * conj((carrier + mean) * (carrier + mean)))) /
                                   bss_power(carrier + mean);
    return along > in_phase * sidebands && bss_power(carrier) > in_phase * sidebands;
}

void bss_find_carriers(const bss_workspace* work, bss_stretch stretch, bss_lock* lock)
{
    bss_matrix parts;
    resolve_dc(lock, &parts);
    bool any = false;
    bool spins = false;
    for (size_t j = 0; j < lock->live.count; j++) {
        spins |= lock->alignment.channel[lock->live.at[j]].rate != 0;
        any |= j < lock->model.sources && bss_power(parts.at[j]) > least_carrier;
    }
    if (!any || work->type == BSS_REAL || lock->live.count < 2 || spins) {
        return;
    }
    const bss_signals view = bss_view_of(work, lock, stretch);
    const bss_signals outputs = bss_model_resolve(&lock->model, work->estimator.samples, &view,
                                                  lock->band.decimation, &work->estimator.scratch);
    for (size_t j = 0; j < lock->model.sources; j++) {
        lock->stats[j].has_carrier =
            (bss_power(parts.at[j]) > least_carrier &&
             share_from_elsewhere(lock, &parts, j) < same_direction) ||
            is_modulated(work, lock, outputs.at[j], outputs.frames, parts.at[j]);
        const double complex mean =
            work->estimator.samples->sum(BSS_COMPLEX, outputs.at[j], outputs.frames) /
            (double)outputs.frames;
        const double gained =
            lock->stats[j].has_carrier * (bss_power(parts.at[j] + mean) - bss_power(mean));
        lock->stats[j].level += fmax(gained, -lock->stats[j].level / 2);
        lock->stats[j].power += fmax(gained, 0);
    }
    bss_keep_carriers(lock);
}

void bss_keep_carriers(bss_lock* lock)
{
    bss_matrix parts;
    resolve_dc(lock, &parts);
    for (size_t j = 0; j < parts.rows; j++) {
        parts.at[j] *= j < lock->model.sources && lock->stats[j].has_carrier;
    }
    bss_matrix_multiply(&parts, &lock->model.basis, &parts);
    bss_matrix_multiply(&parts, &lock->noise.colouring, &parts);
    for (size_t row = 0; row < parts.rows; row++) {
        lock->alignment.channel[lock->live.at[row]].dc -= parts.at[row];
    }
}
