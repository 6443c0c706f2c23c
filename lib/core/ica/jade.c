/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/jade.h"

#include "base/numbers.h"
#include "base/status.h"
#include "ica/batch.h"
#include "ica/white.h"

#include <string.h>

enum {
    PIECE_FRAMES = 512,
    PIECE_STRIDE = PIECE_FRAMES + 16,
    MOST_PAIRS = BSS_MAX_CHANNELS * BSS_MAX_CHANNELS
};

/* One matrix B of an orthonormal basis of the Hermitian ones: `weight` at (row, column), and its
 * conjugate opposite. z^H B z is `scale` times the real or imaginary part of a pair's product. */
typedef struct {
    size_t row, column;
    double complex weight;
    double scale;
} basis_matrix;

size_t bss_cumulant_matrix_count(bss_sample_type type, size_t signals)
{
    return type == BSS_REAL ? signals * (signals + 1) / 2 : signals * signals;
}

bss_cumulants bss_cumulants_take(bss_arena* arena, bss_sample_type type, size_t most_signals)
{
    const size_t count = bss_cumulant_matrix_count(type, most_signals);
    return (bss_cumulants){bss_sample_kernels_select(), bss_product_kernels_select(),
                           bss_arena_take_raw(arena, (count + 1) * PIECE_STRIDE, sizeof(float)),
                           bss_arena_take_raw(arena, count * count, sizeof(double)),
                           bss_arena_take_raw(arena, count * count, sizeof(double complex))};
}

static size_t list_basis(bss_sample_type type, size_t signals, basis_matrix* basis)
{
    size_t count = 0;
    for (size_t row = 0; row < signals; row++) {
        basis[count++] = (basis_matrix){row, row, 1, 1};
        for (size_t column = row + 1; column < signals; column++) {
            basis[count++] = (basis_matrix){row, column, M_SQRT1_2, M_SQRT2};
            if (type == BSS_COMPLEX) {
                basis[count++] = (basis_matrix){row, column, I * M_SQRT1_2, M_SQRT2};
            }
        }
    }
    return count;
}

static void add_basis(bss_matrix* matrix, const basis_matrix* basis, double amount)
{
    BSS_AT(matrix, basis->row, basis->column) += amount * basis->weight;
    if (basis->row != basis->column) {
        BSS_AT(matrix, basis->column, basis->row) += amount * conj(basis->weight);
    }
}

/* Where a real basis has its matrix for row <= column. */
static size_t real_index(size_t signals, size_t row, size_t column)
{
    return row * signals - row * (row + 1) / 2 + column;
}

/* A real moment is the same in any order of its four signals, so only i <= j <= k <= l is summed:
 * under half of the work. */
static void add_ordered_moments(const bss_cumulants* self, const float* const* products,
                                size_t signals, size_t frames)
{
    const size_t count = bss_cumulant_matrix_count(BSS_REAL, signals);
    for (size_t j = 0; j < signals; j++) {
        const size_t first = real_index(signals, j, j);
        const float* ending[BSS_MAX_CHANNELS];
        for (size_t i = 0; i <= j; i++) {
            ending[i] = products[real_index(signals, i, j)];
        }
        const double complex* sum = self->piece_moments;
        self->samples->correlate(BSS_REAL, ending, j + 1, products + first, count - first, frames,
                                 self->piece_moments);
        for (size_t i = 0; i <= j; i++) {
            for (size_t b = first; b < count; b++) {
                self->moments[real_index(signals, i, j) * count + b] += creal(*sum++);
            }
        }
    }
}

static void fill_in_other_orders(double* moments, const basis_matrix* basis, size_t signals)
{
    const size_t count = bss_cumulant_matrix_count(BSS_REAL, signals);
    for (size_t a = 0; a < count; a++) {
        const size_t i = basis[a].row, j = basis[a].column;
        for (size_t b = real_index(signals, j, j); b < count; b++) {
            const size_t k = basis[b].row, l = basis[b].column;
            const size_t pairings[3][2] = {{a, b},
                                           {real_index(signals, i, k), real_index(signals, j, l)},
                                           {real_index(signals, i, l), real_index(signals, j, k)}};
            for (size_t p = 0; p < 3; p++) {
                moments[pairings[p][0] * count + pairings[p][1]] =
                    moments[pairings[p][1] * count + pairings[p][0]] = moments[a * count + b];
            }
        }
    }
}

/* Sums over time of the products of pair products. */
static void measure_moments(const bss_cumulants* self, const bss_signals* white,
                            const basis_matrix* basis, size_t count)
{
    const float* rows[MOST_PAIRS];
    memset(self->moments, 0, count * count * sizeof *self->moments);
    for (size_t from = 0; from < white->frames; from += PIECE_FRAMES) {
        const bss_signals piece = bss_signals_part(white, from, PIECE_FRAMES);
        for (size_t b = 0; b < count; b++) {
            float* product = self->pair_products + b * PIECE_STRIDE;
            const float* first = piece.at[basis[b].row];
            const float* second = piece.at[basis[b].column];
            rows[b] = product;
            if (white->type == BSS_REAL) {
                self->products->multiply(first, second, product, piece.frames);
            } else if (cimag(basis[b].weight) == 0) {
                self->products->split_product(first, second, product, product + PIECE_STRIDE,
                                              piece.frames);
            }
        }
        if (white->type == BSS_REAL) {
            add_ordered_moments(self, rows, white->count, piece.frames);
            continue;
        }
        self->samples->correlate(BSS_REAL, rows, count, rows, count, piece.frames,
                                 self->piece_moments);
        for (size_t i = 0; i < count * count; i++) {
            self->moments[i] += creal(self->piece_moments[i]);
        }
    }
    if (white->type == BSS_REAL) {
        fill_in_other_orders(self->moments, basis, white->count);
    }
}

void bss_add_cumulant_matrices(const bss_cumulants* cumulants, const bss_signals* white,
                               bss_matrix_set* set)
{
    const size_t size = white->count;
    basis_matrix basis[MOST_PAIRS];
    bss_matrix pseudo;
    bss_matrix cumulant;
    const size_t count = list_basis(white->type, size, basis);
    const double per_frame = 1 / (double)white->frames;
    /* A real signal's pseudo-covariance is its covariance. */
    const int own_pairings = white->type == BSS_REAL ? 2 : 1;
    measure_moments(cumulants, white, basis, count);
    bss_pseudo_covariance(cumulants->products, white, &pseudo);
    for (size_t b = 0; b < count; b++) {
        /* E[z z^H (z^H B z)], less the three ways in which a Gaussian's factors pair up. */
        const size_t row = basis[b].row;
        const size_t column = basis[b].column;
        bss_matrix_zero(&cumulant, size, size);
        for (size_t a = 0; a < count; a++) {
            const double moment = cumulants->moments[b * count + a] * per_frame;
            const bool both_diagonal = row == column && basis[a].row == basis[a].column;
            add_basis(&cumulant, &basis[a],
                      moment * basis[a].scale * basis[b].scale - both_diagonal -
                          (a == b) * own_pairings);
        }
        const double complex weight = basis[b].weight / (row == column ? 2 : 1);
        for (size_t i = 0; i < size && white->type == BSS_COMPLEX; i++) {
            for (size_t j = 0; j < size; j++) {
                BSS_AT(&cumulant, i, j) -=
                    weight * BSS_AT(&pseudo, i, column) * conj(BSS_AT(&pseudo, j, row)) +
                    conj(weight) * BSS_AT(&pseudo, i, row) * conj(BSS_AT(&pseudo, j, column));
            }
        }
        bss_matrix_set_add(set, &cumulant, 1);
    }
}

/* Angles are refined to this part of their statistical error, which is about 1 / sqrt(frames). */
static const double ANGLE_SHARE = 0.01;

static const bss_option options[] = {BSS_WINDOW_OPTION, {0}};

typedef struct {
    bss_cumulants cumulants;
    bss_matrix_set set;
} jade;

static bss_batch_outcome fit(void* state, const bss_signals* white, bss_matrix* separation)
{
    jade* self = state;
    bss_matrix_set_clear(&self->set, white->count);
    bss_add_cumulant_matrices(&self->cumulants, white, &self->set);
    const double tolerance = ANGLE_SHARE / sqrt(white->frames);
    return (bss_batch_outcome){bss_joint_diagonalise(&self->set, tolerance, separation), true};
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    jade* self = BSS_TAKE(arena, jade, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    const size_t matrices = bss_cumulant_matrix_count(config->type, config->channels);
    self->cumulants = bss_cumulants_take(arena, config->type, config->channels);
    self->set = bss_matrix_set_take(arena, config->channels, matrices);
    const bss_batch_method method = {.state = self, .fit = fit};
    return bss_batch_create(config, values[0].number, &method, arena, stage, error);
}

const bss_method bss_method_jade = {
    {"jade", "joint diagonalisation of fourth-order cumulants, fitted once: a baseline", options},
    create};
