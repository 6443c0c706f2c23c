/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "metrics/regression.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <float.h>
#include <string.h>

/* Of each term's power: the rounding of its own samples, which were floats. */
static const double least_ridge = FLT_EPSILON * FLT_EPSILON / 12;

void bss_regression_create(bss_regression* self, bss_sample_type type, size_t most_terms,
                           bss_arena* arena)
{
    const size_t slots = most_terms + 1; /* the target follows the terms */
    *self = (bss_regression){.kernels = bss_moment_kernels_select(),
                             .type = type,
                             .terms = BSS_TAKE(arena, const float*, slots),
                             .weights = BSS_TAKE(arena, double complex, slots),
                             .means = BSS_TAKE(arena, double complex, slots),
                             .scales = BSS_TAKE(arena, double, slots),
                             .covariance = BSS_TAKE(arena, double complex, slots* slots),
                             .factor = BSS_TAKE(arena, double complex, slots* slots),
                             .cross = BSS_TAKE(arena, double complex, slots)};
}

/* Of each term up to and including `last`, conjugated, with that one. */
static void covary(bss_regression* self, size_t last, double complex* covariances)
{
    self->means[last] = self->kernels->mean(self->type, self->terms[last], self->frames);
    self->kernels->correlate(self->type, self->terms, last + 1, self->terms[last], self->frames,
                             covariances);
    for (size_t i = 0; i <= last; i++) {
        covariances[i] -= conj(self->means[i]) * self->means[last];
    }
}

void bss_regression_prepare(bss_regression* self, size_t count, size_t frames)
{
    self->count = count;
    self->frames = frames;
    for (size_t r = 0; r < count; r++) {
        covary(self, r, self->cross);
        /* At unit power, one loading suits every term. */
        const double power = creal(self->cross[r]) + bss_power(self->means[r]);
        self->scales[r] = power > 0 ? 1 / sqrt(power) : 0;
        for (size_t c = 0; c <= r; c++) {
            self->covariance[r * count + c] =
                conj(self->cross[c]) * self->scales[r] * self->scales[c];
        }
    }
    self->factorised =
        bss_cholesky_factorise_loaded(count, self->covariance, least_ridge, 1, self->factor) > 0;
}

double bss_regress(bss_regression* self, const float* target)
{
    const size_t count = self->count;
    self->terms[count] = target;
    covary(self, count, self->cross);
    const double total = creal(self->cross[count]);
    if (!self->factorised || !(total > 0)) {
        memset(self->weights, 0, count * sizeof(double complex));
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        self->weights[i] = self->cross[i] * self->scales[i];
    }
    bss_cholesky_solve(count, self->factor, self->weights);
    double explained = 0;
    for (size_t i = 0; i < count; i++) {
        self->weights[i] *= self->scales[i];
        explained += creal(conj(self->cross[i]) * self->weights[i]);
    }
    return explained / fmax(total - explained, 0);
}
