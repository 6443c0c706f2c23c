/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the residual's power alone tells: the noise floor, where a burst begins, and whether it is
 * alone. Powers are means over the antennas. */
#pragma once

#include "ais/residual.h"

/* Around sample `time`. Steady interference is part of it. */
float bss_ais_noise_floor(const bss_ais_residual* residual, int time);

/* The first sample of [from, to) from which the power stays above what the floor, the subtracted
 * bursts' errors and a further `misfit` explain; `to` if there is none. */
int bss_ais_find_onset(const bss_ais_residual* residual, int from, int to, float floor,
                       float misfit);

/* Whether samples [from, to) hold nothing but noise. */
bool bss_ais_is_quiet(const bss_ais_residual* residual, int from, int to, float floor);

/* The power just after an onset over that just before. */
float bss_ais_power_step(const bss_ais_residual* residual, int onset);

/* Whether the first antenna's samples [from, to) could be one constant envelope in that noise. */
bool bss_ais_envelope_is_constant(const bss_ais_residual* residual, int from, int to, float floor);
