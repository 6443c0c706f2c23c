/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the separator believes about the channel: x = A s + white noise, with A perhaps moving. */
#pragma once

#include "math/signals.h"

typedef struct {
    size_t sources;
    /* Square. The first `sources` columns are A, for sources of unit power. The rest span what is
     * left, and are scaled so that noise along them has unit power. */
    bss_matrix basis;
    /* The basis moves as basis * exp(motion * frames). */
    bss_matrix motion;
    bool moving;
    bool is_white;       /* a full array of white signals, whose spectra tell nothing */
    double noise;        /* power on each channel; 0 if unknown */
    double noise_crest;  /* its level under the signals, over that: above 1 if it is filtered */
    size_t noisy_spares; /* spare columns that hold noise; duplicated channels give empty ones */
} bss_model;

/* `mixing` is channels x sources; `rank` is that of the channels' covariance. */
void bss_model_start(bss_model* model, const bss_matrix* mixing, double noise, size_t rank);

/* A, as it will be `frames` from now. */
void bss_model_mixing(const bss_model* model, double frames, bss_matrix* mixing);

/* The inverse of the basis then: it gives each source free of the others, and then the spares. */
void bss_model_unmixing(const bss_model* model, double frames, bss_matrix* unmixing);

/* Applies that inverse to channels whose samples are `decimation` frames apart, and whose middle
 * is now. */
bss_signals bss_model_resolve(const bss_model* model, const bss_sample_kernels* samples,
                              const bss_signals* channels, size_t decimation,
                              const bss_signals* scratch);

/* Absorbs `leak`, whose entry (i, j) is how much of source j shows in output i. */
void bss_model_correct(bss_model* model, const bss_matrix* leak);
/* The same for a leak that grows by this much a frame. */
void bss_model_speed_up(bss_model* model, const bss_matrix* change);
void bss_model_advance(bss_model* model, double frames);
void bss_model_scale_source(bss_model* model, size_t source, double complex factor);

/* The MMSE combiner for sources of these powers. `shares` gets the part of each output's power that
 * is its own source. Each row is scaled to give that source a gain of the root of its share. */
void bss_mmse_combiner(const bss_matrix* mixing, const double* powers, double noise,
                       bss_matrix* combiner, double* shares);

/* Frames over which a moving channel is taken as still. */
enum { BSS_STILL_FRAMES = 256 };
