/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What one window of the model's outputs says about the model's errors.
 *
 * Output i holds a leak e_ij of each source j. Every cue (the sources' densities, their spectra,
 * their loudness over time) yields measurements of the form a e_ij + b conj(e_ji), which add up
 * in one set of weighted normal equations, so each counts for as much as it knows. */
#pragma once

#include "math/entries.h"

enum { BSS_MOST_BLOCKS = 16 };

/* No output is taken to be quieter than this, against a nominal power of 1. */
#define BSS_LEAST_POWER 1e-7F
#define BSS_LEAST_SPARE_POWER 1e-2F

typedef double bss_table[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];

/* gradient_ij = hessian_diagonal_ij e_ij + hessian_cross_ij conj(e_ji), with `hessian_diagonal` in
 * units of 1 / variance. */
typedef struct {
    bss_matrix gradient;
    bss_table hessian_diagonal, hessian_cross;
} bss_equations;

typedef struct {
    bss_sample_type type;
    size_t outputs, sources, frames;

    bss_equations leak;
    bss_matrix gradient_trend; /* the second half's gradient less the first's */
    bss_matrix
        gradient_bend; /* the outer quarters' less the inner: chance alone, even in steady motion */
    bss_matrix improper; /* adds improper_ij conj(e_ij) to the gradient, for BPSKs on one carrier */
    bss_table chance;    /* the part of leak.hessian_diagonal that is fitted to sampling noise */
    /* For the leak's slope with frequency, about each source's centre: the mark of a delay. */
    bss_equations slope;

    bss_matrix covariance, noise_covariance;     /* of the outputs */
    double noise_crest;                          /* as in the model */
    double signal[BSS_MAX_CHANNELS];             /* each output's power above its noise */
    double centre[BSS_MAX_CHANNELS];             /* of each source's spectrum, radians a sample */
    double fisher_information[BSS_MAX_CHANNELS]; /* Fisher information beyond a Gaussian's */

    /* The window in blocks. A source that is steady has the same signal power in each. */
    size_t blocks;
    bool steady;
    double block_signal[BSS_MOST_BLOCKS][BSS_MAX_CHANNELS];
    unsigned block_copies[BSS_MOST_BLOCKS]; /* a mask of outputs that hold only leaks there */
} bss_evidence;

static inline size_t bss_block_start(const bss_evidence* evidence, size_t block)
{
    /* Whole vectors, where that leaves the blocks about equal. */
    const size_t grain = evidence->frames >= 1024 && block < evidence->blocks ? 16 : 1;
    return evidence->frames * block / evidence->blocks / grain * grain;
}

/* Blocks that are measured as one: a steady window needs only its quarters. */
static inline size_t bss_block_stride(const bss_evidence* evidence)
{
    return evidence->steady ? evidence->blocks / 4 : 1;
}

static inline double bss_output_noise(const bss_evidence* evidence, size_t output)
{
    return creal(BSS_AT(&evidence->noise_covariance, output, output));
}

static inline double bss_output_power(const bss_evidence* evidence, size_t output)
{
    return creal(BSS_AT(&evidence->covariance, output, output));
}

/* Whether the array is full of steady sources so sharp that their densities alone pin the leaks. */
bool bss_densities_suffice(const bss_evidence* evidence);

/* `value` is a e_ij + b conj(e_ji), with an error of variance 1 / weight. */
typedef struct {
    double complex value;
    double a, b, weight;
} bss_measurement;

void bss_equations_add(bss_equations* equations, size_t i, size_t j, bss_measurement measurement);

/* The same for the leak, from one block. */
void bss_evidence_add(bss_evidence* evidence, size_t i, size_t j, size_t block,
                      bss_measurement measurement);

/* Adds to the gradient's trend and bend. */
void bss_evidence_place(bss_evidence* evidence, size_t i, size_t j, size_t block,
                        double complex gradient);

/* The leaks that best explain a gradient, and the variance of each. `variance` may be NULL. */
void bss_solve_leaks(const bss_evidence* evidence, const bss_matrix* gradient, bss_matrix* leak,
                     bss_table variance);

/* Errors that belong to a channel: a turn of its phase shows in the leak, and a delay in its slope,
 * as that number times j * unmixing_ic * basis_cj. */
typedef struct {
    double value[BSS_MAX_CHANNELS], variance[BSS_MAX_CHANNELS];
    double explained; /* chi-squared */
} bss_channel_errors;

/* The first channel is the reference, and taken to be right. */
typedef struct {
    bss_matrix basis, unmixing;
} bss_channel_frame;

void bss_solve_channels(const bss_equations* equations, const bss_matrix* gradient, size_t sources,
                        const bss_channel_frame* frame, bss_channel_errors* errors);

/* The leak that these turns of the channels' phases cause. */
void bss_leak_of_turns(const bss_channel_frame* frame, size_t sources, const double* radians,
                       bss_matrix* leak);
