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
                           bss_arena_take_raw(arena, count * count, sizeof(double complex)),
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
        self->samples->correlate(BSS_REAL, rows, count, rows, count, piece.frames,
                                 self->piece_moments);
        for (size_t i = 0; i < count * count; i++) {
            self->moments[i] += self->piece_moments[i];
        }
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
    measure_moments(cumulants, white, basis, count);
    bss_pseudo_covariance(cumulants->products, white, &pseudo);
    for (size_t b = 0; b < count; b++) {
        /* E[z z^H (z^H B z)], less the three ways in which a Gaussian's factors pair up. */
        const size_t row = basis[b].row;
        const size_t column = basis[b].column;
        bss_matrix_zero(&cumulant, size, size);
        for (size_t a = 0; a < count; a++) {
            const double moment = creal(cumulants->moments[a * count + b]) / (double)white->frames;
            const bool both_diagonal = row == column && basis[a].row == basis[a].column;
            add_basis(&cumulant, &basis[a],
                      moment * basis[a].scale * basis[b].scale - both_diagonal - (a == b));
        }
        const double complex weight = basis[b].weight / (row == column ? 2 : 1);
        for (size_t i = 0; i < size; i++) {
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
