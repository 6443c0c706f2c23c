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

static bool factorise(bss_regression* self, double ridge)
{
    const size_t count = self->count;
    memcpy(self->factor, self->covariance, count * count * sizeof(double complex));
    for (size_t i = 0; i < count; i++) {
        double complex* diagonal = &self->factor[i * count + i];
        const double power = creal(*diagonal) + bss_power(self->means[i]);
        *diagonal += power > 0 ? ridge * power : 1;
    }
    return bss_cholesky_factorise(count, self->factor);
}

void bss_regression_prepare(bss_regression* self, size_t count, size_t frames)
{
    self->count = count;
    self->frames = frames;
    for (size_t r = 0; r < count; r++) {
        covary(self, r, self->cross);
        for (size_t c = 0; c <= r; c++) {
            self->covariance[r * count + c] = conj(self->cross[c]);
            self->covariance[c * count + r] = self->cross[c];
        }
    }
    self->factorised = false;
    for (double ridge = least_ridge; !self->factorised && ridge < 1;) {
        self->factorised = factorise(self, ridge);
        ridge *= 10;
    }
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
    memcpy(self->weights, self->cross, count * sizeof(double complex));
    bss_cholesky_solve(count, self->factor, self->weights);
    double explained = 0;
    for (size_t i = 0; i < count; i++) {
        explained += creal(conj(self->cross[i]) * self->weights[i]);
    }
    return explained / fmax(total - explained, 0);
}
