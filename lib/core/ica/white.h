/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the methods on whitened signals share. */
#pragma once

#include "base/random.h"
#include "kernels/products.h"
#include "math/entries.h"
#include "math/signals.h"

/* A row for a method's option table. */
#define BSS_START_SEED_OPTION                                                                      \
    {                                                                                              \
        "seed", BSS_OPTION_INTEGER, 0, 0, UINT32_MAX, NULL, "picks the random start"               \
    }

/* A start for an iterative method. The principal axes themselves are a poor one: under a symmetric
 * mixing matrix they lie exactly between the sources, where every gradient vanishes. */
void bss_random_rotation(bss_random* random, bss_sample_type type, size_t size,
                         bss_matrix* rotation);

/* Gives each output of whitened signals unit power. */
void bss_normalise_rows(bss_matrix* rows);

/* E[z z^T] */
void bss_pseudo_covariance(const bss_product_kernels* products, const bss_signals* white,
                           bss_matrix* pseudo);
