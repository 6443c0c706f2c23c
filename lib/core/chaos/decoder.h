/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The working memory that the search and the smoother share, and their choice of trellis size. */
#pragma once

#include "chaos/model.h"
#include "chaos/shadow.h"
#include "chaos/trellis.h"

typedef enum {
    BSS_TRELLIS_COARSE,   /* for trying many guesses */
    BSS_TRELLIS_DITHERED, /* for refining parameters: it admits the words of neighbouring maps */
    BSS_TRELLIS_USUAL,
    BSS_TRELLIS_FINE /* for short inputs, whose ends matter */
} bss_trellis_size_class;

enum { BSS_DECODER_GRAPHS = 32 };

typedef struct {
    bss_map map;
    size_t nodes;
    double dither;
    uint64_t last_use;
    bss_symbol_graph graph;
} bss_learned_graph;

/* Tens of megabytes of address space, of which a small trellis touches little. */
typedef struct {
    _Alignas(64) bss_chaos_lanes lanes;
    bss_trellis trellis;
    bss_shadow shadow;
    bss_learned_graph learned[BSS_DECODER_GRAPHS];
    const bss_trellis_kernels* trellis_kernels;
    const bss_shadow_kernels* shadow_kernels;
    uint64_t uses;
    uint64_t work; /* trellis branches evaluated so far */
    double orbit[BSS_GRAPH_ORBIT];
} bss_chaos_decoder;

/* NULL if the arena fails. */
bss_chaos_decoder* bss_chaos_decoder_take(bss_arena* arena);

/* Builds the trellis of the model's maps. False if they have too many branches between them. */
bool bss_chaos_decoder_prepare(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                               bss_trellis_size_class grade);

/* Decodes the lanes with the prepared trellis. */
void bss_chaos_decoder_run(bss_chaos_decoder* decoder);

/* Copies a stretch of the mixture into a lane, centred, scaled and with wild values clipped. */
void bss_chaos_lane_load(bss_chaos_lanes* lanes, size_t lane, const float* mixture, double centre,
                         double scale);
