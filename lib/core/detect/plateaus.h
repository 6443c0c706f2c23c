/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A wide, steady plateau in the floor is either a filter's passband, full of noise, or signals on
 * every antenna. Only its waveform tells which: noise is Gaussian, and most transmitters hold their
 * amplitude steadier than that. */
#pragma once

#include "detect/floor.h"

/* Lowers the floor beneath each plateau whose weakest direction, in these rows, is a signal. `room`
 * has space for those rows of each antenna, and for two more. */
void bss_examine_plateaus(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows,
                          const bss_signals* room);
