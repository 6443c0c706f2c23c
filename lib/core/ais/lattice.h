/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The record of a beam search: who descends from whom, and who lost to whom. */
#pragma once

#include "ais/track.h"
#include "base/arena.h"

enum {
    BSS_AIS_MAX_USERS = 8,
    BSS_AIS_MAX_BEAM = 64, /* survivors before they branch */
    BSS_AIS_MAX_COMPETITORS = 16,
};

/* A path that lost to the best one where the two met. */
typedef struct {
    float metric_difference; /* log likelihood, in nats */
    int8_t symbols[BSS_AIS_MAX_SYMBOLS];
} bss_ais_competing_path;

/* A survivor that was kept, and the best of those that merged into it. Both are numbered among
 * the children of the fork before. */
typedef struct {
    uint16_t parent, competitor;
    float metric_difference; /* the competitor's; large if there is none */
} bss_ais_node;

/* Node i of a fork has the children i, with the symbol -1, and count + i, with +1. */
typedef struct {
    bss_ais_node* nodes;
    int count, user, symbol;
    int best; /* the child on the best path */
} bss_ais_fork;

typedef struct {
    bss_ais_fork* forks;
    bss_ais_node* nodes;
    int length;
} bss_ais_lattice;

void bss_ais_lattice_init(bss_ais_lattice* lattice, bss_arena* arena);

/* Appends a fork with no nodes yet. There is room for every symbol of a search. */
bss_ais_fork* bss_ais_lattice_fork(bss_ais_lattice* lattice, int user, int symbol);

/* Follows a child of the last fork back, and writes its symbols into the tracks. */
void bss_ais_lattice_trace(bss_ais_lattice* lattice, int child, bss_ais_track* const* tracks);

/* After a trace: the best competitors that differ from it in the user's frame. */
int bss_ais_lattice_competitors(const bss_ais_lattice* lattice, int user,
                                const bss_ais_track* track,
                                bss_ais_competing_path competitors[BSS_AIS_MAX_COMPETITORS]);
