/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/decoder.h"

#include <string.h>

/* Nodes in each source's graph, by grade and by the number of sources. A wrong symbol goes unseen
 * only if another source errs to match, and paths stay apart while any source's words differ. So
 * one source can have short words, and the costliest to lengthen gets them. */
static const struct {
    size_t shallow, deep;
} NODES[][BSS_CHAOS_MAX_SOURCES] = {[BSS_TRELLIS_COARSE] = {{8, 8}, {4, 4}, {4, 4}, {3, 3}},
                                    [BSS_TRELLIS_DITHERED] = {{8, 8}, {4, 8}, {4, 8}, {2, 7}},
                                    [BSS_TRELLIS_USUAL] = {{16, 16}, {2, 40}, {2, 12}, {2, 7}},
                                    [BSS_TRELLIS_FINE] = {{32, 32}, {4, 64}, {4, 16}, {4, 7}}};
enum { LEAST_NODES_WITH_MEMORY = 13, CROWDED_NODES = 5 };
/* Standard deviations. */
static const double WIDE_DITHER = 0.05;
static const double DITHER = 0.002;
static const double SAME_PARAMETER = 1e-3; /* relative change up to which a graph is kept */
static const float CLIP_LEVEL = 5.0F;      /* standard deviations */

bss_chaos_decoder* bss_chaos_decoder_take(bss_arena* arena)
{
    bss_chaos_decoder* decoder = bss_arena_take_raw(arena, 1, sizeof *decoder);
    if (decoder) {
        memset(decoder->learned, 0, sizeof decoder->learned);
        decoder->uses = decoder->work = 0;
        decoder->trellis_kernels = bss_trellis_kernels_select();
        decoder->shadow_kernels = bss_shadow_kernels_select();
    }
    return decoder;
}

static const bss_symbol_graph* graph_of(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                                        size_t source, size_t nodes, double dither)
{
    const bss_map* map = &model->maps[source];
    bss_learned_graph* oldest = decoder->learned;
    for (size_t k = 0; k < BSS_DECODER_GRAPHS; k++) {
        bss_learned_graph* learned = &decoder->learned[k];
        if (learned->nodes == nodes && learned->dither == dither &&
            bss_map_is_close(&learned->map, map, SAME_PARAMETER)) {
            learned->last_use = ++decoder->uses;
            return &learned->graph;
        }
        oldest = learned->last_use < oldest->last_use ? learned : oldest;
    }
    bss_attractor attractor;
    if (!bss_attractor_find(map, &attractor) || attractor.turns == 0) {
        attractor = model->attractors[source];
    }
    *oldest = (bss_learned_graph){
        .map = *map, .nodes = nodes, .dither = dither, .last_use = ++decoder->uses};
    bss_symbol_graph_learn(&oldest->graph, map, &attractor, nodes, dither, decoder->orbit);
    return &oldest->graph;
}

static bool has_memory(const bss_map* map)
{
    return bss_map_formula_of(map).memory != 0.0;
}

static size_t shallow_source(const bss_chaos_model* model)
{
    size_t shallow = 0;
    double most = -INFINITY;
    for (size_t i = 0; i < model->sources; i++) {
        const double growth = has_memory(&model->maps[i]) ? 0.0 : model->attractors[i].lyapunov;
        if (growth > most) {
            most = growth;
            shallow = i;
        }
    }
    return shallow;
}

bool bss_chaos_decoder_prepare(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                               bss_trellis_size_class grade)
{
    const double dither = grade <= BSS_TRELLIS_DITHERED ? WIDE_DITHER : DITHER;
    const size_t shallow = shallow_source(model);
    for (size_t deep = NODES[grade][model->sources - 1].deep; deep > 1; deep = deep * 3 / 4) {
        const bss_symbol_graph* graphs[BSS_CHAOS_MAX_SOURCES];
        for (size_t i = 0; i < model->sources; i++) {
            size_t nodes =
                i == shallow ? bss_min(NODES[grade][model->sources - 1].shallow, deep) : deep;
            if (has_memory(&model->maps[i])) {
                /* Part of each word goes on the past. Accuracy is given up only to fit at all. */
                const bool is_rough = grade == BSS_TRELLIS_COARSE || deep < CROWDED_NODES;
                nodes = is_rough ? 2 * deep : bss_max(nodes, LEAST_NODES_WITH_MEMORY);
            }
            graphs[i] = graph_of(decoder, model, i, nodes, dither);
        }
        if (bss_trellis_join(&decoder->trellis, graphs, model->sources)) {
            return true;
        }
    }
    return false;
}

void bss_chaos_decoder_run(bss_chaos_decoder* decoder)
{
    decoder->trellis_kernels->sweep(&decoder->trellis, &decoder->lanes);
    bss_trellis_read_paths(&decoder->trellis, &decoder->lanes);
    decoder->work += decoder->lanes.steps * decoder->trellis.first_branch[decoder->trellis.states];
}

void bss_chaos_lane_load(bss_chaos_lanes* lanes, size_t lane, const float* mixture, double centre,
                         double scale)
{
    const float shift = (float)centre;
    const float factor = (float)(1.0 / scale);
    for (size_t n = 0; n < lanes->steps; n++) {
        float value = (mixture[n] - shift) * factor;
        value = value < CLIP_LEVEL ? value : CLIP_LEVEL;
        lanes->observed[n][lane] = value > -CLIP_LEVEL ? value : -CLIP_LEVEL;
    }
}
