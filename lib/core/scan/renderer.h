/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Puts each transmission that has a port back at the full rate, and at unit power. */
#pragma once

#include "scan/combiner.h"
#include "scan/followed.h"

/* What has gone out of one track. */
typedef struct {
    double complex gain;
    bss_fidelity fidelity;
} bss_level;

/* One thread's. */
typedef struct {
    bss_combiner combiner;
    float complex *row, *samples;
} bss_render_scratch;

typedef struct {
    const bss_band_survey* survey;
    bss_level levels[BSS_MOST_TRACKS];
    bss_render_scratch scratch[BSS_MOST_THREADS];
} bss_renderer;

void bss_renderer_init(bss_renderer* renderer, bss_arena* arena, const bss_band_survey* survey);

/* Writes the first `frames` of the survey's block to each of the board's ports. */
void bss_render_ports(bss_renderer* renderer, const bss_switchboard* board,
                      const bss_followed* followed, float* const* out, size_t frames);
