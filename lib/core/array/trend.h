/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A straight line through one channel's measured delays. That is how a drift shows when nothing
 * stays on, and still, from one block to the next: in short bursts, hoppers and fading. */
#pragma once

#include <stdbool.h>

/* Starts as {0}. Delays and times are in frames. */
typedef struct {
    double points, weight;
    double time, error;           /* weighted means */
    double time_time, time_error; /* weighted sums of products, about those */
} bss_delay_trend;

/* A measurement that is far off the line starts a new one. */
void bss_add_to_trend(bss_delay_trend* trend, double frame, double error, double variance);

/* Whether the line slopes beyond chance. If so, gives its slope and its value at a frame. */
bool bss_trend_slopes(const bss_delay_trend* trend, double frame, double* drift, double* error);
