/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The model of a whole window: each source has one signature, one power and one run of segments.
 *
 * Its cost is the sum of the segments' Gaussian costs and of a price for each key-up and key-down.
 * Ramps, pauses and fades are segments in which a source pays to depart from its power. */
#pragma once

#include "detect/changes.h"
#include "scan/source.h"

typedef struct {
    bss_signature signature;
    double power, carrier;   /* the second is a share of the first; NaN until it matters */
    bss_span on;             /* segments; empty if the source is not there */
    const bss_belief* prior; /* from earlier windows, or NULL */
    double prior_power;      /* 0 for a stranger */
    bool was_on;             /* at the window's start */
} bss_entry;

typedef struct {
    const bss_changes* changes;
    const bss_tuned* tuned;
    size_t antennas;
    double* noise; /* in each segment */
    bool is_plain; /* for a while: no beats and no departures */
    size_t* work;  /* counts the products of a matrix and a signature, roughly */
    bss_entry* entries;
    size_t count, capacity;
} bss_schedule;

/* Returns the noise that goes with a segment's covariance, model error included. */
double bss_schedule_observe(const bss_schedule* schedule, int64_t segment, bss_observation* seen);

/* Who is on in a segment, each at its own power. */
void bss_schedule_roster(const bss_schedule* schedule, int64_t segment, bss_mixture* mixture);

typedef struct {
    bss_observation seen;
    bss_mixture mixture; /* with the powers in this segment; a departure has a strain */
    bss_matrix inverse;
} bss_segment_fit;

/* Returns the segment's cost. */
double bss_schedule_fit_segment(const bss_schedule* schedule, int64_t segment,
                                bss_segment_fit* fit);

/* What one entry costs by being there as it is. */
double bss_schedule_price(const bss_schedule* schedule, const bss_entry* entry);

/* With the others held: one step of Fisher scoring for an entry's signature and power. */
void bss_schedule_refit(bss_schedule* schedule, size_t index);

/* With the others held: moves an entry's key-up and key-down to where they cost the least. */
void bss_schedule_retime(bss_schedule* schedule, size_t index);

/* Sets an entry's `carrier`. */
void bss_schedule_measure_carrier(bss_schedule* schedule, size_t index);

/* The segment from which on an entry would gain most by being another, and about how much. */
double bss_schedule_best_cut(const bss_schedule* schedule, size_t index, int64_t* cut);

bss_span bss_schedule_frames(const bss_schedule* schedule, bss_span segments);
