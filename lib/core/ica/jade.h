/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Fourth-order cumulant matrices of whitened signals. Diagonalising them jointly is JADE
 * (Cardoso and Souloumiac, 1993). */
#pragma once

#include "ica/joint_diagonal.h"
#include "kernels/products.h"
#include "math/signals.h"

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    float* pair_products;
    double* moments;
    double complex* piece_moments;
} bss_cumulants;

/* How many matrices bss_add_cumulant_matrices() adds. */
size_t bss_cumulant_matrix_count(bss_sample_type type, size_t signals);

bss_cumulants bss_cumulants_take(bss_arena* arena, bss_sample_type type, size_t most_signals);
void bss_add_cumulant_matrices(const bss_cumulants* cumulants, const bss_signals* white,
                               bss_matrix_set* set);
