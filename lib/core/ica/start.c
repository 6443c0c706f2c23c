/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/start.h"

#include "base/numbers.h"
#include "whiten/floor.h"

#include <string.h>

enum { SWEEP_FRAMES = 4096, SWEEP_ANGLES = 8, MOST_SWEEPS = 2, PIECES = 16, SHORTEST_PIECE = 64 };

/* A source that barely shows still gets a column, this strong against the noise. */
static const double faintest_source = 0.05;

bss_starter bss_starter_take(bss_arena* arena, bss_sample_type type, size_t channels,
                             bss_density_settings settings)
{
    return (bss_starter){
        bss_cumulants_take(arena, type, channels),
        bss_matrix_set_take(arena, channels, bss_cumulant_matrix_count(type, channels) + PIECES),
        settings,
        bss_signals_take(arena, type, channels, SWEEP_FRAMES),
        bss_signals_take(arena, type, channels, SWEEP_FRAMES),
        type == BSS_COMPLEX ? bss_carrier_finder_take(arena) : (bss_line_finder){0}};
}

static double entropy_of(const bss_starter* self, const float* signal, size_t frames)
{
    const bss_sample_type type = self->turned.type;
    bss_density density;
    bss_density_settings settings = self->settings;
    settings.bandwidth = pow((double)frames, -0.2) / type;
    bss_density_begin(&density, type, 1);
    bss_density_add(&density, &settings, signal, frames);
    bss_density_estimate(&density, &settings, 0);
    return density.entropy;
}

static bool has_low_kurtosis(const bss_starter* self, const bss_signals* signals, size_t i)
{
    static const double telling_kurtosis[] = {[BSS_REAL] = 0.6, [BSS_COMPLEX] = 0.2};
    float* const power = self->turned.at[0];
    self->cumulants.products->power(signals->type, signals->at[i], power, signals->frames);
    const double fourth = bss_mean_power(self->cumulants.samples, BSS_REAL, power, signals->frames);
    const double pseudo = signals->type == BSS_REAL
                              ? 1
                              : bss_power(self->cumulants.products->dot(
                                              signals->at[i], signals->at[i], signals->frames) /
                                          (double)signals->frames);
    return fabs(fourth - 2 - pseudo) < telling_kurtosis[signals->type];
}

/* The sine of the turn of outputs p and q that gives them the least entropy, if clearly less than
 * now; else 0. Complex turns past 45 degrees only swap the outputs. */
static double complex best_turn(const bss_starter* self, const bss_signals* outputs, size_t p,
                                size_t q)
{
    const bool real = outputs->type == BSS_REAL;
    const bss_signals both = {outputs->type, 2, outputs->frames, {outputs->at[p], outputs->at[q]}};
    const double clearly = 30 / (double)outputs->frames; /* nats */
    double least = INFINITY;
    double complex best = 0;
    for (size_t step = 0; step < (real ? SWEEP_ANGLES : 1 + 3 * SWEEP_ANGLES); step++) {
        const size_t ring = (step + SWEEP_ANGLES - 1) / SWEEP_ANGLES;
        const double angle =
            real ? M_PI / 2 * (double)step / SWEEP_ANGLES : M_PI / 13 * (double)ring;
        const double complex sine =
            sin(angle) *
            (real ? 1 : bss_phasor(BSS_TWO_PI * ((double)step + (double)ring / 2) / SWEEP_ANGLES));
        const double complex turn[] = {cos(angle), sine, -conj(sine), cos(angle)};
        self->cumulants.samples->mix(both.type, turn, NULL, 2, 2, bss_read(&both), self->turned.at,
                                     both.frames);
        const double entropy = entropy_of(self, self->turned.at[0], both.frames) +
                               entropy_of(self, self->turned.at[1], both.frames) -
                               (step == 0) * clearly;
        best = entropy < least ? sine : best;
        least = fmin(least, entropy);
    }
    return best;
}

static void turn_outputs(const bss_starter* self, const bss_matrix* turn,
                         const bss_signals* outputs, bss_matrix* rotation)
{
    const bss_signals turned =
        bss_signals_mix(self->cumulants.samples, turn, outputs, NULL, &self->turned);
    for (size_t i = 0; i < outputs->count; i++) {
        memcpy(outputs->at[i], turned.at[i], outputs->frames * outputs->type * sizeof(float));
    }
    bss_matrix_multiply(rotation, turn, rotation);
}

/* Kurtosis is blind to some densities, such as skewed ones and on-off keying; entropy is not. */
static void sweep_entropy(const bss_starter* self, const bss_signals* outputs, bss_matrix* rotation)
{
    bool doubtful[BSS_MAX_CHANNELS];
    for (size_t i = 0; i < outputs->count; i++) {
        doubtful[i] = has_low_kurtosis(self, outputs, i);
    }
    bool turned = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && turned; sweep++) {
        turned = false;
        for (size_t p = 0, q = 0; bss_next_pair(outputs->count, &p, &q);) {
            const double complex sine =
                doubtful[p] && doubtful[q] ? best_turn(self, outputs, p, q) : 0;
            if (sine != 0) {
                bss_matrix turn;
                bss_matrix_identity(&turn, outputs->count);
                BSS_AT(&turn, p, p) = BSS_AT(&turn, q, q) = sqrt(1 - bss_power(sine));
                BSS_AT(&turn, q, p) = -conj(BSS_AT(&turn, p, q) = sine);
                turn_outputs(self, &turn, outputs, rotation);
                turned = true;
            }
        }
    }
}

/* Bursts that happen to key alike mislead the cumulants, but stay uncorrelated in every piece. In a
 * steady window the pieces would add only chance. */
static void add_keyed_pieces(bss_starter* self, const bss_signals* white)
{
    static const double least_change = 0.3; /* in mean square, of a signal's power */
    static const double weight = 2;
    const size_t frames = white->frames / PIECES;
    const size_t before = self->set.count;
    double change = 0;
    for (size_t p = 0; p < PIECES; p++) {
        const bss_signals piece = bss_signals_part(white, p * frames, frames);
        bss_matrix covariance;
        bss_signals_correlate(self->cumulants.samples, &piece, &piece, &covariance);
        bss_matrix_set_add(&self->set, &covariance, weight);
        change += (bss_matrix_power(&covariance) / (double)white->count - 1) / PIECES;
    }
    self->set.count = frames >= SHORTEST_PIECE && change > least_change ? self->set.count : before;
}

/* JADE. Angles are found as finely as the samples tell them. */
static void diagonalise_cumulants(bss_starter* self, const bss_signals* white, bss_matrix* rotation)
{
    bss_matrix_set_clear(&self->set, white->count);
    bss_add_cumulant_matrices(&self->cumulants, white, &self->set);
    add_keyed_pieces(self, white);
    bss_joint_diagonalise(&self->set, 1 / sqrt((double)white->frames), rotation);
}

static void find_rotation(bss_starter* self, const bss_signals* white, bss_matrix* rotation)
{
    diagonalise_cumulants(self, white, rotation);
    const bss_signals first = bss_signals_part(white, 0, SWEEP_FRAMES);
    const bss_signals outputs =
        bss_signals_mix(self->cumulants.samples, rotation, &first, NULL, &self->scratch);
    if (white->type == BSS_COMPLEX &&
        bss_remove_common_carriers(&self->carriers, self->cumulants.products, &outputs)) {
        bss_matrix turn;
        diagonalise_cumulants(self, &outputs, &turn);
        turn_outputs(self, &turn, &outputs, rotation);
    }
    sweep_entropy(self, &outputs, rotation);
}

void bss_start_model(bss_starter* starter, const bss_subspace_estimator* estimator,
                     const bss_subspace* subspace, bss_model* model)
{
    bss_signals white = estimator->components;
    bss_matrix rotation;
    white.count = subspace->sources;
    bss_matrix_identity(&rotation, white.count);
    if (white.count > 1) {
        find_rotation(starter, &white, &rotation);
    }
    bss_matrix mixing;
    bss_matrix_copy(&mixing, &subspace->axes);
    bss_matrix_set_columns(&mixing, white.count);
    for (size_t k = 0; k < white.count; k++) {
        const double length =
            sqrt(fmax(subspace->powers[k] - subspace->noise, faintest_source * subspace->noise));
        bss_matrix_scale_column(&mixing, k, length);
    }
    bss_matrix_multiply_adjoint(&mixing, &mixing, &rotation);
    bss_model_start(model, &mixing, subspace->noise, subspace->rank);
    model->noise_crest = subspace->noise > 0 ? subspace->noise_density / subspace->noise : 1;
    model->is_white = white.count > 1 && white.count == mixing.rows && estimator->spectra.rows > 0;
    for (size_t k = 0; k < white.count; k++) {
        /* Less than twice the ripple that chance has put there. */
        model->is_white &=
            (bss_spectral_crest(&estimator->spectra, k) - 1) * (double)estimator->spectra.rows < 2;
    }
}
