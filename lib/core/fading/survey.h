/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What can be told of a fading scene before anything is tracked. */
#pragma once

#include "dsp/line.h"
#include "dsp/stft.h"
#include "math/signals.h"

typedef struct {
    const bss_sample_kernels* samples;
    bss_stft stft;
    float complex* row;
    bss_signals plateau;
    bss_line_finder* lines;
} bss_fading_surveyor;

typedef struct {
    double correlation_time; /* frames for each independent sample of the signals */
    double floor; /* noise power on each channel, from beside the signals; 0 if none is seen */
} bss_spectrum_survey;

typedef struct {
    /* Directions that stand out from the weakest, which may itself hold a source. Those past the
     * fewest may be smear from motion, or DC; but sources with carriers look like both. */
    size_t fewest, most;
    double rests[BSS_MAX_CHANNELS]; /* the mean power in each direction from this one on */
    bss_matrix directions[2]; /* in the first block and the last: eigenvectors, times amplitudes */
} bss_rank_survey;

bss_fading_surveyor bss_fading_surveyor_take(bss_arena* arena, size_t channels);

bss_spectrum_survey bss_survey_spectrum(const bss_fading_surveyor* surveyor, const bss_signals* x);

bss_rank_survey bss_survey_rank(const bss_fading_surveyor* surveyor, const bss_signals* x,
                                const bss_spectrum_survey* spectrum);

/* Radians a frame: the carrier of the strongest rectilinear source, or NaN if there is none. */
double bss_survey_carrier(const bss_fading_surveyor* surveyor, const bss_signals* x, double power,
                          double correlation_time);
