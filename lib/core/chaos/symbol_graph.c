/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/symbol_graph.h"

#include <string.h>

enum {
    MAX_WORD = 14,
    MARGIN = MAX_WORD + 1,
    SYMBOLS = BSS_MAP_MAX_DEGREE,
    NODES_FOR_TWO_PAST = 12
};

/* Word n is the symbols of samples n to n + length - 1, numbered in order of appearance. */
typedef struct {
    uint8_t at[BSS_GRAPH_ORBIT];
    size_t length, distinct;
} words;

/* Sums for a least-squares parabola through (later, (earlier - turn)^2). */
typedef struct {
    double count, earlier, low, high;
    double powers[5], products[3];
} edge_sums;

static void dither_orbit(const bss_map* map, const bss_attractor* attractor, double dither,
                         double* orbit)
{
    const bss_map_formula formula = bss_map_formula_of(map);
    const double width = 2.0 * dither * sqrt(attractor->variance);
    bss_random random = bss_random_seeded(1, 0);
    orbit[0] = attractor->before;
    orbit[1] = attractor->x;
    for (size_t n = 2; n < BSS_GRAPH_ORBIT; n++) {
        double x = bss_map_next(&formula, orbit[n - 1], orbit[n - 2]) +
                   width * (bss_random_uniform(&random) - 0.5);
        x = x > attractor->high ? 2.0 * attractor->high - x : x;
        x = x < attractor->low ? 2.0 * attractor->low - x : x;
        orbit[n] = x > attractor->high ? attractor->x : x;
    }
}

static uint8_t symbol_of(const bss_attractor* attractor, double x)
{
    uint8_t symbol = 0;
    for (size_t turn = 0; turn < attractor->turns; turn++) {
        symbol += x > attractor->turn[turn];
    }
    return symbol;
}

/* False if there are more than `limit` longer words. */
static bool lengthen(const words* shorter, const uint8_t* symbols, size_t limit, words* longer)
{
    uint8_t number[BSS_GRAPH_MAX_EDGES][SYMBOLS] = {{0}}; /* 0 is "not seen yet" */
    longer->length = shorter->length + 1;
    longer->distinct = 0;
    for (size_t n = 0; n + MARGIN < BSS_GRAPH_ORBIT; n++) {
        uint8_t* slot = &number[shorter->at[n]][symbols[n + shorter->length]];
        if (*slot == 0) {
            if (longer->distinct == limit) {
                return false;
            }
            *slot = (uint8_t)++longer->distinct;
        }
        longer->at[n] = *slot - 1;
    }
    return true;
}

/* Edges are the words one symbol longer than the nodes. */
static void choose_words(const uint8_t* symbols, size_t shortest, size_t budget, words* nodes,
                         words* edges)
{
    words longer;
    memset(nodes, 0, sizeof *nodes);
    lengthen(nodes, symbols, BSS_GRAPH_MAX_EDGES, edges);
    while (edges->length < MAX_WORD && edges->distinct <= BSS_GRAPH_MAX_NODES &&
           (nodes->length < shortest || edges->distinct <= budget) &&
           lengthen(edges, symbols, BSS_GRAPH_MAX_EDGES, &longer)) {
        *nodes = *edges;
        *edges = longer;
    }
}

static double nearest_turn(const bss_attractor* attractor, double x)
{
    double nearest = attractor->turn[0];
    for (size_t turn = 1; turn < attractor->turns; turn++) {
        if (fabs(attractor->turn[turn] - x) < fabs(nearest - x)) {
            nearest = attractor->turn[turn];
        }
    }
    return nearest;
}

/* Orthogonalises 1, t, t^2 in turn; the ridge settles edges seen only once or twice. */
static void fit_parabola(const edge_sums* sums, float* curve, double reach)
{
    const double ridge = 1e-6;
    const double* s = sums->powers;
    const double* b = sums->products;
    const double mean1 = s[1] / s[0];
    const double mean2 = s[2] / s[0];
    const double s11 = s[2] - mean1 * s[1] + ridge;
    const double s12 = s[3] - mean1 * s[2];
    const double s22 = s[4] - mean2 * s[2] + 2.0 * ridge;
    const double b1 = b[1] - mean1 * b[0];
    const double b2 = b[2] - mean2 * b[0];
    const double c2 = (b2 - s12 / s11 * b1) / (s22 - s12 * s12 / s11);
    const double c1 = (b1 - s12 * c2) / s11;
    curve[0] = (float)(b[0] / s[0] - c1 * mean1 - c2 * mean2);
    curve[1] = (float)(c1 / reach);
    curve[2] = (float)(c2 / (reach * reach));
}

enum { FIRST_WORD = 1, END_WORD = BSS_GRAPH_ORBIT - MARGIN - 1 };

/* `sample[n]` is the sample that word n stands for. */
static void fit_edges(const bss_map* map, const bss_attractor* attractor, const words* words_of,
                      const double* sample, double slack, edge_sums* sums, bss_symbol_edge* edges)
{
    const bss_map_formula formula = bss_map_formula_of(map);
    for (size_t n = FIRST_WORD; n < END_WORD; n++) {
        edge_sums* sum = &sums[words_of->at[n]];
        const double later = bss_map_next(&formula, sample[n], sample[n - 1]);
        sum->low = sum->count == 0.0 || later < sum->low ? later : sum->low;
        sum->high = sum->count == 0.0 || later > sum->high ? later : sum->high;
        sum->earlier += sample[n];
        sum->count += 1.0;
    }
    for (size_t e = 0; e < words_of->distinct; e++) {
        const double mean = sums[e].earlier / fmax(sums[e].count, 1.0);
        edges[e].middle = (float)(0.5 * (sums[e].high + sums[e].low));
        edges[e].reach = (float)(0.5 * (sums[e].high - sums[e].low) + slack);
        edges[e].turn = (float)nearest_turn(attractor, mean);
        edges[e].side = mean > edges[e].turn ? 1.0F : -1.0F;
    }
    for (size_t n = FIRST_WORD; n < END_WORD; n++) {
        const bss_symbol_edge* edge = &edges[words_of->at[n]];
        edge_sums* sum = &sums[words_of->at[n]];
        const double t =
            (bss_map_next(&formula, sample[n], sample[n - 1]) - edge->middle) / edge->reach;
        const double square = (sample[n] - edge->turn) * (sample[n] - edge->turn);
        const double powers[5] = {1.0, t, t * t, t * t * t, t * t * t * t};
        for (size_t k = 0; k < 5; k++) {
            sum->powers[k] += powers[k];
        }
        for (size_t k = 0; k < 3; k++) {
            sum->products[k] += powers[k] * square;
        }
    }
    for (size_t e = 0; e < words_of->distinct; e++) {
        if (sums[e].count > 0.0) {
            fit_parabola(&sums[e], edges[e].curve, edges[e].reach);
        }
    }
}

static void describe_nodes(bss_symbol_graph* graph, const words* nodes, const double* sample,
                           double* visits)
{
    double sum[BSS_GRAPH_MAX_NODES] = {0};
    double squares = 0.0;
    for (size_t n = FIRST_WORD + 1; n <= END_WORD; n++) {
        visits[nodes->at[n]] += 1.0;
        sum[nodes->at[n]] += sample[n];
        squares += sample[n] * sample[n];
    }
    graph->nodes = nodes->distinct;
    for (size_t node = 0; node < graph->nodes; node++) {
        const double count = fmax(visits[node], 1.0);
        graph->node_value[node] = (float)(sum[node] / count);
        graph->node_information[node] = (float)log((END_WORD - FIRST_WORD) / count);
        squares -= sum[node] * sum[node] / count;
    }
    graph->node_variance = (float)(squares / (END_WORD - FIRST_WORD));
}

/* With memory, as in Henon's map, a sample depends on the symbols before it too. */
static size_t past_symbols(const bss_map* map, size_t nodes)
{
    if (bss_map_formula_of(map).memory == 0.0) {
        return 0;
    }
    return nodes >= NODES_FOR_TWO_PAST ? 2 : 1;
}

void bss_symbol_graph_learn(bss_symbol_graph* graph, const bss_map* map,
                            const bss_attractor* attractor, size_t nodes, double dither,
                            double* orbit)
{
    dither_orbit(map, attractor, dither, orbit);
    uint8_t symbols[BSS_GRAPH_ORBIT];
    for (size_t n = 0; n < BSS_GRAPH_ORBIT; n++) {
        symbols[n] = symbol_of(attractor, orbit[n]);
    }
    const size_t past = past_symbols(map, nodes);
    words node_words;
    words edge_words;
    choose_words(symbols, past + 1, nodes, &node_words, &edge_words);

    double visits[BSS_GRAPH_MAX_NODES] = {0};
    edge_sums sums[BSS_GRAPH_MAX_EDGES] = {{0}};
    bss_symbol_edge edges[BSS_GRAPH_MAX_EDGES] = {{0}};
    describe_nodes(graph, &node_words, orbit + past, visits);
    fit_edges(map, attractor, &edge_words, orbit + past, dither * sqrt(attractor->variance), sums,
              edges);
    for (size_t n = FIRST_WORD; n < END_WORD; n++) {
        edges[edge_words.at[n]].from = node_words.at[n + 1];
        edges[edge_words.at[n]].to = node_words.at[n];
    }

    graph->edges = 0;
    for (size_t node = 0; node < graph->nodes; node++) {
        graph->first_edge[node] = (uint16_t)graph->edges;
        for (size_t e = 0; e < edge_words.distinct; e++) {
            if (edges[e].from == node && sums[e].count > 0.0) {
                edges[e].information = (float)log(visits[node] / sums[e].count);
                graph->edge[graph->edges++] = edges[e];
            }
        }
    }
    graph->first_edge[graph->nodes] = (uint16_t)graph->edges;
}
