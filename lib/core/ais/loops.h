/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The gains of a burst's tracking loops: a Kalman filter's, shared by all survivors. */
#pragma once

#include "ais/survivors.h"

/* Variances of the errors, in radians and samples. */
typedef struct {
    float phase, phase_drift, drift, index, amplitude;
    float phase_diffusion;
    float drift_diffusion; /* what a settling carrier adds in the next symbol */
} bss_ais_loops;

/* A burst that has been refitted starts with less doubt. */
bss_ais_loops bss_ais_loops_start(const bss_ais_track* track, float phase_diffusion);

/* Sets the gains for the next symbol, given the noise over the burst's power in one sample. */
void bss_ais_loops_update(bss_ais_loops* loops, float noise, bss_ais_user_step* step);
