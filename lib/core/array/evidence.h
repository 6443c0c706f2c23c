/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the blocks so far say of the delays, and whether that is reason to change them.
 *
 * A change turns the phase of every signal by its own angle, so delays that may be right stay. They
 * are judged together: two channels may be known far better against each other than against the
 * first. */
#pragma once

#include "array/fine.h"
#include "array/trend.h"

/* Starts as {0}. All is by row, as in the fits. */
typedef struct {
    bss_delay_fit mean; /* of the fits: what the present delays lack */
    double blocks;      /* that it is worth; 0 before any */
    double relied_on;   /* the information behind the last change; 0 if there was none */
    bss_delay_trend trends[BSS_MAX_CHANNELS];
} bss_delay_evidence;

void bss_add_delay_evidence(bss_delay_evidence* evidence, const bss_delay_fit* fit, double frame);

/* Whether the evidence speaks against the present delays plus these, in frames. */
bool bss_evidence_rejects(const bss_delay_evidence* evidence, const double* changes);

typedef enum { BSS_DELAYS_KEPT, BSS_DELAYS_REFINED, BSS_DELAYS_JUMPED } bss_delay_change;

/* Corrects the delays and their drifts, at the alignment's epoch, if they are clearly wrong; or, if
 * `may_refine`, if they were set from far less than is now known. `changes` then gets what was
 * added. */
bss_delay_change bss_correct_delays(bss_delay_evidence* evidence, const bss_channel_list* channels,
                                    bool may_refine, bss_alignment* alignment, double* changes);
