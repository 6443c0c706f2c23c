/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The peaks of a spectrogram where one source is alone, which point in that source's direction. */
#pragma once

#include "sparse/spectrogram.h"

enum { BSS_MAX_POINTS = 4096 };

typedef struct {
    float complex direction[BSS_MAX_CHANNELS]; /* of unit length */
    float uncertainty;                         /* the distance to expect from the true direction */
    float power;
    bool clean; /* purer than noise is but rarely */
    uint32_t slice, bin;
} bss_hop_point;

typedef struct {
    bss_hop_point* at; /* in order of time */
    size_t count;
    double peak_power; /* of all the peaks looked at, pure or not */
    double noise;      /* in each cell of each channel */
} bss_hop_points;

static inline bss_hop_points bss_hop_points_take(bss_arena* arena)
{
    return (bss_hop_points){.at = BSS_TAKE(arena, bss_hop_point, BSS_MAX_POINTS)};
}

void bss_hop_points_find(bss_hop_points* points, bss_spectrogram* spectrogram);
