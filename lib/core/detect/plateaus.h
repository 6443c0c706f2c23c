/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A wide, steady plateau in the floor is either a filter's passband, full of noise, or signals on
 * every antenna. Only its waveform tells which: noise is Gaussian, and most transmitters hold their
 * amplitude steadier than that. */
#pragma once

#include "detect/floor.h"

typedef struct {
    double power, kurtosis, looks;
} bss_waveform;

/* Of what lies along one eigenvector of the covariance; rank 0 is the strongest. */
bss_waveform bss_direction_waveform(const bss_sample_kernels* kernels, const bss_signals* signals,
                                    size_t rank, double worth);
bool bss_is_steadier_than_noise(bss_waveform waveform);

/* Lowers the floor beneath each plateau whose weakest direction, in these rows, is a signal. `room`
 * has space for those rows of each antenna, and for two more. */
void bss_examine_plateaus(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows,
                          const bss_signals* room);
