/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/cohort.h"

#include "base/numbers.h"
#include "math/assignment.h"

enum { MOST_FRAMES = 16384, LAGS = 5 };
static const double ANGLE_TOLERANCE = 1e-3; /* radians */

bss_cohort_fitter bss_cohort_fitter_take(bss_arena* arena, size_t antennas)
{
    return (bss_cohort_fitter){
        bss_sample_kernels_select(), bss_cumulants_take(arena, BSS_COMPLEX, antennas),
        bss_matrix_set_take(arena, antennas,
                            bss_cumulant_matrix_count(BSS_COMPLEX, antennas) + (size_t)2 * LAGS),
        bss_signals_take(arena, BSS_COMPLEX, antennas, MOST_FRAMES),
        bss_signals_take(arena, BSS_COMPLEX, antennas, MOST_FRAMES)};
}

/* Rows that each give one chosen member, and null all that are not chosen. */
static void isolate(const bss_mixture* mixture, size_t size, const size_t* chosen, size_t count,
                    bss_matrix* rows)
{
    bss_matrix inverse;
    bss_mixture_invert(mixture, size, &inverse);
    bss_matrix_zero(rows, count, size);
    for (size_t i = 0; i < count; i++) {
        const bss_member* member = &mixture->members[chosen[i]];
        bss_signature weights;
        bss_member_weights(member, &inverse, &weights);
        for (size_t c = 0; c < size; c++) {
            BSS_AT(rows, i, c) = conj(weights.at[c]) / sqrt(member->power);
        }
    }
}

static void whitening_of(const bss_matrix* covariance, bss_matrix* whitening)
{
    double values[BSS_MAX_CHANNELS];
    bss_matrix_eigen(covariance, values, whitening);
    bss_matrix_adjoint(whitening, whitening);
    for (size_t i = 0; i < whitening->rows * whitening->columns; i++) {
        whitening->at[i] /= sqrt(fmax(values[i / whitening->columns], 1e-9 * values[0]));
    }
}

/* The Hermitian and anti-Hermitian parts of the covariance at lags of half an independent sample,
 * one, two and so on. */
static void add_lagged_covariances(bss_cohort_fitter* fitter, const bss_signals* white,
                                   double worth)
{
    size_t lag = (size_t)ceil(0.5 / worth);
    for (size_t i = 0; i < LAGS && 2 * lag < white->frames; i++, lag *= 2) {
        const bss_signals early = bss_signals_part(white, 0, white->frames - lag);
        const bss_signals late = bss_signals_part(white, lag, white->frames - lag);
        bss_matrix lagged;
        bss_signals_correlate(fitter->kernels, &late, &early, &lagged);
        for (int turn = 0; turn < 2; turn++) {
            const double complex half = turn ? 0.5 * I : 0.5;
            bss_matrix part;
            bss_matrix_adjoint(&part, &lagged);
            for (size_t entry = 0; entry < part.rows * part.columns; entry++) {
                part.at[entry] = half * lagged.at[entry] + conj(half) * part.at[entry];
            }
            bss_matrix_set_add(&fitter->set, &part, 1);
        }
    }
}

void bss_cohort_fit(bss_cohort_fitter* fitter, const bss_signals* signals, double worth,
                    const size_t* chosen, size_t count, bss_mixture* mixture)
{
    const size_t size = signals->count;
    const bss_signals in = bss_signals_part(signals, 0, MOST_FRAMES);
    bss_matrix matrix;
    bss_matrix whitening;
    isolate(mixture, size, chosen, count, &matrix);
    const bss_signals outputs =
        bss_signals_mix(fitter->kernels, &matrix, &in, NULL, &fitter->outputs);
    bss_signals_correlate(fitter->kernels, &outputs, &outputs, &matrix);
    whitening_of(&matrix, &whitening);
    if (!bss_matrix_is_finite(&whitening)) {
        return;
    }
    const bss_signals white =
        bss_signals_mix(fitter->kernels, &whitening, &outputs, NULL, &fitter->white);

    bss_matrix rotation;
    bss_matrix_set_clear(&fitter->set, count);
    bss_add_cumulant_matrices(&fitter->cumulants, &white, &fitter->set);
    add_lagged_covariances(fitter, &white, worth);
    bss_joint_diagonalise(&fitter->set, ANGLE_TOLERANCE, &rotation);

    /* A source's signature is the antennas' covariance with it. */
    bss_matrix mixing;
    bss_signals_correlate(fitter->kernels, &in, &white, &mixing);
    bss_matrix_multiply_adjoint(&mixing, &mixing, &rotation);
    bss_matrix_multiply(&rotation, &rotation, &whitening);
    double likeness[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    int found[BSS_MAX_CHANNELS];
    for (size_t i = 0; i < count * count; i++) {
        likeness[i] = bss_power(BSS_AT(&rotation, i % count, i / count));
    }
    bss_assign(likeness, count, count, found);
    for (size_t i = 0; i < count; i++) {
        bss_member* member = &mixture->members[chosen[i]];
        for (size_t c = 0; c < size; c++) {
            member->signature.at[c] = BSS_AT(&mixing, c, (size_t)found[i]);
        }
        member->power = bss_signature_normalise(&member->signature, size);
    }
}
