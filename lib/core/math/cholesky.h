/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Solves many systems with one Hermitian positive definite matrix of any size, packed row by row.
 * Written out because OpenBLAS hands these sizes to threads that then spin. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* Reads the lower triangle, and replaces it by the factor. False if not positive definite. */
bool bss_cholesky_factorise(size_t size, double _Complex* matrix);

/* Writes the factor of matrix + loading I. While that is not positive definite, as rounding can
 * leave a covariance, the loading is raised tenfold, up to `most`. Returns the one that served, or
 * 0 if none did. The loading is above 0. */
double bss_cholesky_factorise_loaded(size_t size, const double _Complex* matrix, double loading,
                                     double most, double _Complex* factor);

/* Replaces b by the x of `matrix x = b`. */
void bss_cholesky_solve(size_t size, const double _Complex* factor, double _Complex* b);

/* Replaces a matrix of at most 16 rows by its inverse. False if it is not positive definite. */
bool bss_cholesky_invert(size_t size, double _Complex* matrix);
