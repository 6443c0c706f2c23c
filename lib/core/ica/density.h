/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A kernel density estimate of one signal, on a grid, and the score function that follows from it.
 *
 * A real signal's density lies along a line. A complex one's is taken to depend on the modulus
 * alone. The score is the gradient of the estimated entropy: minus the smoothed slope of log p. */
#pragma once

#include "ica/density_kernels.h"
#include "kernels/products.h"

/* In the order of BSS_KERNEL_NAMES. */
typedef enum {
    BSS_KERNEL_GAUSSIAN,
    BSS_KERNEL_EPANECHNIKOV,
    BSS_KERNEL_BIWEIGHT,
    BSS_KERNEL_TRIANGULAR,
    BSS_KERNEL_RECTANGULAR,
    /* Then in the order of BSS_SKEWED_KERNEL_NAMES. */
    BSS_KERNEL_GAMMA,
    BSS_KERNEL_LOGNORMAL,
    BSS_KERNEL_INVERSE_GAUSSIAN
} bss_kernel;

#define BSS_KERNEL_NAMES "gaussian|epanechnikov|biweight|triangular|rectangular"
#define BSS_SKEWED_KERNEL_NAMES "gamma|lognormal|inverse-gaussian"

typedef struct {
    const bss_density_kernels* loops;
    const bss_product_kernels* products;
    bss_kernel kernel;
    double bandwidth; /* the kernel's deviation over the signal's; 0 chooses it from the samples */
} bss_density_settings;

bss_density_settings bss_density_defaults(void);

typedef struct {
    bss_sample_type type;
    bss_grid grid;
    double deviation; /* the signal's root mean square */
    double samples;
    float counts[BSS_DENSITY_BINS];

    /* After bss_density_estimate(): */
    bss_knot score[BSS_DENSITY_BINS]; /* a Gaussian's would be the signal over its power */
    double entropy;                   /* in nats, of the signal scaled to unit power */
    double sharpness;                 /* Fisher information over a Gaussian's: 1 or more */
    double chance_slope; /* the part of the score's mean slope that is fitted to sampling noise */
} bss_density;

/* Empties the density and lays its grid out for a signal of zero mean and this deviation. */
void bss_density_begin(bss_density* density, bss_sample_type type, double deviation);
void bss_density_add(bss_density* density, const bss_density_settings* settings, const float* in,
                     size_t frames);

/* `least` is added to the density, of the signal scaled to unit power, before its logarithm. With 0
 * it is a small part of one sample's worth. */
void bss_density_estimate(bss_density* density, const bss_density_settings* settings, double least);
