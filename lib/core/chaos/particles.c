/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/particles.h"

#include <string.h>

/* With no process noise, copies of a particle would never part. Of the source's variance. */
static const double ROUGHENING = 0.04;
static const double FIRST_VARIANCE = 0.01; /* of a particle, as a share of the source's */

void bss_particles_create(bss_particles* particles, const bss_particle_config* config,
                          size_t sources, bss_arena* arena)
{
    const size_t stride = bss_round_up(config->count, BSS_PARTICLE_BLOCK);
    const size_t most_rows = sources * (2 + config->lag) + sources * (sources + 1) / 2;
    *particles =
        (bss_particles){.config = *config,
                        .kernels = bss_particle_kernels_select(),
                        .sources = sources,
                        .stride = stride,
                        .resampled = BSS_TAKE(arena, float, most_rows* stride),
                        .moved = BSS_TAKE(arena, float, most_rows* stride),
                        .log_weight = BSS_TAKE(arena, float, stride),
                        .weight = BSS_TAKE(arena, float, stride),
                        .ancestor = BSS_TAKE(arena, int32_t, stride + BSS_PARTICLE_BLOCK),
                        .normals = BSS_TAKE(arena, float, BSS_PARTICLE_NORMALS + 2 * stride)};
    if (arena->failed) {
        return;
    }
    /* Scaled to a mean of 0 and a variance of 1, so that reusing the pool adds no bias. */
    const size_t pool = BSS_PARTICLE_NORMALS + 2 * stride;
    bss_random random = bss_random_seeded(config->seed, 0);
    for (size_t n = 0; n < pool; n++) {
        particles->normals[n] = (float)bss_random_normal(&random);
    }
    const bss_moments spread = bss_moments_of(particles->normals, pool);
    const float scale = (float)(1.0 / sqrt(spread.variance));
    for (size_t n = 0; n < pool; n++) {
        particles->normals[n] = (particles->normals[n] - (float)spread.mean) * scale;
    }
}

double bss_particles_process_noise(const bss_particles* particles, size_t source)
{
    const double own = particles->model->maps[source].process_noise;
    return own > 0.0 ? own : ROUGHENING * particles->model->attractors[source].variance;
}

void bss_particles_restart(bss_particles* particles, const bss_chaos_model* model, int64_t step)
{
    const bss_particle_config* config = &particles->config;
    const size_t sources = particles->sources;
    const bool has_covariance = config->proposal != BSS_PROPOSAL_PRIOR && config->cap > 0.0;
    particles->model = model;
    particles->step = step;
    particles->random = bss_random_seeded(config->seed, 1 + (uint64_t)step);
    particles->depth = config->lag;
    for (size_t i = 0; i < sources; i++) {
        if (bss_map_formula_of(&model->maps[i]).memory != 0.0) {
            particles->depth = bss_max(particles->depth, 1);
        }
    }
    const size_t value_rows = sources * (1 + particles->depth);
    particles->rows = value_rows + (has_covariance ? sources * (sources + 1) / 2 : 0);
    memset(particles->resampled, 0, particles->rows * particles->stride * sizeof(float));
    for (size_t i = 0; i < sources; i++) {
        const bss_attractor* attractor = &model->attractors[i];
        bss_orbit orbit =
            bss_orbit_start(&model->stated[i], attractor, bss_random_bits(&particles->random));
        for (size_t p = 0; p < particles->stride; p++) {
            orbit.x = bss_clamp(bss_orbit_advance(&orbit), attractor->low, attractor->high);
            particles->resampled[i * particles->stride + p] = (float)orbit.x;
            if (particles->depth > 0) {
                particles->resampled[(sources + i) * particles->stride + p] = (float)orbit.before;
            }
            if (has_covariance) {
                particles->resampled[(value_rows + i * (i + 3) / 2) * particles->stride + p] =
                    (float)(FIRST_VARIANCE * attractor->variance);
            }
        }
    }
}
