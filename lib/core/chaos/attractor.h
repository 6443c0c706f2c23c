/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Orbits of a map, and what they show of the set on which it lives. */
#pragma once

#include "base/random.h"
#include "chaos/map.h"

typedef struct {
    bss_map_formula formula;
    double noise_deviation;
    double low, high; /* noise is reflected there, beyond which the map would diverge */
    double x, before;
    int64_t step;
    bss_random random;
} bss_orbit;

typedef struct {
    double mean, variance, low, high;
    double lyapunov;  /* the exponent, in nats a step: about the symbols' entropy */
    double x, before; /* one point on it */
    size_t turns;     /* turning points between low and high, in rising order */
    double turn[BSS_MAP_MAX_DEGREE - 1];
    bool needs_noise; /* or forcing: left alone, the map would settle */
    bool escapes; /* the map is just past the edge of chaos; this is its neighbour's attractor */
} bss_attractor;

/* Moves one step on and returns the new value. */
double bss_orbit_advance(bss_orbit* orbit);

/* False if the map runs off to infinity or settles on one value. */
bool bss_attractor_find(const bss_map* map, bss_attractor* attractor);

/* The same for a user's map, with the failure put into words. */
bss_status bss_attractor_measure(const bss_map* map, bss_attractor* attractor, bss_error* error);

/* An orbit at step 0, at a point of the attractor that the seed picks. */
bss_orbit bss_orbit_start(const bss_map* map, const bss_attractor* attractor, uint64_t seed);
