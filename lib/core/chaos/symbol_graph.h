/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A map as a finite-state machine that runs backwards in time.
 *
 * A sample's symbol is the monotone branch of the map on which it lies. Run backwards, a chaotic
 * map contracts, so the symbols fix the orbit. A node is a short word of symbols. An edge adds an
 * earlier symbol, and carries the inverse branch that gives the earlier sample. */
#pragma once

#include "chaos/attractor.h"

#include <math.h>

enum { BSS_GRAPH_MAX_NODES = 64, BSS_GRAPH_MAX_EDGES = 128, BSS_GRAPH_ORBIT = 8192 };

/* earlier = turn + side sqrt(curve(later - middle)), with later - middle held within +-reach.
 * That is exact for the quadratic and tent families, and a close local fit for the others. */
typedef struct {
    float middle, reach;
    float curve[3];
    float turn, side;
    float information; /* nats: -log of this edge's probability, given its node */
    uint16_t from, to;
} bss_symbol_edge;

typedef struct {
    size_t nodes, edges;
    bss_symbol_edge edge[BSS_GRAPH_MAX_EDGES]; /* in order of `from` */
    uint16_t first_edge[BSS_GRAPH_MAX_NODES + 1];
    float node_value[BSS_GRAPH_MAX_NODES];
    float node_information[BSS_GRAPH_MAX_NODES];
    float node_variance; /* of a sample, given only its node */
} bss_symbol_graph;

/* Learns the graph of the longest words that give at most `nodes` nodes, or else of the shortest
 * useful ones, from an orbit shaken by `dither` standard deviations. Shaking admits the words of
 * neighbouring maps too. `orbit` is room for BSS_GRAPH_ORBIT values. */
void bss_symbol_graph_learn(bss_symbol_graph* graph, const bss_map* map,
                            const bss_attractor* attractor, size_t nodes, double dither,
                            double* orbit);

static inline float bss_symbol_edge_follow(const bss_symbol_edge* edge, float later)
{
    float offset = later - edge->middle;
    offset = offset > edge->reach ? edge->reach : offset;
    offset = offset < -edge->reach ? -edge->reach : offset;
    const float square = edge->curve[0] + offset * (edge->curve[1] + offset * edge->curve[2]);
    return edge->turn + edge->side * sqrtf(square > 0.0F ? square : 0.0F);
}
