/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/count.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "whiten/chance.h"

#include <string.h>

enum { LAGS = 2, RAMP = 2 * LAGS + 1, CUBE, IMAGE, TERMS, ROUNDS = 2 };

/* A true source of the axis is in a stronger one too, by at most the ratio of their powers. A ridge
 * this many times that ratio keeps the regression from digging it out. */
static const double ridge_factor = 4;

/* No receiver's image is stronger than this. */
static const double strongest_image = 0.005;

/* z delayed by -LAGS to LAGS, t z, z |z|^2 and the image, each of about unit power. */
static bss_signals cast_shadows(const bss_subspace_estimator* self, const float* z, size_t frames,
                                double mirror)
{
    const bss_sample_type type = self->components.type;
    float* const* made = self->shadows.at;
    bss_signals terms = {type, type == BSS_COMPLEX ? TERMS : IMAGE, frames, {NULL}};
    for (size_t lag = 0; lag < RAMP; lag++) {
        terms.at[lag] = (float*)z + lag * type;
    }
    z += (size_t)LAGS * type;
    const float slope = sqrtf(12) / (float)(frames * type);
    const float middle = (float)(frames * type) / 2;
    for (int i = 0; i < (int)(frames * type); i++) {
        made[0][i] = z[i] * slope * ((float)i - middle);
        made[2][i] = i % 2 ? -z[i] : z[i];
    }
    self->products->times_power(type, z, z, made[1], frames);
    if (type == BSS_COMPLEX) {
        self->products->rotate(made[2], (const float[2]){0, 0}, 1, mirror, made[2], frames);
    }
    memcpy(terms.at + RAMP, made, (TERMS - RAMP) * sizeof *made);
    return terms;
}

/* Subtracts the ridge regression of `target` on the terms, if that explains anything. */
static bool regress_out(const bss_subspace_estimator* self, bss_signals terms, float* target,
                        double ridge)
{
    const bss_signals one = {terms.type, 1, terms.frames, {target}};
    bss_matrix weights;
    bss_matrix gram;
    bss_signals_correlate(self->samples, &terms, &one, &weights);
    if (bss_matrix_column_power(&weights, 0) * (double)terms.frames <
        TERMS * bss_chance_power(TERMS)) {
        return false;
    }
    bss_signals_correlate(self->samples, &terms, &terms, &gram);
    for (size_t i = 0; i < terms.count; i++) {
        BSS_AT(&gram, i, i) += ridge;
    }
    if (!bss_cholesky_factorise(terms.count, gram.at)) {
        return false;
    }
    bss_cholesky_solve(terms.count, gram.at, weights.at);
    for (size_t i = 0; i < terms.count; i++) {
        weights.at[i] = -conj(weights.at[i]);
    }
    weights.at[terms.count] = 1;
    terms.at[terms.count] = target;
    float* rest = self->shadows.at[BSS_SHADOW_SIGNALS - 1];
    self->samples->mix(terms.type, weights.at, NULL, 1, terms.count + 1, bss_read(&terms), &rest,
                       terms.frames);
    memcpy(target, rest, terms.frames * terms.type * sizeof *target);
    return true;
}

/* Whether an axis may hold this conjugate of a stronger one as a receiver's image. BPSK signals at
 * 0 Hz are their own images, so the conjugate of their mixture is just another mixture. */
static bool is_image(const bss_subspace_estimator* self, const bss_subspace* subspace, float* image,
                     size_t of, size_t axis)
{
    bss_signals axes =
        bss_signals_part(&self->components, LAGS, self->components.frames - 2 * (size_t)LAGS);
    bss_matrix along;
    axes.count = axis + 1;
    bss_signals_correlate(self->samples, &axes,
                          &(bss_signals){BSS_COMPLEX, 1, axes.frames, {image}}, &along);
    double in_signals = 0;
    for (size_t j = 0; j < axis; j++) {
        in_signals += subspace->powers[j] > strongest_image * subspace->powers[of]
                          ? bss_power(along.at[j])
                          : 0;
    }
    return in_signals < 0.5 && bss_power(along.at[axis]) * subspace->powers[axis] <
                                   strongest_image * subspace->powers[of];
}

double bss_remove_shadows(bss_subspace_estimator* estimator, const bss_subspace* subspace,
                          size_t axis, double mirror)
{
    enum { FRAMES_A_TERM = 32 };
    const bss_signals* components = &estimator->components;
    const bss_sample_type type = components->type;
    if (components->frames < (size_t)FRAMES_A_TERM * TERMS) {
        return 1;
    }
    const size_t frames = components->frames - 2 * (size_t)LAGS;
    float* whole = components->at[axis];
    float* inner = whole + (size_t)LAGS * type;
    bool changed = false;
    for (int round = 0; round < ROUNDS && (round == 0 || changed); round++) {
        for (size_t j = 0; j < axis; j++) {
            const double ridge = ridge_factor * subspace->powers[axis] / subspace->powers[j];
            if (ridge < 1) {
                bss_signals terms = cast_shadows(estimator, components->at[j], frames, mirror);
                const bool has_image =
                    terms.count == TERMS && is_image(estimator, subspace, terms.at[IMAGE], j, axis);
                /* A mixture of sources also correlates with the cube of another. */
                const bool is_faint =
                    type == BSS_COMPLEX && ridge < ridge_factor * BSS_HARMFUL_LEAK;
                terms.count = has_image ? TERMS : is_faint ? IMAGE : CUBE;
                changed |= regress_out(estimator, terms, inner, ridge);
            }
        }
    }
    if (!changed) {
        return 1;
    }
    memset(whole, 0, (size_t)LAGS * type * sizeof *whole);
    memset(inner + frames * type, 0, (size_t)LAGS * type * sizeof *whole);
    const double left = bss_mean_power(estimator->samples, type, whole, components->frames);
    const float gain = 1 / sqrtf((float)left);
    for (size_t i = 0; i < components->frames * type; i++) {
        whole[i] *= gain;
    }
    return left;
}
