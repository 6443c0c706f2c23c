/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The Kalman step and the draw for one vector of particles, for the kernels. */
#pragma once

#include "chaos/formula_lanes.h"
#include "chaos/particles.h"

#define UNROLLED _Pragma("GCC unroll 4")

enum { MOST = BSS_CHAOS_MAX_SOURCES };

static const float LEAST_PIVOT = 1e-7F; /* of the process noise */

/* The model, with the mixture scaled to unit variance, and what changes at each step. */
typedef struct {
    lane_formula formula[MOST];
    float gain[MOST], process[MOST], cap[MOST], low[MOST], high[MOST];
    float noise;
    float target; /* this step's observation, less the offset */
    float forcing[MOST];
    const float* normals[MOST];
} filter_terms;

/* One vector of particles. Only the lower triangle of a matrix is used. */
typedef struct {
    vf x[MOST], before[MOST];
    vf predicted[MOST]; /* from x, without noise */
    vf mean[MOST];
    vf covariance[MOST][MOST];
} particle_state;

VF_INLINE vf advance(const filter_terms* terms, size_t i, vf x, vf before)
{
    x = vf_min(vf_max(x, vf_all(terms->low[i])), vf_all(terms->high[i]));
    return lane_next(&terms->formula[i], x, before) + terms->forcing[i];
}

VF_INLINE void cholesky(const filter_terms* terms, size_t sources, vf matrix[MOST][MOST],
                        vf root[MOST][MOST])
{
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        UNROLLED for (size_t j = 0; j <= i; j++)
        {
            vf sum = matrix[i][j];
            UNROLLED for (size_t k = 0; k < j; k++)
            {
                sum -= root[i][k] * root[j][k];
            }
            root[i][j] = j < i ? sum / root[j][j]
                               : vf_sqrt(vf_max(sum, vf_all(LEAST_PIVOT * terms->process[i])));
        }
    }
}

VF_INLINE void cap_covariance(const filter_terms* terms, size_t sources, particle_state* s)
{
    vf shrink[MOST];
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        shrink[i] = vf_sqrt(vf_min(terms->cap[i] / s->covariance[i][i], vf_all(1.0F)));
        UNROLLED for (size_t j = 0; j <= i; j++)
        {
            s->covariance[i][j] *= shrink[i] * shrink[j];
        }
    }
}

VF_INLINE void predict_extended(const filter_terms* terms, size_t sources, particle_state* s)
{
    vf slope[MOST];
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        slope[i] = lane_slope(&terms->formula[i], s->x[i]);
        s->mean[i] = s->predicted[i];
        UNROLLED for (size_t j = 0; j <= i; j++)
        {
            s->covariance[i][j] *= slope[i] * slope[j];
        }
    }
}

/* Sigma points at +-sqrt(3) along each column of the root, which matches a Gaussian's kurtosis.
 * Source i does not move along the columns after i, since the root is triangular. */
VF_INLINE void predict_unscented(const filter_terms* terms, size_t sources, particle_state* s)
{
    const float spread =
        sources > 3 ? 2.0F : 1.7320508F; /* four sources need 2 for positive weights */
    const float weight = 0.5F / (spread * spread);
    vf root[MOST][MOST];
    vf up[MOST][MOST];
    vf down[MOST][MOST];
    vf shift[MOST];
    cholesky(terms, sources, s->covariance, root);
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        shift[i] = vf_all(0.0F);
        UNROLLED for (size_t k = 0; k <= i; k++)
        {
            up[i][k] =
                advance(terms, i, s->x[i] + spread * root[i][k], s->before[i]) - s->predicted[i];
            down[i][k] =
                advance(terms, i, s->x[i] - spread * root[i][k], s->before[i]) - s->predicted[i];
            shift[i] += weight * (up[i][k] + down[i][k]);
        }
        s->mean[i] = s->predicted[i] + shift[i];
        UNROLLED for (size_t j = 0; j <= i; j++)
        {
            s->covariance[i][j] = -shift[i] * shift[j];
            UNROLLED for (size_t k = 0; k <= j; k++)
            {
                s->covariance[i][j] += weight * (up[i][k] * up[j][k] + down[i][k] * down[j][k]);
            }
        }
    }
}

/* The observation is linear, so the extended and the unscented update are both Kalman's. */
VF_INLINE void update(const filter_terms* terms, size_t sources, particle_state* s)
{
    vf cross[MOST];
    vf error = vf_all(terms->target);
    vf variance = vf_all(terms->noise);
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        s->covariance[i][i] += terms->process[i];
    }
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        cross[i] = vf_all(0.0F);
        UNROLLED for (size_t j = 0; j < sources; j++)
        {
            cross[i] += terms->gain[j] * (j <= i ? s->covariance[i][j] : s->covariance[j][i]);
        }
        error -= terms->gain[i] * s->mean[i];
        variance += terms->gain[i] * cross[i];
    }
    const vf precision = 1.0F / variance;
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        s->mean[i] += cross[i] * precision * error;
        UNROLLED for (size_t j = 0; j <= i; j++)
        {
            s->covariance[i][j] -= cross[i] * precision * cross[j];
        }
    }
}

/* Draws the new x. The weight, likelihood x prior / proposal, is *factor x exp(the result). */
VF_INLINE vf draw(const filter_terms* terms, size_t sources, bool from_prior, size_t at,
                  particle_state* s, vf* factor)
{
    vf root[MOST][MOST];
    vf normal[MOST];
    vf error = vf_all(terms->target);
    vf squares = vf_all(0.0F);
    *factor = vf_all(1.0F);
    if (!from_prior) {
        cholesky(terms, sources, s->covariance, root);
    }
    UNROLLED for (size_t i = 0; i < sources; i++)
    {
        const float deviation = sqrtf(terms->process[i]);
        normal[i] = vf_load(terms->normals[i] + at);
        s->x[i] = s->predicted[i] + deviation * normal[i];
        if (!from_prior) {
            s->x[i] = s->mean[i];
            UNROLLED for (size_t k = 0; k <= i; k++)
            {
                s->x[i] += root[i][k] * normal[k];
            }
            const vf jump = (s->x[i] - s->predicted[i]) * (1.0F / deviation);
            squares += jump * jump - normal[i] * normal[i];
            *factor *= root[i][i] * (1.0F / deviation);
        }
        error -= terms->gain[i] * s->x[i];
    }
    return -0.5F * (squares + error * error * (1.0F / terms->noise));
}
