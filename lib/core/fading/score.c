/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/score.h"

#include "base/numbers.h"
#include "math/cholesky.h"

enum { TERMS = BSS_SCORE_TERMS };

static const double memory = 4000; /* independent samples: the blend is then good to a few % */
static const double least_samples = 150;     /* for a blend that is better than the usual one */
static const double level_memory = 32;       /* blocks */
static const double most_level_variance = 2; /* eight times a Gaussian's */
static const double ridge = 1e-5; /* well over the rounding of sums in single precision */

bss_score bss_score_unknown(void)
{
    return (bss_score){.blend = {0, 1, 0}, .information = 1, .level_variance = 0.1};
}

void bss_score_add(bss_score* score, const bss_term_moments* moments, double samples)
{
    score->weight = fmin(score->weight + samples, memory);
    const double share = fmin(samples / score->weight, 1);
    const double level_error = sqrt(moments->products[0][0]) - 1;
    const double level_variance = fmin(level_error * level_error * samples, most_level_variance);
    score->level_variance += (level_variance - score->level_variance) / level_memory;
    bss_term_moments* mean = &score->moments;
    for (size_t k = 0; k < TERMS; k++) {
        mean->slopes[k] += share * (moments->slopes[k] - mean->slopes[k]);
        for (size_t l = 0; l < TERMS; l++) {
            mean->products[k][l] += share * (moments->products[k][l] - mean->products[k][l]);
        }
    }
}

void bss_score_fit(bss_score* score)
{
    const bss_term_moments* mean = &score->moments;
    double complex products[TERMS * TERMS];
    double complex weights[TERMS];
    for (size_t k = 0; k < TERMS; k++) {
        weights[k] = mean->slopes[k];
        for (size_t l = 0; l < TERMS; l++) {
            products[k * TERMS + l] = mean->products[k][l] * (k == l ? 1 + ridge : 1);
        }
    }
    if (score->weight < least_samples || !bss_cholesky_factorise(TERMS, products)) {
        return;
    }
    bss_cholesky_solve(TERMS, products, weights);
    double information = 0;
    double largest = 0;
    for (size_t k = 0; k < TERMS; k++) {
        information += creal(weights[k]) * mean->slopes[k];
        largest = fmax(largest, k ? fabs(creal(weights[k])) : 0);
    }
    score->information = information * mean->products[0][0];
    for (size_t k = 1; k < TERMS && largest > 0; k++) {
        score->blend[k - 1] = (float)(creal(weights[k]) / largest);
    }
}
