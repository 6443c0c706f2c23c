/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What every step of the multi-tap separator needs to know of the samples at hand. */
#pragma once

#include "base/workers.h"
#include "dsp/line.h"
#include "echo/kernels.h"
#include "kernels/samples.h"

enum { BSS_ECHO_LINE_BINS = 1024 };

typedef struct {
    const bss_sample_kernels* samples;
    const bss_echo_kernels* kernels;
    bss_line_finder* line_finder; /* of BSS_ECHO_LINE_BINS, for real signals only */
    bss_sample_type type;
    size_t frames;
    bss_workers* workers;
} bss_echo_window;

/* The mean of a * conj(b) over the window. */
static inline double complex bss_echo_mean_product(const bss_echo_window* window, const float* a,
                                                   const float* b)
{
    double complex sum = 0;
    window->samples->correlate(window->type, &a, 1, &b, 1, window->frames, &sum);
    return sum / (double)window->frames;
}
