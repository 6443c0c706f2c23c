/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/offsets.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/quantile.h"

#include <float.h>
#include <string.h>

enum { BLOCKS = 64, MEMORY_WINDOWS = 64 };

static const double beyond_chance = 4.5; /* standard deviations */
static const double loading = 1e-6;      /* keeps duplicated channels solvable */

/* v^H C^-1 v for each channel. */
static double mahalanobis(const bss_matrix* covariance, const double complex* v)
{
    const size_t size = covariance->rows;
    double complex solved[BSS_MAX_CHANNELS];
    bss_matrix factor;
    bss_matrix_copy(&factor, covariance);
    for (size_t c = 0; c < size; c++) {
        BSS_AT(&factor, c, c) = creal(BSS_AT(&factor, c, c)) * (1 + loading) + FLT_MIN;
    }
    if (!bss_cholesky_factorise(size, factor.at)) {
        return INFINITY;
    }
    double sum = 0;
    memcpy(solved, v, size * sizeof *v);
    bss_cholesky_solve(size, factor.at, solved);
    for (size_t c = 0; c < size; c++) {
        sum += creal(conj(v[c]) * solved[c]) / (double)size;
    }
    return sum;
}

/* Carriers near 0 Hz make the blocks' means scatter, and so hide an offset from that test. One that
 * would spoil an output is removed regardless: if it is chance, that does no more harm than it
 * would. */
static bool is_harmful(const bss_sample_kernels* samples, const bss_signals* channels,
                       const double complex* mean)
{
    enum { PIECE_FRAMES = 32, FEWEST_FRAMES = 16384 };
    static const double harmful = 7e-4; /* of the power along it */
    const size_t size = channels->count;
    bss_matrix covariance;
    bss_matrix piece;
    if (channels->frames < FEWEST_FRAMES) {
        return false;
    }
    bss_matrix_zero(&covariance, size, size);
    for (size_t b = 0; b < BLOCKS; b++) {
        const bss_signals part =
            bss_signals_part(channels, channels->frames * b / BLOCKS, PIECE_FRAMES);
        bss_signals_correlate(samples, &part, &part, &piece);
        for (size_t i = 0; i < size * size; i++) {
            covariance.at[i] += piece.at[i] / BLOCKS;
        }
    }
    return mahalanobis(&covariance, mean) > harmful;
}

/* One window's mean, and its covariance from the scatter of the blocks. Quiet windows weigh more.
 */
static void measure(const bss_sample_kernels* samples, const bss_signals* channels, size_t blocks,
                    bss_dc_offsets* seen)
{
    const size_t size = channels->count;
    double complex means[BSS_MAX_CHANNELS][BLOCKS];
    double log_variance = 0;
    bss_matrix_zero(&seen->covariance, size, size);
    for (size_t c = 0; c < size; c++) {
        seen->mean[c] = 0;
        for (size_t b = 0; b < blocks; b++) {
            const size_t from = channels->frames * b / blocks;
            const size_t frames = channels->frames * (b + 1) / blocks - from;
            means[c][b] =
                samples->sum(channels->type, channels->at[c] + from * channels->type, frames) /
                (double)frames;
            seen->mean[c] += means[c][b] / (double)blocks;
        }
        for (size_t b = 0; b < blocks; b++) {
            means[c][b] -= seen->mean[c];
        }
        for (size_t d = 0; d <= c; d++) {
            double complex sum = 0;
            for (size_t b = 0; b < blocks; b++) {
                sum += means[c][b] * conj(means[d][b]);
            }
            BSS_AT(&seen->covariance, c, d) = sum / (double)(blocks * (blocks - size));
        }
        log_variance += log(creal(BSS_AT(&seen->covariance, c, c)) + FLT_MIN) / (double)size;
    }
    seen->weight = exp(-log_variance);
}

void bss_observe_offsets(bss_dc_offsets* offsets, const bss_sample_kernels* samples,
                         const bss_signals* channels)
{
    const size_t size = channels->count;
    const size_t blocks = bss_min(BLOCKS, channels->frames);
    if (blocks <= size) {
        return;
    }
    /* Above the Gaussian limit, since the covariance is itself an estimate. */
    const double limit =
        1.5 * bss_gamma_quantile((double)(size * channels->type) / 2, beyond_chance);
    bss_dc_offsets seen;
    bss_matrix both;
    double complex change[BSS_MAX_CHANNELS];
    measure(samples, channels, blocks, &seen);
    bss_matrix_copy(&both, &seen.covariance);
    for (size_t i = 0; i < size * size; i++) {
        both.at[i] += offsets->covariance.at[i];
        change[i / size] = seen.mean[i / size] - offsets->mean[i / size];
    }
    const bool afresh = offsets->weight == 0 || mahalanobis(&both, change) > limit;
    offsets->weight =
        seen.weight + (afresh ? 0 : fmin(offsets->weight, MEMORY_WINDOWS * seen.weight));
    offsets->frames = channels->frames + (afresh ? 0 : bss_min(offsets->frames, SIZE_MAX / 2));
    const double gain = seen.weight / offsets->weight;
    offsets->covariance.rows = offsets->covariance.columns = size;
    for (size_t i = 0; i < size * size; i++) {
        offsets->covariance.at[i] =
            pow(1 - gain, 2) * offsets->covariance.at[i] + gain * gain * seen.covariance.at[i];
    }
    for (size_t c = 0; c < size; c++) {
        offsets->mean[c] = (1 - gain) * offsets->mean[c] + gain * seen.mean[c];
    }
    offsets->found = (afresh ? is_harmful(samples, channels, seen.mean) : offsets->found) ||
                     mahalanobis(&offsets->covariance, offsets->mean) > limit;
}
