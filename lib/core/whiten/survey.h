/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A first look at some channels: their principal axes, the noise, and how many sources there are.
 */
#pragma once

#include "dsp/spectra.h"

/* Frames that the noise and the count are judged from: plenty, and the most. */
enum { BSS_JUDGED_FRAMES = 16384, BSS_MOST_JUDGED_FRAMES = 32768 };

typedef struct {
    size_t rank;    /* axes that hold anything; zero and duplicated channels add none */
    size_t sources; /* axes that hold more than noise */
    double noise;   /* power on each channel; 0 if it cannot be told from the sources */
    double powers[BSS_MAX_CHANNELS]; /* along each axis, falling */
    bss_matrix axes;                 /* unit columns */
} bss_survey;

typedef struct {
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    bss_signals components; /* after a survey: unit power along each axis, over the frames judged */
    bss_cross_spectra spectra; /* of the components */
    bss_signals room, moments;
} bss_surveyor;

bss_surveyor bss_surveyor_take(bss_arena* arena, bss_sample_type type, size_t channels);

/* The axes come from all of `channels`, less their `means`; the rest from the first `judged`
 * frames. With `sources` above 0 there are at least that many, as far as the rank allows. */
void bss_survey_channels(bss_surveyor* surveyor, const bss_signals* channels,
                         const double complex* means, size_t judged, size_t sources,
                         bss_survey* survey);

/* Weak or nearly Gaussian sources can pass for noise. This raises the last survey's count toward
 * the `sources` expected, over every axis that the others or an empty band do not show to be noise.
 */
void bss_survey_expect(const bss_surveyor* surveyor, size_t sources, bss_survey* survey);

/* Takes the channels to their `outputs` strongest components, uncorrelated and of unit power.
 * Rows beyond the rank are zero. */
void bss_survey_whitening(const bss_survey* survey, size_t outputs, bss_matrix* whitening);

void bss_channel_means(const bss_sample_kernels* samples, const bss_signals* channels,
                       double complex* means);
