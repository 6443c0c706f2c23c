/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Envelopes that are constant between jumps, as square pulses and radar phase codes give. */
#pragma once

#include "kernels/sweeps.h"

#include <stdbool.h>

enum { BSS_MAX_STEPS = 1024 };

typedef struct {
    size_t count;
    size_t edges[BSS_MAX_STEPS + 1]; /* step i is frames [edges[i], edges[i + 1]) */
    float complex levels[BSS_MAX_STEPS];
    double energy; /* of the fit */
} bss_steps;

/* Finds the jumps that each take more than `penalty` from the squared error. False if there are
 * more than `most`. `sums` is scratch for frames + 1 values. */
bool bss_steps_fit(bss_steps* steps, const float complex* signal, size_t frames, double penalty,
                   size_t most, float complex* sums);

/* The sweep that best explains how the signal turns within the steps. */
bss_sweep bss_steps_drift(const bss_steps* steps, const float complex* signal);

void bss_steps_write(const bss_steps* steps, float complex* signal);
