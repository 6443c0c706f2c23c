/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/path.h"

#include "base/numbers.h"

#include <string.h>

enum { ORDER = BSS_MOTION_ORDER, SERIES_TERMS = 12 };

/* s^3 + 2 s^2 + 2 s + 1, from the lowest power up; and the variances of the output and of its
 * derivatives when white noise of density `drive` goes in. */
static const double butterworth[ORDER] = {1, 2, 2};
static const double drive = 3;
static const double variances[ORDER] = {1, 0.5, 1};

/* All is written before it is read, and most paths are never used. */
static double* take_numbers(bss_arena* arena, size_t count)
{
    return bss_arena_take_raw(arena, count, sizeof(double));
}

static bss_belief take_belief(bss_arena* arena, size_t size)
{
    const size_t n = ORDER * size;
    return (bss_belief){size, take_numbers(arena, n), take_numbers(arena, n * n)};
}

void bss_path_take(bss_path* path, bss_arena* arena, size_t size)
{
    const size_t n = ORDER * size;
    *path = (bss_path){.kernels = bss_kalman_kernels_select(),
                       .size = size,
                       .belief = take_belief(arena, size),
                       .start = take_belief(arena, size),
                       .restart = take_belief(arena, size)};
    for (size_t b = 0; b < BSS_WINDOW_BLOCKS; b++) {
        path->steps[b] =
            (bss_kalman_step){take_numbers(arena, size * size), take_numbers(arena, n * size),
                              take_numbers(arena, size)};
        path->states[b] = take_numbers(arena, n);
        path->adjoints[b] = take_numbers(arena, n);
        path->variances[b] = take_numbers(arena, size * size);
    }
}

static void copy_belief(const bss_belief* to, const bss_belief* from)
{
    const size_t n = ORDER * from->size;
    memcpy(to->mean, from->mean, n * sizeof(double));
    memcpy(to->covariance, from->covariance, n * n * sizeof(double));
}

/* exp(A turn) by its series, for the filter's companion matrix A, with time in radians. */
static void exponentiate(double turn, double result[ORDER][ORDER])
{
    for (size_t column = 0; column < ORDER; column++) {
        double term[ORDER] = {0};
        term[column] = 1;
        for (size_t a = 0; a < ORDER; a++) {
            result[a][column] = term[a];
        }
        for (int k = 1; k < SERIES_TERMS; k++) {
            double feedback = 0;
            for (size_t a = 0; a < ORDER; a++) {
                feedback -= butterworth[a] * term[a];
            }
            for (size_t a = 0; a < ORDER; a++) {
                term[a] = (a + 1 < ORDER ? term[a + 1] : feedback) * turn / k;
                result[a][column] += term[a];
            }
        }
    }
}

/* The noise is taken to enter as one kick at the middle of the interval. */
static bss_motion motion_over(const bss_path* path, double frames)
{
    const double cutoff = BSS_TWO_PI * path->doppler;
    const double turn = cutoff * frames;
    double whole[ORDER][ORDER];
    double half[ORDER][ORDER];
    double units[ORDER] = {1};
    exponentiate(turn, whole);
    exponentiate(turn / 2, half);
    for (size_t a = 1; a < ORDER; a++) {
        units[a] = units[a - 1] * cutoff;
    }
    const double kick = drive * path->power * fabs(turn);
    bss_motion motion;
    for (size_t a = 0; a < ORDER; a++) {
        for (size_t b = 0; b < ORDER; b++) {
            motion.transition[a][b] = whole[a][b] * units[a] / units[b];
            motion.noise[a][b] =
                kick * half[a][ORDER - 1] * units[a] * half[b][ORDER - 1] * units[b];
        }
    }
    return motion;
}

void bss_path_begin(bss_path* path, const double* signature, const double* slope, double doubt)
{
    const size_t size = path->size;
    const size_t n = ORDER * size;
    memset(path->start.covariance, 0, n * n * sizeof(double));
    for (size_t i = 0; i < n; i++) {
        const size_t order = i / size;
        path->start.mean[i] = order == 0 ? signature[i] : order == 1 ? slope[i - size] : 0;
        path->start.covariance[i * n + i] = doubt * path->power * variances[order] *
                                            pow(BSS_TWO_PI * path->doppler, 2 * (double)order);
    }
}

void bss_path_shift(bss_path* path, double frames)
{
    const bss_motion motion = motion_over(path, frames);
    path->kernels->predict(&motion, &path->start);
}

void bss_path_rewind(bss_path* path, size_t block_frames)
{
    path->motion = motion_over(path, (double)block_frames);
    copy_belief(&path->belief, &path->start);
}

void bss_path_observe(bss_path* path, size_t block, bool measured)
{
    const size_t size = path->size;
    path->measured[block] = measured;
    if (measured) {
        path->kernels->update(&path->belief, &path->steps[block]);
    }
    for (size_t r = 0; r < size; r++) {
        memcpy(path->variances[block] + r * size, path->belief.covariance + r * ORDER * size,
               size * sizeof(double));
    }
    path->kernels->predict(&path->motion, &path->belief);
    if (block + 1 == BSS_HOP_BLOCKS) {
        copy_belief(&path->restart, &path->belief);
    }
}

/* to += matrix from, or its transpose, for each number of the signature. */
static void add_blend(const double matrix[ORDER][ORDER], bool transposed, const double* from,
                      double* to, size_t size)
{
    for (size_t a = 0; a < ORDER; a++) {
        for (size_t b = 0; b < ORDER; b++) {
            const double weight = transposed ? matrix[b][a] : matrix[a][b];
            for (size_t i = 0; i < size; i++) {
                to[a * size + i] += weight * from[b * size + i];
            }
        }
    }
}

void bss_path_smooth(bss_path* path)
{
    const size_t size = path->size;
    const size_t n = ORDER * size;
    const bss_motion* motion = &path->motion;
    for (size_t b = BSS_WINDOW_BLOCKS; b-- > 0;) {
        memset(path->adjoints[b], 0, n * sizeof(double));
        if (b + 1 < BSS_WINDOW_BLOCKS) {
            add_blend(motion->transition, true, path->adjoints[b + 1], path->adjoints[b], size);
        }
        if (path->measured[b]) {
            path->kernels->look_back(size, &path->steps[b], path->adjoints[b]);
        }
    }
    memcpy(path->states[0], path->start.mean, n * sizeof(double));
    for (size_t k = 0; k < n; k++) {
        for (size_t i = 0; i < n; i++) {
            path->states[0][i] += path->start.covariance[k * n + i] * path->adjoints[0][k];
        }
    }
    for (size_t b = 1; b < BSS_WINDOW_BLOCKS; b++) {
        memset(path->states[b], 0, n * sizeof(double));
        add_blend(motion->transition, false, path->states[b - 1], path->states[b], size);
        add_blend(motion->noise, false, path->adjoints[b], path->states[b], size);
    }
}

void bss_path_advance(bss_path* path)
{
    const bss_belief spent = path->start;
    path->start = path->restart;
    path->restart = spent;
    for (size_t b = 0; b < BSS_HOP_BLOCKS; b++) {
        double* state = path->states[b];
        path->states[b] = path->states[b + BSS_HOP_BLOCKS];
        path->states[b + BSS_HOP_BLOCKS] = state;
    }
}
