/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Bounds the work spent on signals that turn out not to be AIS. Work is counted, never timed, so
 * the result is the same on any machine. */
#pragma once

typedef struct {
    double credit;
} bss_ais_budget;

static inline bss_ais_budget bss_ais_budget_start(void)
{
    return (bss_ais_budget){0};
}
static inline void bss_ais_budget_wait(bss_ais_budget* budget, int samples)
{
    budget->credit += samples;
}
