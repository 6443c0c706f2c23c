/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Gains and noise for maps that have no symbols to decode, such as the growth model: the model of
 * greatest likelihood, as a particle filter measures it. */
#pragma once

#include "chaos/particles.h"
#include "chaos/quality.h"

enum { BSS_LIKELIHOOD_STEPS = 512, BSS_LIKELIHOOD_PARTICLES = 96 };

/* Fits the model to up to BSS_LIKELIHOOD_STEPS steps of the path, the first being sample `step`
 * of the stream. The path's orbits are used as scratch. */
void bss_likelihood_fit(bss_particles* particles, bss_chaos_model* model,
                        const bss_chaos_path* path, int64_t step);

bss_chaos_quality bss_likelihood_assess(bss_particles* particles, const bss_chaos_model* model,
                                        const bss_chaos_path* path, int64_t step);
