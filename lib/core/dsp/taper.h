/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Window functions. They are called tapers here, since a window is a stretch of a stream. */
#pragma once

#include <stddef.h>

/* A sine taper at half overlap weighs all samples alike; Hann, its square, leaks far less. */
typedef enum {
    BSS_TAPER_RECTANGULAR,     /* highest sidelobe -13 dB */
    BSS_TAPER_SINE,            /* -23 dB */
    BSS_TAPER_HANN,            /* -31 dB */
    BSS_TAPER_BLACKMAN_HARRIS, /* -92 dB */
} bss_taper;

/* Symmetric about the middle of the `count` weights, where it would be 1. */
void bss_taper_fill(bss_taper taper, float* weights, size_t count);

/* Kaiser's window at the places first, first + step, ...: 1 at 0, and 0 beyond -1 and 1.
 * `beta` is from 0 to 12. */
void bss_kaiser_fill(double beta, double first, double step, float* weights, size_t count);
