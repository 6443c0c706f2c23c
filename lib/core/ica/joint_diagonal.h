/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The one rotation that makes a set of Hermitian matrices most nearly diagonal, by Jacobi angles
 * (Cardoso and Souloumiac, 1996). */
#pragma once

#include "base/arena.h"
#include "ica/turn_kernels.h"
#include "math/matrix.h"

typedef struct {
    const bss_turn_kernels* kernels;
    size_t size, count, capacity;
    bool is_complex;
    float* entries; /* each entry's real parts through the set, then its imaginary parts */
} bss_matrix_set;

bss_matrix_set bss_matrix_set_take(bss_arena* arena, size_t largest_size, size_t capacity);
void bss_matrix_set_clear(bss_matrix_set* set, size_t size);
void bss_matrix_set_add(bss_matrix_set* set, const bss_matrix* matrix, double weight);

/* Finds U such that each U M U^H is near diagonal, and spoils the set. Stops when no angle exceeds
 * `tolerance` radians. Returns the number of sweeps. */
int bss_joint_diagonalise(bss_matrix_set* set, double tolerance, bss_matrix* rotation);
