/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The rows, columns and entries of a small matrix. */
#pragma once

#include "math/matrix.h"

/* Steps on from (0, 0) through the entries off the diagonal; false after the last. */
static inline bool bss_next_off_diagonal(size_t rows, size_t columns, size_t* i, size_t* j)
{
    do {
        *j = *j + 1 < columns ? *j + 1 : 0;
        *i += *j == 0;
    } while (*i == *j && *i < rows);
    return *i < rows && columns > 0;
}

/* The same through the pairs i < j. */
static inline bool bss_next_pair(size_t count, size_t* i, size_t* j)
{
    if (++*j >= count) {
        *j = ++*i + 1;
    }
    return *j < count;
}

void bss_matrix_diagonal(bss_matrix* matrix, const double* values, size_t size);
/* Keeps the first columns, or adds columns of zeros. */
void bss_matrix_set_columns(bss_matrix* matrix, size_t columns);
void bss_matrix_copy_column(bss_matrix* to, size_t i, const bss_matrix* from, size_t j);
void bss_matrix_scale_column(bss_matrix* matrix, size_t column, double _Complex factor);
void bss_matrix_scale_row(bss_matrix* matrix, size_t row, double _Complex factor);
/* Drops the imaginary parts, if the type is real. */
void bss_matrix_keep_to(bss_matrix* matrix, bss_sample_type type);

double bss_matrix_row_power(const bss_matrix* matrix, size_t row);
/* The sum of |entry|^2. */
double bss_matrix_power(const bss_matrix* matrix);
/* Its real part. */
double bss_matrix_trace(const bss_matrix* matrix);
