/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/trellis.h"

#include <string.h>

static bool fits(const bss_symbol_graph* const* graphs, size_t sources)
{
    size_t states = 1;
    size_t branches = 1;
    size_t moves = 0;
    size_t fan_in = 1;
    for (size_t i = 0; i < sources; i++) {
        size_t arriving[BSS_GRAPH_MAX_NODES] = {0};
        size_t most = 0;
        for (size_t e = 0; e < graphs[i]->edges; e++) {
            most += ++arriving[graphs[i]->edge[e].to] > most;
        }
        moves = moves * graphs[i]->nodes + states * graphs[i]->edges;
        states *= graphs[i]->nodes;
        branches *= graphs[i]->edges;
        fan_in *= most;
    }
    return states <= BSS_TRELLIS_MAX_STATES && moves <= BSS_TRELLIS_MAX_MOVES &&
           branches <= BSS_TRELLIS_MAX_BRANCHES && fan_in <= BSS_TRELLIS_MAX_FAN_IN;
}

/* Numbers the states in mixed radix, source 0 fastest, and lists each one's moves. */
static void list_moves(bss_trellis* trellis, uint16_t (*first_move)[BSS_CHAOS_MAX_SOURCES])
{
    trellis->moves = 0;
    for (size_t state = 0; state < trellis->states; state++) {
        size_t rest = state;
        for (size_t i = 0; i < trellis->sources; i++) {
            const bss_symbol_graph* graph = trellis->graph[i];
            const size_t node = rest % graph->nodes;
            rest /= graph->nodes;
            trellis->node[state][i] = (uint8_t)node;
            first_move[state][i] = (uint16_t)trellis->moves;
            for (size_t e = graph->first_edge[node]; e < graph->first_edge[node + 1]; e++) {
                trellis->move[trellis->moves++] =
                    (bss_trellis_move){(uint16_t)state, (uint8_t)i, (uint8_t)e};
            }
        }
    }
}

typedef struct {
    size_t from, to;
    const bss_symbol_edge* edge[BSS_CHAOS_MAX_SOURCES];
} joint_edge;

static joint_edge joint_edge_numbered(const bss_trellis* trellis, size_t number)
{
    joint_edge joint = {0};
    size_t stride = 1;
    for (size_t i = 0; i < trellis->sources; i++) {
        const bss_symbol_graph* graph = trellis->graph[i];
        joint.edge[i] = &graph->edge[number % graph->edges];
        number /= graph->edges;
        joint.from += stride * joint.edge[i]->from;
        joint.to += stride * joint.edge[i]->to;
        stride *= graph->nodes;
    }
    return joint;
}

bool bss_trellis_join(bss_trellis* trellis, const bss_symbol_graph* const* graphs, size_t sources)
{
    if (!fits(graphs, sources)) {
        return false;
    }
    size_t branches = 1;
    trellis->sources = sources;
    trellis->states = 1;
    for (size_t i = 0; i < sources; i++) {
        trellis->graph[i] = graphs[i];
        trellis->states *= graphs[i]->nodes;
        branches *= graphs[i]->edges;
    }
    uint16_t first_move[BSS_TRELLIS_MAX_STATES][BSS_CHAOS_MAX_SOURCES];
    list_moves(trellis, first_move);

    /* A counting sort of the branches by the state in which they end. */
    uint32_t* first = trellis->first_branch;
    memset(first, 0, (trellis->states + 1) * sizeof *first);
    for (size_t number = 0; number < branches; number++) {
        first[joint_edge_numbered(trellis, number).to]++;
    }
    for (size_t state = 0; state < trellis->states; state++) {
        first[state + 1] += first[state];
    }
    for (size_t number = 0; number < branches; number++) {
        const joint_edge joint = joint_edge_numbered(trellis, number);
        bss_trellis_branch* branch = &trellis->branch[--first[joint.to]];
        for (size_t i = 0; i < sources; i++) {
            const bss_symbol_edge* leaving =
                graphs[i]->edge + graphs[i]->first_edge[joint.edge[i]->from];
            branch->move[i] = (uint16_t)(first_move[joint.from][i] + (joint.edge[i] - leaving));
        }
    }
    return true;
}

/* Follows the decisions from the first step to the last, leaving each step's edges in `path`. */
static void trace_back(bss_trellis* trellis, size_t steps,
                       uint8_t (*path)[BSS_CHAOS_LANES][BSS_CHAOS_MAX_SOURCES])
{
    uint16_t* state = trellis->best_state;
    for (size_t n = 0; n + 1 < steps; n++) {
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
            const uint8_t decision = trellis->decision[n * trellis->states + state[lane]][lane];
            const bss_trellis_branch* branch =
                &trellis->branch[trellis->first_branch[state[lane]] + decision];
            for (size_t i = 0; i < trellis->sources; i++) {
                path[n][lane][i] = trellis->move[branch->move[i]].edge;
            }
            state[lane] = trellis->move[branch->move[0]].state;
        }
    }
}

void bss_trellis_read_paths(bss_trellis* trellis, bss_chaos_lanes* lanes)
{
    uint8_t path[BSS_LANE_MAX_STEPS][BSS_CHAOS_LANES][BSS_CHAOS_MAX_SOURCES];
    const size_t last = lanes->steps - 1;
    trace_back(trellis, lanes->steps, path);
    for (size_t i = 0; i < trellis->sources; i++) {
        const bss_symbol_graph* graph = trellis->graph[i];
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
            const size_t node = trellis->node[trellis->best_state[lane]][i];
            lanes->orbit[i][last][lane] = graph->node_value[node];
            lanes->information[i][last][lane] = graph->node_information[node];
        }
        for (size_t n = last; n-- > 0;) {
            for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
                const bss_symbol_edge* edge = &graph->edge[path[n][lane][i]];
                lanes->orbit[i][n][lane] =
                    bss_symbol_edge_follow(edge, lanes->orbit[i][n + 1][lane]);
                lanes->information[i][n][lane] = edge->information;
            }
        }
    }
}
