/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/model.h"

#include "base/numbers.h"
#include "math/entries.h"

/* Stands in for the noise where there is none, relative to the sources' power. */
static const double least_noise = 1e-10;

/* Takes from a column its parts along the unit columns before it, and normalises it. */
static void orthonormalise(bss_matrix* matrix, size_t column)
{
    for (size_t k = 0; k < column; k++) {
        const double complex along = bss_column_product(matrix, k, matrix, column);
        for (size_t r = 0; r < matrix->rows; r++) {
            BSS_AT(matrix, r, column) -= along * BSS_AT(matrix, r, k);
        }
    }
    const double length = sqrt(bss_matrix_column_power(matrix, column));
    bss_matrix_scale_column(matrix, column, length > 0 ? 1 / length : 1);
}

/* Keeps the spare columns square to the sources while turning them as little as possible. */
static void renew_spares(bss_model* model)
{
    const size_t size = model->basis.rows;
    if (model->sources == size) {
        return;
    }
    bss_matrix unit;
    double strongest = 0;
    bss_matrix_copy(&unit, &model->basis);
    for (size_t column = 0; column < size; column++) {
        strongest =
            fmax(strongest, column < model->sources ? bss_matrix_column_power(&unit, column) : 0);
        orthonormalise(&unit, column);
    }
    const double power = fmax(model->noise, least_noise * strongest);
    for (size_t column = model->sources; column < size; column++) {
        bss_matrix_scale_column(&unit, column, power > 0 ? sqrt(power) : 1);
        bss_matrix_copy_column(&model->basis, column, &unit, column);
    }
}

void bss_model_start(bss_model* model, const bss_matrix* mixing, double noise, size_t rank)
{
    bss_matrix_identity(&model->basis, mixing->rows);
    if (mixing->columns < mixing->rows) {
        bss_matrix gram;
        double values[BSS_MAX_CHANNELS];
        bss_matrix_multiply_adjoint(&gram, mixing, mixing);
        bss_matrix_eigen(&gram, values, &model->basis);
    }
    for (size_t column = 0; column < mixing->columns; column++) {
        bss_matrix_copy_column(&model->basis, column, mixing, column);
    }
    model->sources = mixing->columns;
    model->noisy_spares = rank - bss_min(rank, model->sources);
    model->noise = noise;
    model->moving = false;
    bss_matrix_zero(&model->motion, mixing->rows, mixing->rows);
    renew_spares(model);
}

/* `basis` may be the model's own. */
static void basis_after(const bss_model* model, double frames, bss_matrix* basis)
{
    enum { TERMS = 3 };
    bss_matrix term;
    bss_matrix_copy(&term, &model->basis);
    bss_matrix_copy(basis, &term);
    for (int order = 1; order <= TERMS && model->moving; order++) {
        bss_matrix_multiply(&term, &term, &model->motion);
        bss_matrix_scale(&term, frames / order);
        bss_matrix_add(basis, 1, &term);
    }
}

void bss_model_mixing(const bss_model* model, double frames, bss_matrix* mixing)
{
    basis_after(model, frames, mixing);
    bss_matrix_set_columns(mixing, model->sources);
}

void bss_model_unmixing(const bss_model* model, double frames, bss_matrix* unmixing)
{
    bss_matrix basis;
    basis_after(model, frames, &basis);
    if (!bss_matrix_invert(unmixing, &basis)) {
        bss_matrix_pseudo_invert(unmixing, &basis);
    }
}

bss_signals bss_model_resolve(const bss_model* model, const bss_sample_kernels* samples,
                              const bss_signals* channels, size_t decimation,
                              const bss_signals* scratch)
{
    const size_t stride = model->moving ? BSS_STILL_FRAMES : channels->frames;
    bss_signals outputs = bss_signals_part(scratch, 0, channels->frames);
    outputs.count = channels->count;
    for (size_t from = 0; from < channels->frames; from += stride) {
        bss_matrix unmixing;
        const bss_signals in = bss_signals_part(channels, from, stride);
        const bss_signals out = bss_signals_part(&outputs, from, stride);
        const double place = (double)from + ((double)in.frames - (double)channels->frames) / 2;
        bss_model_unmixing(model, place * (double)decimation, &unmixing);
        bss_signals_mix(samples, &unmixing, &in, NULL, &out);
    }
    return outputs;
}

/* The diagonal of a change cannot be observed. This sets it so that each column moves at right
 * angles to itself, which is smooth however ill-conditioned the basis is. */
static void keep_lengths(const bss_model* model, bss_matrix* change)
{
    bss_matrix moved;
    bss_matrix_multiply(&moved, &model->basis, change);
    for (size_t j = 0; j < model->sources; j++) {
        BSS_AT(change, j, j) -= bss_column_product(&model->basis, j, &moved, j) /
                                bss_matrix_column_power(&model->basis, j);
    }
}

void bss_model_correct(bss_model* model, const bss_matrix* leak)
{
    bss_matrix change;
    bss_matrix_copy(&change, leak);
    if (model->moving) {
        keep_lengths(model, &change);
    }
    bss_matrix_multiply(&change, &model->basis, &change);
    if (bss_matrix_is_finite(leak)) {
        bss_matrix_add(&model->basis, 1, &change);
    }
    renew_spares(model);
}

void bss_model_speed_up(bss_model* model, const bss_matrix* change)
{
    bss_matrix_add(&model->motion, 1, change);
    keep_lengths(model, &model->motion);
}

void bss_model_advance(bss_model* model, double frames)
{
    if (model->moving) {
        basis_after(model, frames, &model->basis);
        renew_spares(model);
    }
}

void bss_model_scale_source(bss_model* model, size_t source, double complex factor)
{
    bss_matrix_scale_column(&model->basis, source, factor);
    bss_matrix_scale_column(&model->motion, source, factor);
    bss_matrix_scale_row(&model->motion, source, 1 / factor);
}

void bss_mmse_combiner(const bss_matrix* mixing, const double* powers, double noise,
                       bss_matrix* combiner, double* shares)
{
    /* (A^H A + noise / powers)^-1 A^H */
    bss_matrix gram;
    bss_matrix gains;
    bss_matrix_adjoint(combiner, mixing);
    bss_matrix_multiply(&gram, combiner, mixing);
    for (size_t i = 0; i < gram.rows; i++) {
        BSS_AT(&gram, i, i) += noise / powers[i] + least_noise / 1e4 * BSS_AT(&gram, i, i);
    }
    if (!bss_matrix_invert(&gains, &gram)) {
        bss_matrix_pseudo_invert(&gains, &gram);
    }
    bss_matrix_multiply(combiner, &gains, combiner);
    bss_matrix_multiply(&gains, combiner, mixing);
    for (size_t i = 0; i < gram.rows; i++) {
        shares[i] = bss_clamp(creal(BSS_AT(&gains, i, i)), 0, 1);
        bss_matrix_scale_row(combiner, i, shares[i] > 0 ? 1 / sqrt(shares[i]) : 0);
    }
}
