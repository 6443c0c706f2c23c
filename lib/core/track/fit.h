/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The maximum-likelihood fit of one window, by relative Newton steps. */
#pragma once

#include "track/workspace.h"

typedef struct {
    size_t sources;   /* expected, or 0 */
    bool exactly;     /* model just so many, as far as the rank allows */
    bool free_delays; /* refine the delays from the start, and not only when they prove wrong */
    bool held_delays; /* or never */
} bss_fit_request;

/* Counts the sources and fits them. Starts from what calibration and tuning have put in the lock,
 * and replaces all the rest: the estimate, its variances and its quality. */
void bss_fit(bss_workspace* work, bss_fit_request request, bss_stretch stretch, bss_lock* lock);
