/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over the cells of a spectrogram. Rows are padded as in spectrogram.h, and `bins` is a
 * multiple of the widest vector. */
#pragma once

#include "kernels/dispatch.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

/* In each cell the channels are Gaussian, with covariance noise I + sum of variance_j a_j a_j^H. */
typedef struct {
    size_t channels, sources;
    size_t bins, stride; /* the rows of successive sources are `stride` apart */
    float noise;
    bool narrow[BSS_MAX_SOURCES]; /* on one frequency at a time */
    float complex columns[BSS_MAX_SOURCES][BSS_MAX_CHANNELS];
    float complex outer[BSS_MAX_SOURCES][BSS_MAX_CHANNELS * (BSS_MAX_CHANNELS + 1) / 2];
} bss_cell_model;

typedef struct bss_cell_kernels {
    void (*split)(float* real, float* imaginary, const float complex* in, size_t bins);
    void (*join)(float complex* out, const float* real, const float* imaginary, size_t bins);

    /* The mean of three bins of three rows. */
    void (*smooth)(float* out, const float* const rows[3], size_t bins);

    /* Shares the power of each cell of a slice among the sources, by how near they point to it. */
    void (*initial_variances)(const bss_cell_model* model, const float* cells, float* variances);

    /* out = rows[1], weakened wherever the three rows together are far below both their own peak
     * and `least_peak`. `scratch` is a padded row. */
    void (*gate_by_peak)(float* out, const float* const rows[3], float least_peak, float* scratch,
                         size_t bins);

    /* The Wiener filter of one slice. The narrow sources divide their variance as `shares` does.
     * `estimate` gives each source's real and imaginary parts. `posterior_power` gives its power,
     * and the part of its variance that the cell determines. */
    void (*estimate)(const bss_cell_model* model, const float* cells, const float* variances,
                     const float* shares, float* real, float* imaginary);
    void (*posterior_power)(const bss_cell_model* model, const float* cells, const float* variances,
                            const float* shares, float* power, float* determined);

    /* out = power / determined, each summed over `count` rows and the bins within `reach`.
     * `scratch` is two padded rows, `stride` apart. */
    void (*average)(float* out, const float* const* power, const float* const* determined,
                    size_t count, size_t reach, float* scratch, size_t bins, size_t stride);

    /* Fades out the bins whose power is below `share` of the row's peak. `scratch` is as above. */
    void (*keep_peak)(float* real, float* imaginary, float share, float* scratch, size_t bins,
                      size_t stride);
} bss_cell_kernels;

BSS_DECLARE_KERNELS(bss_cell_kernels);
