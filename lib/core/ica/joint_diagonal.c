/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/joint_diagonal.h"

#include "base/numbers.h"
#include "math/entries.h"

enum { MOST_SWEEPS = 30 };

/* Row q is multiplied by `phase`, and then turns with row p through `angle`. */
typedef struct {
    double angle;
    double complex phase;
} givens;

bss_matrix_set bss_matrix_set_take(bss_arena* arena, size_t largest_size, size_t capacity)
{
    const size_t floats = 2 * largest_size * largest_size * capacity;
    return (bss_matrix_set){.capacity = capacity,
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
    double sums[3][3] = {{0}};
    for (size_t m = 0; m < set->count; m++) {
        const double h[3] = {entry(set, p, p)[m] - entry(set, q, q)[m], 2 * cross[m],
                             2 * cross[m + set->capacity]};
        for (size_t i = 0; i < 9; i++) {
            sums[i / 3][i % 3] += h[i / 3] * h[i % 3];
        }
    }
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

static void turn(float* restrict a, float* restrict b, size_t count, float complex by)
{
    for (size_t m = 0; m < count; m++) {
        const float before = a[m];
        a[m] = crealf(by) * before + cimagf(by) * b[m];
        b[m] = crealf(by) * b[m] - cimagf(by) * before;
    }
}

/* Multiplies `b` by the phase, and turns it with `a`. */
static void turn_entries(const bss_matrix_set* set, float* a, float* b, float complex by,
                         float complex phase)
{
    if (set->is_complex) {
        turn(b, b + set->capacity, set->count, conjf(phase));
        turn(a + set->capacity, b + set->capacity, set->count, by);
    }
    turn(a, b, set->count, by);
}

int bss_joint_diagonalise(bss_matrix_set* set, double tolerance, bss_matrix* rotation)
{
    const size_t size = set->size;
    int sweeps = 0;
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
                turn_entries(set, entry(set, p, k), entry(set, q, k), by, best.phase);
            }
            for (size_t k = 0; k < size; k++) {
                turn_entries(set, entry(set, k, p), entry(set, k, q), by, conj(best.phase));
            }
        }
    }
    return sweeps;
}
