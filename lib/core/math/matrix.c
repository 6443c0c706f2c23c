/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/matrix.h"

#include "base/numbers.h"

#include <lapacke.h>
#include <string.h>

/* LAPACK reads our rows as its columns, so it sees each matrix transposed. The routines used here
 * are ones that OpenBLAS runs on the calling thread at these sizes. */

enum { MAX_SIZE = BSS_MAX_CHANNELS };

/* Squared singular values this far below the largest are rounding error. */
static const double rank_tolerance = 1e-14;

void bss_matrix_zero(bss_matrix* matrix, size_t rows, size_t columns)
{
    matrix->rows = rows;
    matrix->columns = columns;
    memset(matrix->at, 0, rows * columns * sizeof matrix->at[0]);
}

void bss_matrix_identity(bss_matrix* matrix, size_t size)
{
    bss_matrix_zero(matrix, size, size);
    for (size_t i = 0; i < size; i++) {
        BSS_AT(matrix, i, i) = 1;
    }
}

void bss_matrix_copy(bss_matrix* to, const bss_matrix* from)
{
    to->rows = from->rows;
    to->columns = from->columns;
    memmove(to->at, from->at, from->rows * from->columns * sizeof from->at[0]);
}

void bss_matrix_scale(bss_matrix* matrix, double factor)
{
    for (size_t i = 0; i < matrix->rows * matrix->columns; i++) {
        matrix->at[i] *= factor;
    }
}

void bss_matrix_add(bss_matrix* sum, double factor, const bss_matrix* term)
{
    for (size_t i = 0; i < term->rows * term->columns; i++) {
        sum->at[i] += factor * term->at[i];
    }
}

bool bss_matrix_is_finite(const bss_matrix* matrix)
{
    double total = 0;
    for (size_t i = 0; i < matrix->rows * matrix->columns; i++) {
        total += bss_power(matrix->at[i]);
    }
    return isfinite(total);
}

double bss_matrix_column_power(const bss_matrix* matrix, size_t column)
{
    double power = 0;
    for (size_t r = 0; r < matrix->rows; r++) {
        power += bss_power(BSS_AT(matrix, r, column));
    }
    return power;
}

double complex bss_column_product(const bss_matrix* a, size_t i, const bss_matrix* b, size_t j)
{
    double complex sum = 0;
    for (size_t r = 0; r < a->rows; r++) {
        sum += conj(BSS_AT(a, r, i)) * BSS_AT(b, r, j);
    }
    return sum;
}

void bss_matrix_adjoint(bss_matrix* result, const bss_matrix* a)
{
    bss_matrix adjoint;
    bss_matrix_zero(&adjoint, a->columns, a->rows);
    for (size_t r = 0; r < a->rows; r++) {
        for (size_t c = 0; c < a->columns; c++) {
            BSS_AT(&adjoint, c, r) = conj(BSS_AT(a, r, c));
        }
    }
    bss_matrix_copy(result, &adjoint);
}

void bss_matrix_multiply(bss_matrix* result, const bss_matrix* a, const bss_matrix* b)
{
    bss_matrix product;
    bss_matrix_zero(&product, a->rows, b->columns);
    for (size_t r = 0; r < a->rows; r++) {
        double complex* row = &BSS_AT(&product, r, 0);
        for (size_t k = 0; k < a->columns; k++) {
            /* Many of the matrices are real or diagonal. */
            const double real = creal(BSS_AT(a, r, k));
            const double imaginary = cimag(BSS_AT(a, r, k));
            const double complex* term = &BSS_AT(b, k, 0);
            for (size_t c = 0; c < b->columns && real != 0; c++) {
                row[c] += real * term[c];
            }
            for (size_t c = 0; c < b->columns && imaginary != 0; c++) {
                row[c] += imaginary * __builtin_complex(-cimag(term[c]), creal(term[c]));
            }
        }
    }
    bss_matrix_copy(result, &product);
}

void bss_matrix_multiply_adjoint(bss_matrix* result, const bss_matrix* a, const bss_matrix* b)
{
    bss_matrix adjoint;
    bss_matrix_adjoint(&adjoint, b);
    bss_matrix_multiply(result, a, &adjoint);
}

void bss_matrix_congruence(bss_matrix* result, const bss_matrix* a, const bss_matrix* b)
{
    bss_matrix left;
    bss_matrix_multiply(&left, a, b);
    bss_matrix_multiply_adjoint(result, &left, a);
}

static bool factorise(bss_matrix* factors, lapack_int* pivots, const bss_matrix* a)
{
    const lapack_int size = (lapack_int)a->rows;
    bss_matrix_copy(factors, a);
    return size == 0 ||
           LAPACKE_zgetrf_work(LAPACK_COL_MAJOR, size, size, factors->at, size, pivots) == 0;
}

bool bss_matrix_invert(bss_matrix* result, const bss_matrix* a)
{
    const lapack_int size = (lapack_int)a->rows;
    lapack_int pivots[MAX_SIZE];
    double complex work[MAX_SIZE];
    if (!factorise(result, pivots, a)) {
        return false;
    }
    return size == 0 || (LAPACKE_zgetri_work(LAPACK_COL_MAJOR, size, result->at, size, pivots, work,
                                             size) == 0 &&
                         bss_matrix_is_finite(result));
}

double bss_matrix_log_determinant(const bss_matrix* a)
{
    bss_matrix factors;
    lapack_int pivots[MAX_SIZE];
    if (!factorise(&factors, pivots, a)) {
        return -INFINITY;
    }
    double sum = 0;
    for (size_t i = 0; i < a->rows; i++) {
        sum += log(bss_power(BSS_AT(&factors, i, i)));
    }
    return sum / 2;
}

/* The values alone of a real matrix, in two thirds of the time. */
static bool find_real_values(const bss_matrix* a, double* rising)
{
    const size_t size = a->rows;
    const lapack_int n = (lapack_int)size;
    double band[MAX_SIZE * MAX_SIZE];
    double work[3 * MAX_SIZE];
    for (size_t c = 0; c < size; c++) {
        for (size_t r = c; r < size; r++) {
            if (cimag(BSS_AT(a, r, c)) != 0) {
                return false;
            }
            band[c * size + r - c] = creal(BSS_AT(a, r, c));
        }
    }
    return LAPACKE_dsbev_work(LAPACK_COL_MAJOR, 'N', 'L', n, n - 1, band, n, rising, NULL, n,
                              work) == 0;
}

void bss_matrix_eigen(const bss_matrix* a, double* values, bss_matrix* vectors)
{
    const size_t size = a->rows;
    const lapack_int n = (lapack_int)size;
    double complex band[MAX_SIZE * MAX_SIZE];
    double complex found[MAX_SIZE * MAX_SIZE];
    double complex work[MAX_SIZE];
    double real_work[3 * MAX_SIZE];
    double rising[MAX_SIZE];
    for (size_t c = 0; c < size; c++) {
        for (size_t r = c; r < size; r++) {
            band[c * size + r - c] = BSS_AT(a, r, c);
        }
    }
    const bool solved = size > 0 && bss_matrix_is_finite(a) &&
                        ((!vectors && find_real_values(a, rising)) ||
                         LAPACKE_zhbev_work(LAPACK_COL_MAJOR, vectors ? 'V' : 'N', 'L', n, n - 1,
                                            band, n, rising, found, n, work, real_work) == 0);
    if (vectors) {
        bss_matrix_identity(vectors, size);
    }
    for (size_t c = 0; c < size; c++) {
        values[c] = solved ? rising[size - 1 - c] : 0;
        for (size_t r = 0; solved && vectors && r < size; r++) {
            BSS_AT(vectors, r, c) = found[(size - 1 - c) * size + r];
        }
    }
}

void bss_matrix_pseudo_invert(bss_matrix* result, const bss_matrix* a)
{
    bss_matrix adjoint;
    bss_matrix gram;
    bss_matrix vectors;
    double values[MAX_SIZE];
    bss_matrix_adjoint(&adjoint, a);
    bss_matrix_multiply(&gram, &adjoint, a);
    bss_matrix_eigen(&gram, values, &vectors);
    bss_matrix_zero(&gram, vectors.rows, vectors.rows);
    for (size_t i = 0; i < vectors.rows; i++) {
        BSS_AT(&gram, i, i) = values[i] > rank_tolerance * values[0] ? 1 / values[i] : 0;
    }
    bss_matrix_congruence(&gram, &vectors, &gram);
    bss_matrix_multiply(result, &gram, &adjoint);
}

void bss_decorrelate_rows(bss_matrix* rows)
{
    bss_matrix gram;
    bss_matrix vectors;
    double values[BSS_MAX_CHANNELS];
    bss_matrix_multiply_adjoint(&gram, rows, rows);
    bss_matrix_eigen(&gram, values, &vectors);
    bss_matrix_zero(&gram, rows->rows, rows->rows);
    for (size_t i = 0; i < rows->rows; i++) {
        BSS_AT(&gram, i, i) = 1 / sqrt(values[i]);
    }
    bss_matrix_congruence(&gram, &vectors, &gram);
    bss_matrix_multiply(rows, &gram, rows);
}
