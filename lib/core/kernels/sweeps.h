/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over linear frequency sweeps, for transforms, separators and scenes. */
#pragma once

#include "base/numbers.h"
#include "kernels/dispatch.h"

#include <complex.h>

/* exp(j 2 pi (phase + frequency n + rate n^2 / 2)) at sample n; all three are in cycles. */
typedef struct {
    double phase, frequency, rate;
} bss_sweep;

/* The same signal, with its samples counted from `origin`. */
static inline bss_sweep bss_sweep_from(bss_sweep sweep, double origin)
{
    return (bss_sweep){sweep.phase + origin * (sweep.frequency + origin * sweep.rate / 2),
                       sweep.frequency + origin * sweep.rate, sweep.rate};
}

static inline bss_sweep bss_sweep_times(bss_sweep a, bss_sweep b)
{
    return (bss_sweep){a.phase + b.phase, a.frequency + b.frequency, a.rate + b.rate};
}

/* A weighted straight line through frequencies seen at several times. Starts as {0}. */
typedef struct {
    double weights[3], turns[2];
} bss_drift_fit;

/* `turn` is the weight times the frequency, in radians a sample. */
static inline void bss_drift_add(bss_drift_fit* fit, double time, double weight, double turn)
{
    fit->weights[0] += weight;
    fit->weights[1] += weight * time;
    fit->weights[2] += weight * time * time;
    fit->turns[0] += turn;
    fit->turns[1] += turn * time;
}

/* No sweep at all if the times do not tell its rate. */
static inline bss_sweep bss_drift_solve(const bss_drift_fit* fit)
{
    const double* w = fit->weights;
    const double determinant = w[0] * w[2] - w[1] * w[1];
    if (!(determinant > 1e-3 * w[0] * w[2] && w[0] > 0)) {
        return (bss_sweep){0, 0, 0};
    }
    return (bss_sweep){0,
                       (w[2] * fit->turns[0] - w[1] * fit->turns[1]) / (BSS_TWO_PI * determinant),
                       (w[0] * fit->turns[1] - w[1] * fit->turns[0]) / (BSS_TWO_PI * determinant)};
}

typedef struct {
    void (*generate)(float _Complex* out, bss_sweep sweep, float amplitude, size_t count);

    /* sums[p] = sum of a conj(b) u^p for p up to 2, u being (n - (count - 1) / 2) / count. */
    void (*moments)(const float _Complex* a, const float _Complex* b, size_t count,
                    double _Complex sums[3]);

    /* sums[i] = sum of a conj(b) over the i-th run of `length` samples. */
    void (*block_sums)(float _Complex* sums, const float _Complex* a, const float _Complex* b,
                       size_t blocks, size_t length);

    /* sums[i] = sum over r of rows[r][i]; returns the largest. `count` is a multiple of 32. */
    float (*sum_rows)(float* sums, const float* const* rows, size_t row_count, size_t count);
} bss_sweep_kernels;

BSS_DECLARE_KERNELS(bss_sweep_kernels);
