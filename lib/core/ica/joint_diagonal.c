/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/joint_diagonal.h"

#include "base/numbers.h"
#include "math/entries.h"

#include <string.h>

enum { MOST_SWEEPS = 30 };

/* Row q is multiplied by `phase`, and then turns with row p through `angle`. */
typedef struct {
    double angle;
    double complex phase;
} givens;

bss_matrix_set bss_matrix_set_take(bss_arena* arena, size_t largest_size, size_t capacity)
{
    capacity = bss_round_up(capacity, BSS_TURN_GRAIN);
    const size_t floats = 2 * largest_size * largest_size * capacity;
    return (bss_matrix_set){.kernels = bss_turn_kernels_select(),
                            .capacity = capacity,
                            .entries = bss_arena_take_raw(arena, floats, sizeof(float))};
}

void bss_matrix_set_clear(bss_matrix_set* set, size_t size)
{
    set->size = size;
    set->count = 0;
    set->is_complex = false;
}

static float* entry(const bss_matrix_set* set, size_t row, size_t column)
{
    return set->entries + (row * set->size + column) * 2 * set->capacity;
}

void bss_matrix_set_add(bss_matrix_set* set, const bss_matrix* matrix, double weight)
{
    for (size_t i = 0; i < set->size * set->size; i++) {
        entry(set, 0, i)[set->count] = (float)(weight * creal(matrix->at[i]));
        entry(set, 0, i)[set->count + set->capacity] = (float)(weight * cimag(matrix->at[i]));
        set->is_complex |= cimag(matrix->at[i]) != 0;
    }
    set->count++;
}

static givens best_turn(const bss_matrix_set* set, size_t p, size_t q)
{
    const float* cross = entry(set, p, q);
    double sums[3][3];
    set->kernels->gram(entry(set, p, p), entry(set, q, q), cross, cross + set->capacity, set->count,
                       sums);
    if (sums[2][2] == 0) {
        return (givens){atan2(2 * sums[0][1], sums[0][0] - sums[1][1]) / 4, 1};
    }
    bss_matrix gram;
    bss_matrix axes;
    double values[3];
    bss_matrix_zero(&gram, 3, 3);
    for (size_t i = 0; i < 9; i++) {
        gram.at[i] = sums[i / 3][i % 3];
    }
    bss_matrix_eigen(&gram, values, &axes);
    const double complex across = BSS_AT(&axes, 1, 0) + I * BSS_AT(&axes, 2, 0);
    return (givens){atan(cabs(across) / creal(axes.at[0])) / 2, bss_phasor(carg(across))};
}

/* Multiplies row or column `b` by the phase, and turns it with `a`. Their entries are `step` apart.
 */
static void turn_entries(const bss_matrix_set* set, float* a, float* b, size_t step,
                         float complex by, float complex phase)
{
    const size_t imaginary = set->capacity;
    const size_t stride = 2 * set->capacity * step;
    if (set->is_complex) {
        set->kernels->turn(b, b + imaginary, set->count, set->size, stride, conjf(phase));
        set->kernels->turn(a + imaginary, b + imaginary, set->count, set->size, stride, by);
    }
    set->kernels->turn(a, b, set->count, set->size, stride, by);
}

static void pad_with_zeros(bss_matrix_set* set)
{
    const size_t padded = bss_round_up(set->count, BSS_TURN_GRAIN);
    for (size_t run = 0; run < 2 * set->size * set->size; run++) {
        memset(set->entries + run * set->capacity + set->count, 0,
               (padded - set->count) * sizeof(float));
    }
    set->count = padded;
}

int bss_joint_diagonalise(bss_matrix_set* set, double tolerance, bss_matrix* rotation)
{
    const size_t size = set->size;
    int sweeps = 0;
    pad_with_zeros(set);
    bss_matrix_identity(rotation, size);
    for (bool turned = true; turned && sweeps < MOST_SWEEPS; sweeps++) {
        turned = false;
        for (size_t p = 0, q = 0; bss_next_pair(size, &p, &q);) {
            const givens best = best_turn(set, p, q);
            if (!(fabs(best.angle) > tolerance)) {
                continue;
            }
            turned = true;
            const double complex by = bss_phasor(best.angle);
            for (size_t k = 0; k < size; k++) {
                const double complex other = best.phase * BSS_AT(rotation, q, k);
                BSS_AT(rotation, q, k) = creal(by) * other - cimag(by) * BSS_AT(rotation, p, k);
                BSS_AT(rotation, p, k) = creal(by) * BSS_AT(rotation, p, k) + cimag(by) * other;
            }
            turn_entries(set, entry(set, p, 0), entry(set, q, 0), 1, by, best.phase);
            turn_entries(set, entry(set, 0, p), entry(set, 0, q), size, by, conj(best.phase));
        }
    }
    return sweeps;
}
