/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One block of samples, short enough for the mixing matrix to move along a straight line:
 *
 *     x(t) = (H + t H') s(t) + offset + noise, each source of unit power, t from the block's
 * middle. */
#pragma once

#include "fading/score.h"
#include "kernels/products.h"
#include "math/signals.h"

/* Set by the caller. */
typedef struct {
    bss_matrix mixing, slope;                /* H and H' */
    double complex offset[BSS_MAX_CHANNELS]; /* DC */
    double noise;                            /* its power on each channel */
    double correlation_time;                 /* frames for each independent sample */
} bss_block_model;

/* MMSE weights, scaled to give outputs of unit power. */
typedef struct {
    bss_matrix weights;
    double signal_share[BSS_MAX_SOURCES]; /* of each output: SINR / (1 + SINR) */
} bss_combiner;

/* What a block says of each column of H, given the others. */
typedef struct {
    bss_matrix correction;      /* to be added to H */
    bss_matrix spread;          /* of x about H times the denoised outputs */
    bss_matrix leak_directions; /* along which a column takes in the output of that number */
    double samples;             /* independent ones */
    double error_scale[BSS_MAX_SOURCES]; /* the column's covariance is this times `spread`, ... */
    double leak_variances[BSS_MAX_SOURCES][BSS_MAX_SOURCES]; /* ... plus these along each leak */
    double gain_variances[BSS_MAX_SOURCES];
    double dispersions[BSS_MAX_SOURCES]; /* 1 / Fisher information of each output */
    double ripples[BSS_MAX_SOURCES];     /* variance of its squared envelope, over a Gaussian's */
    double signal_shares[BSS_MAX_SOURCES];
    double powers[BSS_MAX_SOURCES]; /* of each output */
    double stray_power; /* in each dimension that no source reaches; 0 if there is none */
    /* The DC that no source explains, and the share of a true error that would show in it. */
    double complex offset_error[BSS_MAX_CHANNELS];
    double offset_weight;
} bss_measurement;

typedef struct {
    const bss_sample_kernels* samples;
    const bss_fading_kernels* kernels;
    const bss_product_kernels* products;
    bss_signals still, residual, outputs, denoised;
} bss_block_workspace;

bss_block_workspace bss_block_workspace_take(bss_arena* arena, bss_sample_type type,
                                             size_t channels, size_t frames);

void bss_block_combiner(const bss_block_model* model, bss_combiner* combiner);

/* Writes the sources to `out`. `middle` is where t = 0, in frames from the first. */
void bss_block_separate(const bss_block_workspace* workspace, const bss_block_model* model,
                        const bss_combiner* combiner, const bss_signals* x, double middle,
                        const bss_signals* out);

/* Denoises the workspace's output j, of which `share` is signal, and notes what it was like.
 * Returns the variance of the source about the result. */
double bss_block_denoise(const bss_block_workspace* workspace, const bss_score* score, size_t j,
                         double share, size_t frames, bss_measurement* result);

/* Adds the first `frames` of each output to what its score has seen. */
void bss_block_learn_scores(const bss_block_workspace* workspace, const bss_block_model* model,
                            const bss_signals* outputs, size_t frames, bss_score* scores);

/* False if the block is silent, as after a gap in the input. */
bool bss_block_measure(const bss_block_workspace* workspace, const bss_block_model* model,
                       const bss_score* scores, const bss_signals* x, bss_measurement* result);

/* Minus the log likelihood of a sample in nats, less a constant, with each source at whatever gain
 * suits it best. Models of any number of sources can be compared by it. */
double bss_block_cost(const bss_block_model* model, const bss_measurement* measurement);

/* One column, corrected, as real numbers, and their covariance. */
void bss_measured_column(const bss_block_model* model, const bss_measurement* measurement,
                         bss_sample_type type, size_t column, double* values, double* covariance);
