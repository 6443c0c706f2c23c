/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Small dense matrices, in double precision. A real matrix is a complex one with no imaginary
 * part, and stays so through every function here. */
#pragma once

#include <gnuradio/bss/core/base.h>

#include <complex.h>

/* Entries are packed row by row, so `at` can go straight to a kernel or a report. */
typedef struct {
    size_t rows, columns;
    double _Complex at[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
} bss_matrix;

#define BSS_AT(matrix, row, column) ((matrix)->at[(row) * (matrix)->columns + (column)])

void bss_matrix_zero(bss_matrix* matrix, size_t rows, size_t columns);
void bss_matrix_identity(bss_matrix* matrix, size_t size);
void bss_matrix_copy(bss_matrix* to, const bss_matrix* from);
void bss_matrix_scale(bss_matrix* matrix, double factor);
/* sum += factor term */
void bss_matrix_add(bss_matrix* sum, double factor, const bss_matrix* term);
bool bss_matrix_is_finite(const bss_matrix* matrix);
double bss_matrix_column_power(const bss_matrix* matrix, size_t column);
/* a_i^H b_j, for column i of `a` and column j of `b`. */
double _Complex bss_column_product(const bss_matrix* a, size_t i, const bss_matrix* b, size_t j);

/* In all of these the result may be one of the operands. */
void bss_matrix_adjoint(bss_matrix* result, const bss_matrix* a);
void bss_matrix_multiply(bss_matrix* result, const bss_matrix* a, const bss_matrix* b);
/* a b^H */
void bss_matrix_multiply_adjoint(bss_matrix* result, const bss_matrix* a, const bss_matrix* b);
/* a b a^H */
void bss_matrix_congruence(bss_matrix* result, const bss_matrix* a, const bss_matrix* b);

/* False, with the result undefined, if `a` is singular. */
bool bss_matrix_invert(bss_matrix* result, const bss_matrix* a);
/* The Moore-Penrose inverse, of any shape and rank. */
void bss_matrix_pseudo_invert(bss_matrix* result, const bss_matrix* a);
/* log |det a|; minus infinity if `a` is singular. */
double bss_matrix_log_determinant(const bss_matrix* a);

/* Of a Hermitian matrix: the values from largest to smallest, and their vectors as columns.
 * With NULL for those it is three times as fast. */
void bss_matrix_eigen(const bss_matrix* a, double* values, bss_matrix* vectors);

/* The nearest unitary matrix: (W W^H)^-1/2 W. */
void bss_decorrelate_rows(bss_matrix* rows);
