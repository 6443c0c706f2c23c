/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cheap tests that spare steady scenes and bursts the cost of a trial of tracking. */
#pragma once

#include "math/signals.h"

/* Whether the sources of these fixed signatures, channels x sources, and the directions beside them
 * are correlated now one way and now another. Changes of a source's power alone do not count. */
bool bss_signatures_move(const bss_sample_kernels* kernels, const bss_signals* x,
                         const bss_matrix* signatures, double correlation_time);

/* The frames before a source seems to key up or down; fading is smooth. Carriers that beat, and
 * chirps that meet, make sudden changes too, but not `lasting` ones. */
size_t bss_smooth_frames(const bss_sample_kernels* kernels, const bss_signals* x,
                         double correlation_time, bool lasting);
