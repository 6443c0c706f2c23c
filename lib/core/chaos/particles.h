/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One particle engine for the bootstrap filter, the EPF, the UPF and a fixed-lag smoother.
 *
 * In the EPF and UPF (van der Merwe, Doucet, de Freitas and Wan, 2000) each particle carries a
 * covariance, takes a Kalman step, and is drawn again from that step's result. */
#pragma once

#include "chaos/model.h"
#include "kernels/dispatch.h"

enum {
    BSS_PARTICLE_MAX_LAG = 6,
    BSS_PARTICLE_BLOCK = 16, /* rows are padded to a multiple of it, whatever the vector width */
    BSS_PARTICLE_NORMALS = 4096
};

typedef enum { BSS_PROPOSAL_PRIOR, BSS_PROPOSAL_EXTENDED, BSS_PROPOSAL_UNSCENTED } bss_proposal;

typedef struct {
    bss_proposal proposal;
    size_t count;
    size_t lag; /* later steps that inform each estimate, up to BSS_PARTICLE_MAX_LAG */
    double cap; /* on a particle's variance, as a share of the source's. May be infinite; at 0 the
                   Kalman step is the optimal proposal. */
    uint64_t seed;
} bss_particle_config;

typedef struct bss_particles bss_particles;

typedef struct {
    /* Filters the mixture into `orbits`. Returns its log-likelihood, less log(2 pi) / 2 a step. */
    double (*run)(bss_particles* particles, const float* mixture, size_t steps,
                  float* const* orbits);
} bss_particle_kernels;

BSS_DECLARE_KERNELS(bss_particle_kernels);

struct bss_particles {
    bss_particle_config config;
    const bss_particle_kernels* kernels;
    size_t sources, stride;
    size_t depth; /* past values kept of each source */
    size_t rows;  /* the sources now, then at each depth, then the covariance's lower triangle */
    float *resampled, *moved; /* rows x stride: after resampling, and before */
    float *log_weight, *weight;
    int32_t* ancestor;
    float* normals; /* each draw is a stretch of this pool, from a random place */
    bss_random random;

    const bss_chaos_model* model;
    int64_t step; /* of the next sample */
};

void bss_particles_create(bss_particles* particles, const bss_particle_config* config,
                          size_t sources, bss_arena* arena);

/* Spreads the particles over the attractors, ahead of sample `step` of the stream. The model may
 * change between runs, but must outlive them. The same call always gives the same particles. */
void bss_particles_restart(bss_particles* particles, const bss_chaos_model* model, int64_t step);

/* The process noise that the filter assumes: the map's own, or some if it has none. */
double bss_particles_process_noise(const bss_particles* particles, size_t source);
