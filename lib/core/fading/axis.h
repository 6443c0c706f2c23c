/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rectilinear sources, such as BPSK, AM and OOK, are a real signal on a carrier.
 *
 * Two on one carrier cannot be told by their envelopes: s1 + j s2 looks like clean QPSK. So each is
 * denoised along its own axis in the complex plane. */
#pragma once

#include "kernels/products.h"

typedef struct {
    double complex direction; /* of the axis at the first frame; its sign is arbitrary */
    double straightness;      /* |E y^2| / E |y|^2: 1 on a line, 0 on a circle */
    double carrier_error;     /* radians a frame */
} bss_axis;

/* Chance gives a circular source 0.35 in a block of 12 independent samples. */
#define BSS_LEAST_STRAIGHTNESS 0.55

/* `carrier` is in radians a frame. Writes the real signal that lies along the axis at the start of
 * `along`, which needs room for as many complex frames. */
bss_axis bss_project_on_axis(const bss_product_kernels* kernels, const float* y, double carrier,
                             float* along, size_t frames);

/* Puts a real signal, plus an offset, back on the axis and the carrier. */
void bss_return_to_axis(const bss_product_kernels* kernels, const bss_axis* axis, double carrier,
                        const float* along, float offset, float* y, size_t frames);
