/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Clarke's model of fading: each path is a sum of equal rays from all round a moving antenna. */
#pragma once

#include "math/matrix.h"

enum { BSS_RAYS = 32 };

typedef struct {
    float shift; /* Doppler, as a share of the largest */
    float phase; /* cycles */
} bss_ray;

typedef struct {
    bss_ray rays[BSS_MAX_CHANNELS * BSS_MAX_SOURCES][BSS_RAYS];
} bss_scattering;

void bss_draw_scattering(bss_scattering* scattering, size_t paths, uint64_t seed);

/* Keeps the share `steady` of each column's power as it is, and scatters the rest evenly over the
 * antennas. `travel` is the distance moved so far, in wavelengths. */
void bss_scatter(const bss_scattering* scattering, bss_sample_type type, double travel,
                 double steady, bss_matrix* mixing);
