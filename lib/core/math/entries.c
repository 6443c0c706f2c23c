/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/entries.h"

#include "base/numbers.h"

void bss_matrix_diagonal(bss_matrix* matrix, const double* values, size_t size)
{
    bss_matrix_zero(matrix, size, size);
    for (size_t i = 0; i < size; i++) {
        BSS_AT(matrix, i, i) = values[i];
    }
}

void bss_matrix_set_columns(bss_matrix* matrix, size_t columns)
{
    bss_matrix before;
    bss_matrix_copy(&before, matrix);
    bss_matrix_zero(matrix, before.rows, columns);
    for (size_t c = 0; c < bss_min(columns, before.columns); c++) {
        bss_matrix_copy_column(matrix, c, &before, c);
    }
}

void bss_matrix_copy_column(bss_matrix* to, size_t i, const bss_matrix* from, size_t j)
{
    for (size_t r = 0; r < from->rows; r++) {
        BSS_AT(to, r, i) = BSS_AT(from, r, j);
    }
}

void bss_matrix_scale_column(bss_matrix* matrix, size_t column, double complex factor)
{
    for (size_t r = 0; r < matrix->rows; r++) {
        BSS_AT(matrix, r, column) *= factor;
    }
}

void bss_matrix_scale_row(bss_matrix* matrix, size_t row, double complex factor)
{
    for (size_t c = 0; c < matrix->columns; c++) {
        BSS_AT(matrix, row, c) *= factor;
    }
}

void bss_matrix_keep_to(bss_matrix* matrix, bss_sample_type type)
{
    for (size_t i = 0; type == BSS_REAL && i < matrix->rows * matrix->columns; i++) {
        matrix->at[i] = creal(matrix->at[i]);
    }
}

double bss_matrix_row_power(const bss_matrix* matrix, size_t row)
{
    double power = 0;
    for (size_t c = 0; c < matrix->columns; c++) {
        power += bss_power(BSS_AT(matrix, row, c));
    }
    return power;
}

double bss_matrix_power(const bss_matrix* matrix)
{
    double power = 0;
    for (size_t r = 0; r < matrix->rows; r++) {
        power += bss_matrix_row_power(matrix, r);
    }
    return power;
}

double bss_matrix_trace(const bss_matrix* matrix)
{
    double trace = 0;
    for (size_t i = 0; i < matrix->rows; i++) {
        trace += creal(BSS_AT(matrix, i, i));
    }
    return trace;
}
