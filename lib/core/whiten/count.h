/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How many axes hold sources. From the weakest up, an axis is noise while, less what it holds of
 * the stronger ones, it is Gaussian, unrelated to them and no higher than the noise floor. */
#pragma once

#include "whiten/subspace.h"

/* Fills in the sources and the noise, for the estimator's components. */
void bss_count_sources(bss_subspace_estimator* estimator, bss_count_prior prior,
                       bss_subspace* subspace);

/* gaussianity.c: how far an axis's third and fourth cumulants are from a Gaussian's. */
typedef struct {
    double deviations;
    double size; /* of the largest */
} bss_cumulant;
/* `jointly` takes in those that tie it to the other axes, which show a weaker source. A
 * kurtosis from 0 up to `allowance` counts for nothing, and nor do a few wild samples. */
bss_cumulant bss_test_gaussianity(const bss_subspace_estimator* estimator, size_t axis,
                                  bool jointly, double allowance);

/* How far the kurtosis of the axes from this one on, taken together, is below a Gaussian's. */
bss_cumulant bss_joint_kurtosis(const bss_subspace_estimator* estimator, size_t first_axis);

/* shadows.c: an axis can hold stronger sources delayed, moving, mirrored or compressed. This takes
 * those out of its component, which stays at unit power, and returns the share that was left. */
enum { BSS_SHADOW_SIGNALS = 4 };
double bss_remove_shadows(bss_subspace_estimator* estimator, const bss_subspace* subspace,
                          size_t axis, double mirror);
