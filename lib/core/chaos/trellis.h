/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reverse-time Viterbi decoding of a sum of chaotic orbits.
 *
 * A state is one node of each source's symbol graph. Each survivor carries its own sample values,
 * so the trellis stays small while the orbits stay exact (per-survivor processing). */
#pragma once

#include "chaos/lanes.h"
#include "chaos/symbol_graph.h"
#include "kernels/dispatch.h"

enum {
    BSS_TRELLIS_MAX_STATES = 2048,
    BSS_TRELLIS_MAX_MOVES = 16 * BSS_TRELLIS_MAX_STATES,
    BSS_TRELLIS_MAX_BRANCHES = 64 * BSS_TRELLIS_MAX_STATES,
    BSS_TRELLIS_MAX_FAN_IN = 256 /* a decision is one byte */
};

/* A move is one source's edge out of one state. A branch is one move of every source. */
typedef struct {
    uint16_t move[BSS_CHAOS_MAX_SOURCES];
} bss_trellis_branch;

typedef struct {
    uint16_t state;
    uint8_t source, edge;
} bss_trellis_move;

typedef struct {
    size_t sources, states, moves;
    const bss_symbol_graph* graph[BSS_CHAOS_MAX_SOURCES];
    uint8_t node[BSS_TRELLIS_MAX_STATES][BSS_CHAOS_MAX_SOURCES];
    bss_trellis_move move[BSS_TRELLIS_MAX_MOVES];
    uint32_t first_branch[BSS_TRELLIS_MAX_STATES + 1]; /* of those that end in each state */
    bss_trellis_branch branch[BSS_TRELLIS_MAX_BRANCHES];

    /* The survivors, and what they decided. */
    _Alignas(64) bss_lane_row survivor[BSS_TRELLIS_MAX_STATES * (BSS_CHAOS_MAX_SOURCES + 1)];
    bss_lane_row candidate[BSS_TRELLIS_MAX_MOVES * 2];
    uint8_t decision[BSS_LANE_MAX_STEPS * BSS_TRELLIS_MAX_STATES][BSS_CHAOS_LANES];
    uint16_t best_state[BSS_CHAOS_LANES];
} bss_trellis;

/* Joins the graphs, which must outlive their use here. False if the trellis would be too large. */
bool bss_trellis_join(bss_trellis* trellis, const bss_symbol_graph* const* graphs, size_t sources);

typedef struct {
    /* The add-compare-select recursion, from the last step to the first. */
    void (*sweep)(bss_trellis* trellis, const bss_chaos_lanes* lanes);
} bss_trellis_kernels;

BSS_DECLARE_KERNELS(bss_trellis_kernels);

/* After a sweep, fills each lane's orbits and information with its most probable path. */
void bss_trellis_read_paths(bss_trellis* trellis, bss_chaos_lanes* lanes);
