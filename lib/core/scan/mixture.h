/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The Gaussian model of one segment: R = noise I + sum of p a a^H over the sources that are on.
 *
 * Costs are negative log likelihoods, in nats. Powers are multiples of one antenna's noise, and a
 * signature has length 1, so a source's power is its SNR after combining. */
#pragma once

#include "detect/waterfall.h"

enum { BSS_MOST_AT_ONCE = BSS_MAX_SOURCES };

typedef struct {
    double complex at[BSS_MAX_CHANNELS];
} bss_signature;

/* a^H b */
double complex bss_signature_inner(const bss_signature* a, const bss_signature* b, size_t size);
/* Scales to length 1, and returns the squared length that it had. */
double bss_signature_normalise(bss_signature* a, size_t size);
/* The squared sine of the angle between two of length 1. */
double bss_signature_distance(const bss_signature* a, const bss_signature* b, size_t size);
/* Sets out = matrix in, and returns in^H out. */
double bss_quadratic(const bss_matrix* matrix, const bss_signature* in, bss_signature* out);
/* Adds p a a^H to R, in R^-1, by Sherman and Morrison. Returns the factor by which det R grows. */
double bss_add_source(bss_matrix* inverse, const bss_signature* a, double power);
/* The distance within which two signatures are taken for one transmitter's. */
double bss_signature_tolerance(size_t size);

#define BSS_LEAST_POWER 0.5
/* A transmitter's power keeps within about 1 / sqrt(this) from one segment to the next. */
#define BSS_POWER_STEADINESS 40.0
/* Nats for any greater jump, where a direction shows that the source is the same. It exceeds a
 * key-down's, so that a source does not linger at no power, and a newcomer's, so that it absorbs
 * none. */
#define BSS_POWER_JUMP 18.0

/* Nats for a steady source's power to change by this ratio. */
double bss_power_strain(double ratio);

/* What is known of a source from the segments before. */
typedef struct {
    bss_signature signature;
    bss_matrix information; /* moving the signature to `a` costs a^H information a */
    double power;
    double seen; /* independent samples */
} bss_belief;

typedef struct {
    const bss_belief* prior; /* NULL for a source that is new */
    size_t source;           /* the caller's index */
    bool resumed;            /* after a pause, and so must have the power that it had */
    bss_signature signature;
    double power;
    double carrier; /* the share of that which is one */
    double strain;  /* the cost of its departure from the prior */
} bss_member;

typedef struct {
    size_t count;
    bss_member members[BSS_MOST_AT_ONCE];
    double noise;
    double penalty; /* for the key-ups and key-downs that it supposes */
    double cost;    /* in all, once fitted */
} bss_mixture;

typedef struct {
    bss_matrix covariance;
    double looks; /* independent samples behind it */
} bss_observation;

/* Makes every member so strong that weights null it. */
void bss_mixture_saturate(bss_mixture* mixture);

/* R^-1. Returns log det R. */
double bss_mixture_invert(const bss_mixture* mixture, size_t size, bss_matrix* inverse);

/* The weights w, with w^H a = 1, that give a member its best SINR. Returns the power of the noise
 * and interference that they pass. */
double bss_member_weights(const bss_member* member, const bss_matrix* inverse,
                          bss_signature* weights);

/* What those weights pass of a segment. */
typedef struct {
    double power;
    double rest; /* the part of it that the model lays to others, and to noise */
} bss_output;

/* Sets `stray` to the antennas' covariance with that output, less its part along the signature. */
bss_output bss_member_output(const bss_member* member, const bss_observation* seen,
                             const bss_matrix* inverse, bss_signature* stray);

/* For each independent sample, if the member has this power. */
double bss_output_cost(bss_output output, double power);

/* The member for one of the caller's sources, or NULL. */
const bss_member* bss_mixture_member(const bss_mixture* mixture, size_t source);

/* n tr R^-1 C: with n log det R, the cost of an observation. */
double bss_misfit(const bss_observation* seen, const bss_matrix* inverse);

/* p a^H R^-1 a: its SINR, where R is without it. */
double bss_member_sinr(const bss_member* member, const bss_matrix* inverse);

/* Moves powers and signatures to the least cost. */
void bss_mixture_fit(bss_mixture* mixture, const bss_observation* seen);

/* The source that best explains what a covariance has beyond R: their principal generalised
 * eigenvector. Returns its eigenvalue, at least 1. */
double bss_principal_excess(const bss_matrix* covariance, const bss_matrix* inverse,
                            bss_member* member);

/* Adds the one new member that best explains what the others leave, and returns the cost that this
 * saves before any fit. */
double bss_mixture_grow(bss_mixture* mixture, const bss_observation* seen);

/* Takes a fitted member's segment into its belief. */
void bss_belief_update(bss_belief* belief, const bss_member* member, const bss_matrix* inverse,
                       double looks);
