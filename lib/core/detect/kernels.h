/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The loops over the waterfall's cells. */
#pragma once

#include "kernels/dispatch.h"

#include <complex.h>
#include <stddef.h>

typedef struct {
    /* The largest |in|^2, to within a factor of 2. `count` is a multiple of 16. */
    float (*peak_power)(const float complex* in, size_t count);
} bss_waterfall_kernels;

BSS_DECLARE_KERNELS(bss_waterfall_kernels);
