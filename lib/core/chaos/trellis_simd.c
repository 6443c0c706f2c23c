/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/trellis.h"
#include "kernels/vector.h"

/* Survivors start at their nodes' mean values. That error shrinks by about this much a step. */
static const float START_ERROR_DECAY = 0.35F;
/* What the graphs' parabolas and slightly wrong parameters add to the noise. */
static const float MODEL_ERROR = 1e-4F;
static const float FORBIDDEN_COST = 4.0F; /* against an observation error of the same size */
static const float UNREACHED = 1e30F;

typedef uint8_t vbyte __attribute__((vector_size(VF_LANES)));

typedef struct {
    vf value, cost;
} candidate;

typedef struct {
    vf gain[BSS_CHAOS_MAX_SOURCES];
    vf target; /* the observation, less the offset */
    vf weight; /* nats per squared error */
    vf least;  /* the best metric of the step before, which is taken off to keep precision */
} step_terms;

/* `survivor` holds, for each state, its sources' values and then its metric. */
static vf start_survivors(const bss_trellis* trellis, const step_terms* terms, vf* survivor)
{
    const size_t sources = trellis->sources;
    vf least = vf_all(UNREACHED);
    for (size_t state = 0; state < trellis->states; state++, survivor += sources + 1) {
        vf error = terms->target;
        float information = 0.0F;
        for (size_t i = 0; i < sources; i++) {
            const size_t node = trellis->node[state][i];
            survivor[i] = vf_all(trellis->graph[i]->node_value[node]);
            error -= terms->gain[i] * survivor[i];
            information += trellis->graph[i]->node_information[node];
        }
        survivor[sources] = terms->weight * error * error + information;
        least = vf_min(least, survivor[sources]);
    }
    return least;
}

/* A value outside an edge's reach follows a symbol sequence that the map cannot make. */
VF_INLINE void extend_survivors(const bss_trellis* trellis, size_t sources, const step_terms* terms,
                                const vf* survivor, candidate* next)
{
    vf range_penalty[BSS_CHAOS_MAX_SOURCES];
    for (size_t i = 0; i < sources; i++) {
        range_penalty[i] = FORBIDDEN_COST * terms->weight * terms->gain[i] * terms->gain[i];
    }
    for (size_t state = 0; state < trellis->states; state++, survivor += sources + 1) {
#pragma GCC unroll 4
        for (size_t i = 0; i < sources; i++) {
            const bss_symbol_graph* graph = trellis->graph[i];
            const uint16_t* first = &graph->first_edge[trellis->node[state][i]];
            const vf carried = i == 0 ? survivor[sources] - terms->least : vf_all(0.0F);
            for (size_t e = first[0]; e < first[1]; e++, next++) {
                const bss_symbol_edge* edge = &graph->edge[e];
                const vf later = survivor[i] - edge->middle;
                const vf held = vf_max(vf_min(later, vf_all(edge->reach)), vf_all(-edge->reach));
                const vf square = edge->curve[0] + held * (edge->curve[1] + held * edge->curve[2]);
                const vf excess = later - held;
                next->value = edge->turn + edge->side * vf_sqrt(vf_max(square, vf_all(0.0F)));
                next->cost = carried + edge->information + range_penalty[i] * excess * excess;
            }
        }
    }
}

VF_INLINE vf select_survivors(const bss_trellis* trellis, size_t sources, const step_terms* terms,
                              const candidate* candidates, vf* survivor, uint8_t* decision)
{
    vf least = vf_all(UNREACHED);
    for (size_t state = 0; state < trellis->states; state++, survivor += sources + 1) {
        const bss_trellis_branch* branch = &trellis->branch[trellis->first_branch[state]];
        const int32_t count =
            (int32_t)(trellis->first_branch[state + 1] - trellis->first_branch[state]);
        vf best = vf_all(UNREACHED);
        vf value[BSS_CHAOS_MAX_SOURCES] = {{0}};
        vi choice = {0};
        for (int32_t b = 0; b < count; b++) {
            vf error = terms->target;
            vf metric = candidates[branch[b].move[0]].cost;
#pragma GCC unroll 4
            for (size_t i = 0; i < sources; i++) {
                const candidate* move = &candidates[branch[b].move[i]];
                error -= terms->gain[i] * move->value;
                metric = i > 0 ? metric + move->cost : metric;
            }
            metric += terms->weight * error * error;
            const vi better = metric < best;
            best = vf_min(metric, best);
            choice = (better & b) | (~better & choice);
#pragma GCC unroll 4
            for (size_t i = 0; i < sources; i++) {
                value[i] = vf_select(better, candidates[branch[b].move[i]].value, value[i]);
            }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < sources; i++) {
            survivor[i] = value[i];
        }
        survivor[sources] = best;
        least = vf_min(least, best);
        const vbyte bytes = __builtin_convertvector(choice, vbyte);
        memcpy(decision + state * BSS_CHAOS_LANES, &bytes, sizeof bytes);
    }
    return least;
}

static void note_best_states(bss_trellis* trellis, const vf* survivor, vf least, size_t lane)
{
    for (size_t k = 0; k < VF_LANES; k++) {
        size_t state = trellis->states - 1;
        while (state > 0 &&
               survivor[state * (trellis->sources + 1) + trellis->sources][k] != least[k]) {
            state--;
        }
        trellis->best_state[lane + k] = (uint16_t)state;
    }
}

VF_INLINE void sweep(bss_trellis* trellis, size_t sources, const bss_chaos_lanes* lanes,
                     size_t lane)
{
    vf* survivor = (vf*)trellis->survivor;
    candidate* candidates = (candidate*)trellis->candidate;
    const vf offset = vf_load(lanes->offset + lane);
    const vf noise = vf_load(lanes->noise + lane) + MODEL_ERROR;
    vf start_error = vf_all(0.0F);
    step_terms terms = {0};
    for (size_t i = 0; i < sources; i++) {
        terms.gain[i] = vf_load(lanes->gain[i] + lane);
        start_error += terms.gain[i] * terms.gain[i] * trellis->graph[i]->node_variance;
    }
    for (size_t n = lanes->steps; n-- > 0;) {
        terms.target = vf_load(lanes->observed[n] + lane) - offset;
        terms.weight = 0.5F / (noise + start_error);
        start_error = vf_max(start_error * START_ERROR_DECAY, noise * 1e-6F); /* never subnormal */
        if (n + 1 == lanes->steps) {
            terms.least = start_survivors(trellis, &terms, survivor);
            continue;
        }
        extend_survivors(trellis, sources, &terms, survivor, candidates);
        terms.least = select_survivors(trellis, sources, &terms, candidates, survivor,
                                       trellis->decision[n * trellis->states] + lane);
    }
    note_best_states(trellis, survivor, terms.least, lane);
}

static void sweep_all_lanes(bss_trellis* trellis, const bss_chaos_lanes* lanes)
{
    for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane += VF_LANES) {
        /* With a constant count, each survivor's values stay in registers. */
        switch (trellis->sources) {
        case 1:
            sweep(trellis, 1, lanes, lane);
            break;
        case 2:
            sweep(trellis, 2, lanes, lane);
            break;
        case 3:
            sweep(trellis, 3, lanes, lane);
            break;
        default:
            sweep(trellis, BSS_CHAOS_MAX_SOURCES, lanes, lane);
        }
    }
}

BSS_DEFINE_KERNELS(bss_trellis_kernels) = {sweep_all_lanes};
