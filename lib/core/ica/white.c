/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/white.h"

#include "base/numbers.h"

void bss_random_rotation(bss_random* random, bss_sample_type type, size_t size,
                         bss_matrix* rotation)
{
    bss_matrix_zero(rotation, size, size);
    for (size_t i = 0; i < size * size; i++) {
        rotation->at[i] = bss_random_normal(random);
        rotation->at[i] += type == BSS_COMPLEX ? I * bss_random_normal(random) : 0;
    }
    bss_decorrelate_rows(rotation);
}

void bss_normalise_rows(bss_matrix* rows)
{
    for (size_t row = 0; row < rows->rows; row++) {
        bss_matrix_scale_row(rows, row, 1 / sqrt(bss_matrix_row_power(rows, row)));
    }
}

void bss_pseudo_covariance(const bss_product_kernels* products, const bss_signals* white,
                           bss_matrix* pseudo)
{
    bss_matrix_identity(pseudo, white->count);
    for (size_t a = 0; white->type == BSS_COMPLEX && a < white->count; a++) {
        for (size_t b = a; b < white->count; b++) {
            BSS_AT(pseudo, a, b) = BSS_AT(pseudo, b, a) =
                products->dot(white->at[a], white->at[b], white->frames) / (double)white->frames;
        }
    }
}
