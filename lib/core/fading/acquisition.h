/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the sources in a stretch of samples by tracking through it to and fro. */
#pragma once

#include "fading/survey.h"
#include "fading/tracker.h"

typedef struct {
    size_t sources;
    double cost;         /* as in bss_hop_quality */
    bss_matrix averages; /* each signature's main direction over the stretch, at its mean power */
} bss_acquisition;

/* Leaves the tracker's model at the start of `x`, or at its end. */
bss_acquisition bss_fading_acquire(bss_fading_tracker* tracker, const bss_fading_surveyor* surveyor,
                                   const bss_signals* x, bool at_the_end);

/* The same cost for signatures that stand still, with all that the tracker has just learnt. */
double bss_steady_cost(const bss_fading_tracker* tracker, const bss_acquisition* found,
                       const bss_matrix* signatures, const bss_signals* x);

/* The cosine between two columns, with the phase of a over b; 0 if either is. */
double complex bss_column_likeness(const bss_matrix* a, size_t of_a, const bss_matrix* b,
                                   size_t of_b);

/* Nats a sample by which a model must win to be worth changing to: 1.3 dB on one output. */
#define BSS_CLEAR_GAIN 0.3
