/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decodes a mixture of any length under a model, and improves the model from the result. */
#pragma once

#include "chaos/decoder.h"

typedef enum {
    BSS_PASS_FIT,   /* improves the gains, the level and the noise */
    BSS_PASS_ROUGH, /* the same, while the maps' parameters may still be off */
    BSS_PASS_TRACK, /* like a fit, but stretches that the model has lost are left out */
    /* Improves the maps' parameters too. The most probable symbols fit some of the noise, and make
     * every map look steeper than it is. So this pass draws its symbols from about the posterior,
     * by decoding a disturbed copy (stochastic EM), and leaves a path too rough to put out. */
    BSS_PASS_REFINE
} bss_smoother_goal;

/* Fills the path's orbits, information and residual from its mixture. Then takes one Gauss-Newton
 * step, and returns the improved model. */
bss_chaos_model bss_smoother_pass(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                                  bss_chaos_path* path, bss_smoother_goal goal);

/* Repeats passes until the model stops improving. The path is left decoded under the result. */
void bss_smoother_fit(bss_chaos_decoder* decoder, bss_chaos_model* model, bss_chaos_path* path);

/* For a path that fits in one lane: orbits nearer to the posterior mean, as the average of the
 * decodings of sixteen slightly disturbed copies (randomised maximum likelihood). */
void bss_smoother_average(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                          bss_chaos_path* path);

/* What refining the maps has cost, in nats, against taking them as stated. */
double bss_smoother_refinement_cost(const bss_chaos_model* model);
