/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Guesses at the number of samples in a step. */
#pragma once

#include "dsp/line.h"

enum { BSS_PERIOD_SAMPLES = 8192, BSS_MAX_PERIOD_GUESSES = 34 };

bss_line_finder bss_period_finder_take(bss_arena* arena);

/* The likeliest first; none if the input is not oversampled. Returns their count. */
size_t bss_guess_periods(bss_line_finder* finder, const float* samples, size_t count,
                         double* periods);
