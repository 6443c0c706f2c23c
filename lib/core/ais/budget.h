/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Bounds the work spent on signals that give no message: two token buckets, which fill with time
 * and with success. Work is counted, never timed, so the result is the same on any machine. */
#pragma once

#include <stdbool.h>

/* In microseconds of a desktop core with AVX2, roughly. */
typedef float bss_ais_work;

#define BSS_AIS_CORRELATION_WORK 0.35F /* for one carrier, preamble and antenna of a block */
#define BSS_AIS_CANDIDATE_WORK 10.0F   /* to refine one */
#define BSS_AIS_FIT_WORK 30.0F         /* for each preamble in a joint fit */
#define BSS_AIS_SAMPLE_WORK 0.12F      /* for each burst in each sample of a pass, */
#define BSS_AIS_SURVIVOR_WORK 0.004F   /* and for each of its survivors */

typedef struct {
    bss_ais_work lone;      /* while above 0, any detection is tried as a lone burst */
    bss_ais_work collision; /* the most that the next search may take */
    float trust;            /* scales what waiting earns */
} bss_ais_budget;

/* A channel that is only on trial gets a fraction, until it gives a message. */
bss_ais_budget bss_ais_budget_start(bool on_trial);

/* So many samples of the channel have passed. */
void bss_ais_budget_wait(bss_ais_budget* budget, int samples);

/* Work that gave a message is free, and earns more. */
void bss_ais_settle_lone(bss_ais_budget* budget, bss_ais_work work, bool received);
void bss_ais_settle_collision(bss_ais_budget* budget, bss_ais_work work, bool resolved);
