/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds rough gains, and the maps if they are not given, from a few hundred steps.
 *
 * The mixture's variance fixes the length of the vector of gains, which leaves its direction.
 * Guesses from all round the sphere are decoded and refitted; the best quarter go on each round. */
#pragma once

#include "chaos/decoder.h"

enum {
    BSS_SEARCH_STEPS = 256,
    BSS_SEARCH_SHORTLIST = 4,
    BSS_SEARCH_MAX_GUESSES = 4096,
    BSS_SEARCH_MAX_MAPS = 5
};

typedef struct {
    size_t sources;
    size_t map_count; /* `sources`, or 0 to pick among the built-in maps */
    bss_map maps[BSS_CHAOS_MAX_SOURCES];
    bss_attractor attractors[BSS_CHAOS_MAX_SOURCES];
    double period; /* samples a step, or 0 to find it */
} bss_chaos_problem;

typedef struct {
    float gain[BSS_CHAOS_MAX_SOURCES], offset, noise;
    float cost; /* nats a step */
} bss_gain_guess;

typedef struct {
    bss_chaos_model model;
    double coding_gain; /* nats saved a step */
    double phase;       /* the caller's note of how the steps were sampled */
} bss_search_entry;

typedef struct {
    size_t sources;
    bool picks_maps; /* any choice from `maps`, repeats included, rather than all of them */
    size_t map_count;
    bss_map maps[BSS_SEARCH_MAX_MAPS];
    bss_attractor attractors[BSS_SEARCH_MAX_MAPS];

    size_t listed;                                    /* set to 0 to start afresh */
    bss_search_entry shortlist[BSS_SEARCH_SHORTLIST]; /* best first */
    bss_gain_guess guesses[BSS_SEARCH_MAX_GUESSES];
} bss_chaos_search;

void bss_chaos_search_start(bss_chaos_search* search, const bss_chaos_problem* problem);

/* Adds the best model of each choice of maps to the shortlist, if it is good enough. */
void bss_chaos_search_run(bss_chaos_search* search, bss_chaos_decoder* decoder,
                          const bss_chaos_path* path, double phase);
