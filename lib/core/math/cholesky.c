/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/cholesky.h"

#include <math.h>
#include <string.h>

bool bss_cholesky_factorise(size_t size, double complex* matrix)
{
    for (size_t c = 0; c < size; c++) {
        double complex* pivot_row = matrix + c * size;
        double inverse = 0;
        for (size_t r = c; r < size; r++) {
            double complex* row = matrix + r * size;
            double complex rest = row[c];
            for (size_t k = 0; k < c; k++) {
                rest -= row[k] * conj(pivot_row[k]);
            }
            if (r == c) {
                if (!(creal(rest) > 0)) {
                    return false;
                }
                inverse = 1 / sqrt(creal(rest));
            }
            /* The diagonal is kept as its reciprocal. */
            row[c] = r == c ? inverse : rest * inverse;
        }
    }
    return true;
}

double bss_cholesky_factorise_loaded(size_t size, const double complex* matrix, double loading,
                                     double most, double complex* factor)
{
    while (loading > 0 && loading <= most && isfinite(loading)) {
        memcpy(factor, matrix, size * size * sizeof *factor);
        for (size_t i = 0; i < size; i++) {
            factor[i * (size + 1)] += loading;
        }
        if (bss_cholesky_factorise(size, factor)) {
            return loading;
        }
        loading *= 10;
    }
    return 0;
}

void bss_cholesky_solve(size_t size, const double complex* factor, double complex* b)
{
    for (size_t r = 0; r < size; r++) {
        const double complex* row = factor + r * size;
        double complex rest = b[r];
        for (size_t k = 0; k < r; k++) {
            rest -= row[k] * b[k];
        }
        b[r] = rest * creal(row[r]);
    }
    for (size_t r = size; r-- > 0;) {
        const double complex* row = factor + r * size;
        const double complex found = b[r] * creal(row[r]);
        b[r] = found;
        for (size_t k = 0; k < r; k++) {
            b[k] -= conj(row[k]) * found;
        }
    }
}

bool bss_cholesky_invert(size_t size, double complex* matrix)
{
    enum { MOST_ROWS = 16 };
    if (!bss_cholesky_factorise(size, matrix)) {
        return false;
    }
    /* The factor's inverse, column by column. */
    double complex columns[MOST_ROWS][MOST_ROWS];
    for (size_t c = 0; c < size; c++) {
        for (size_t r = c; r < size; r++) {
            double complex rest = r == c;
            for (size_t k = c; k < r; k++) {
                rest -= matrix[r * size + k] * columns[c][k];
            }
            columns[c][r] = rest * creal(matrix[r * size + r]);
        }
    }
    for (size_t r = 0; r < size; r++) {
        for (size_t c = 0; c <= r; c++) {
            double complex sum = 0;
            for (size_t k = r; k < size; k++) {
                sum += conj(columns[r][k]) * columns[c][k];
            }
            matrix[c * size + r] = conj(sum);
            matrix[r * size + c] = sum;
        }
    }
    return true;
}
