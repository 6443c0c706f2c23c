/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What is believed about a mixture, and the orbits decoded under that belief. */
#pragma once

#include "base/arena.h"
#include "chaos/attractor.h"

/* Of the signal's power. */
#define BSS_CHAOS_LEAST_NOISE 1e-9

/* mixture = level + sum of gain (x - the attractor's mean) + noise, in the input's units. */
typedef struct {
    size_t sources;
    bss_map stated[BSS_CHAOS_MAX_SOURCES]; /* as the user or the built-in set gives them */
    bss_map maps[BSS_CHAOS_MAX_SOURCES];   /* refined */
    bss_attractor attractors[BSS_CHAOS_MAX_SOURCES];
    double gain[BSS_CHAOS_MAX_SOURCES];
    double level;
    double noise;         /* variance */
    double forcing_phase; /* radians, of driven maps */
} bss_chaos_model;

/* With no gains yet. */
bss_chaos_model bss_chaos_model_of(const bss_map* maps, const bss_attractor* attractors,
                                   size_t sources);

/* Strongest first among sources of one map, so that outputs keep their places after a new fit. */
void bss_chaos_order_repeated_maps(bss_chaos_model* model);

/* One value a step in each array. */
typedef struct {
    size_t steps;
    float* mixture;
    float* orbit[BSS_CHAOS_MAX_SOURCES];
    float* information[BSS_CHAOS_MAX_SOURCES]; /* nats needed to name each step's symbol */
    float* residual;
} bss_chaos_path;

bss_chaos_path bss_chaos_path_take(bss_arena* arena, size_t capacity);

/* A view of `steps` steps from `first` on. */
bss_chaos_path bss_chaos_path_slice(const bss_chaos_path* path, size_t first, size_t steps);

/* Sets the residual to what the model leaves of the mixture. */
void bss_chaos_path_subtract(bss_chaos_path* path, const bss_chaos_model* model);

/* The variance that one source adds to the mixture. */
double bss_chaos_source_power(const bss_chaos_model* model, size_t source);

/* The variance of the mixture without its noise. */
double bss_chaos_signal_power(const bss_chaos_model* model);

/* The mean square residual above which a stretch is taken as not following the model. */
double bss_chaos_lost_level(const bss_chaos_model* model);

/* The mixture's value when every source is zero. */
double bss_chaos_offset(const bss_chaos_model* model);

/* Unit vector number `index` of `count` that cover the sphere evenly. */
void bss_chaos_direction(size_t dimensions, size_t index, size_t count, double* direction);

typedef struct {
    double mean, variance;
} bss_moments;

bss_moments bss_moments_of(const float* values, size_t count);
double bss_mean_square(const float* values, size_t count);
