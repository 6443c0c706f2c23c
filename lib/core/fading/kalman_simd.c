/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Plain loops over rows of doubles. The common sizes are compiled apart, which lets the compiler
 * unroll and vectorise them for each instruction set. */
#include "fading/kalman.h"

#include "kernels/vector.h"

#include <math.h>

enum { ORDER = BSS_MOTION_ORDER, DOUBLES = VF_LANES / 2 };

typedef double doubles __attribute__((vector_size(sizeof(vf)), aligned(sizeof(double))));

/* Replaces ORDER runs of `length` numbers by the transition's blends of them. */
VF_INLINE void move_on(const bss_motion* restrict motion, double* restrict runs, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        double before[ORDER];
        for (size_t b = 0; b < ORDER; b++) {
            before[b] = runs[b * length + i];
        }
        for (size_t a = 0; a < ORDER; a++) {
            double sum = 0;
            for (size_t b = 0; b < ORDER; b++) {
                sum += motion->transition[a][b] * before[b];
            }
            runs[a * length + i] = sum;
        }
    }
}

VF_INLINE void predict_sized(size_t size, const bss_motion* motion, const bss_belief* belief)
{
    const size_t n = ORDER * size;
    move_on(motion, belief->mean, size);
    move_on(motion, belief->covariance, size * n);
    for (size_t row = 0; row < n; row++) {
        move_on(motion, belief->covariance + row * n, size);
    }
    for (size_t a = 0; a < ORDER; a++) {
        for (size_t b = 0; b < ORDER; b++) {
            for (size_t i = 0; i < size; i++) {
                belief->covariance[(a * size + i) * n + b * size + i] += motion->noise[a][b];
            }
        }
    }
}

/* row -= the sum over k of weights[k * stride] * rows[k], for rows of ORDER runs of `size`. */
VF_INLINE void take_rows(double* restrict row, const double* restrict weights, size_t stride,
                         const double* restrict rows, size_t count, size_t size)
{
    const size_t n = ORDER * size;
    size_t i = 0;
    for (; i + ORDER * DOUBLES <= n; i += ORDER * DOUBLES) {
        doubles rest[ORDER];
        for (size_t a = 0; a < ORDER; a++) {
            rest[a] = *(const doubles*)(row + i + a * DOUBLES);
        }
        for (size_t k = 0; k < count; k++) {
            for (size_t a = 0; a < ORDER; a++) {
                rest[a] -= weights[k * stride] * *(const doubles*)(rows + k * n + i + a * DOUBLES);
            }
        }
        for (size_t a = 0; a < ORDER; a++) {
            *(doubles*)(row + i + a * DOUBLES) = rest[a];
        }
    }
    for (size_t k = 0; k < count; k++) {
        for (size_t j = i; j < n; j++) {
            row[j] -= weights[k * stride] * rows[k * n + j];
        }
    }
}

/* Row `r` of the Cholesky factor of the innovation's covariance. Rounding cannot take the pivot
 * below a sliver of the measurement's own variance. */
VF_INLINE void factorise_row(size_t size, const double* covariance, double* factor, size_t r)
{
    const double least_pivot = 1e-9 * factor[r * size + r];
    for (size_t c = 0; c <= r; c++) {
        double rest = factor[r * size + c] + covariance[r * ORDER * size + c];
        for (size_t k = 0; k < c; k++) {
            rest -= factor[r * size + k] * factor[c * size + k];
        }
        factor[r * size + c] =
            c < r ? rest / factor[c * size + c] : sqrt(rest > least_pivot ? rest : least_pivot);
    }
}

VF_INLINE void update_sized(size_t size, const bss_belief* belief, const bss_kalman_step* step)
{
    const size_t n = ORDER * size;
    for (size_t r = 0; r < size; r++) {
        factorise_row(size, belief->covariance, step->factor, r);
        const double* weights = step->factor + r * size;
        double* restrict row = step->gain + r * n;
        double innovation = step->innovation[r] - belief->mean[r];
        memcpy(row, belief->covariance + r * n, n * sizeof(double));
        take_rows(row, weights, 1, step->gain, r, size);
        for (size_t k = 0; k < r; k++) {
            innovation -= weights[k] * step->innovation[k];
        }
        const double scale = 1 / weights[r];
        for (size_t i = 0; i < n; i++) {
            row[i] *= scale;
        }
        step->innovation[r] = innovation * scale;
    }
    for (size_t r = 0; r < n; r++) {
        take_rows(belief->covariance + r * n, step->gain + r, n, step->gain, size, size);
    }
    for (size_t k = 0; k < size; k++) {
        for (size_t r = 0; r < n; r++) {
            belief->mean[r] += step->gain[k * n + r] * step->innovation[k];
        }
    }
}

#define BY_SIZE(size, function, ...)                                                               \
    ((size) == 4   ? function(4, __VA_ARGS__)                                                      \
     : (size) == 6 ? function(6, __VA_ARGS__)                                                      \
     : (size) == 8 ? function(8, __VA_ARGS__)                                                      \
                   : function(size, __VA_ARGS__))

static void predict(const bss_motion* motion, const bss_belief* belief)
{
    BY_SIZE(belief->size, predict_sized, motion, belief);
}

static void update(const bss_belief* belief, const bss_kalman_step* step)
{
    BY_SIZE(belief->size, update_sized, belief, step);
}

static void look_back(size_t size, const bss_kalman_step* step, double* adjoint)
{
    const size_t n = ORDER * size;
    double surprise[BSS_LONGEST_SIGNATURE];
    for (size_t r = size; r-- > 0;) {
        double rest = step->innovation[r];
        for (size_t i = 0; i < n; i++) {
            rest -= step->gain[r * n + i] * adjoint[i];
        }
        for (size_t k = r + 1; k < size; k++) {
            rest -= step->factor[k * size + r] * surprise[k];
        }
        surprise[r] = rest / step->factor[r * size + r];
    }
    for (size_t r = 0; r < size; r++) {
        adjoint[r] += surprise[r];
    }
}

BSS_DEFINE_KERNELS(bss_kalman_kernels) = {predict, update, look_back};
