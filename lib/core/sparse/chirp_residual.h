/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One window of the channels, less the chirps that have been fitted to it. */
#pragma once

#include "kernels/arrays.h"
#include "kernels/samples.h"
#include "math/fft.h"
#include "sparse/common.h"
#include "sparse/steps.h"

enum { BSS_CHIRP_MIN_FRAMES = 32, BSS_CHIRP_FFT_SIZES = 24 };

/* One sweep of one transmitter. It adds gains * waveform to the channels over [start, end), or the
 * real part of that to real channels. */
typedef struct {
    size_t start, end;
    bss_sweep sweep; /* counted from the window's first frame */
    bss_direction gains;
    /* NULL for a plain chirp, whose waveform is its sweep. For a modulated one it is indexed like
     * the window, and the gains have unit length. */
    float complex* waveform;
    double width;  /* of a modulated chirp's main lobe, each way, in cycles a sample */
    double energy; /* over all channels */
    double floor;  /* the power a sample of white noise as strong as what lies around it */
    bool was_modulated;
    int round; /* of the pursuit that found it */
} bss_chirp;

typedef struct {
    const bss_sweep_kernels* kernels;
    const bss_array_kernels* arrays;
    const bss_sample_kernels* samples;
    size_t channels;
    bss_sample_type type;
    size_t frames;
    double scale;                        /* the input is this many times `at` */
    float complex* at[BSS_MAX_CHANNELS]; /* complex even if the input is real */

    /* Scratch, with room for the longest FFT. */
    float complex *carrier, *beam, *spectrum;
    float complex* sums;
    float* power;
    bss_steps steps;
    bss_fft* forward[BSS_CHIRP_FFT_SIZES]; /* by the logarithm of their size */
    bss_fft* inverse[BSS_CHIRP_FFT_SIZES];
} bss_chirp_residual;

void bss_chirp_residual_init(bss_chirp_residual* residual, bss_arena* arena, size_t channels,
                             bss_sample_type type, size_t most_frames);

/* Starts afresh from frames [first, first + frames) of the input, scaled to unit power. */
void bss_chirp_residual_load(bss_chirp_residual* residual, const float* const* in, ptrdiff_t first,
                             size_t frames);

/* A real chirp is half at its own frequency and half at the mirror image. Whatever is measured
 * against a sweep is multiplied by this, to give the whole amplitude. */
static inline double bss_chirp_analytic_gain(const bss_chirp_residual* residual)
{
    return residual->type == BSS_REAL ? 2 : 1;
}

/* The FFT size for an envelope of this many frames, with room to run on past both ends. */
static inline size_t bss_chirp_padded_size(size_t frames)
{
    return bss_next_power_of_two(bss_max(frames + frames / 4, BSS_CHIRP_MIN_FRAMES));
}

/* Leaves frames [start, end) of the sweep at the front of residual->carrier, and returns that. */
const float complex* bss_chirp_carrier(bss_chirp_residual* residual, bss_sweep sweep, size_t start,
                                       size_t end);

/* Frames [start, chirp->end) of its waveform, valid until the next carrier is made. */
const float complex* bss_chirp_waveform(bss_chirp_residual* residual, const bss_chirp* chirp,
                                        size_t start);

/* Adds `sign` times the chirp to the residual. */
void bss_chirp_add(bss_chirp_residual* residual, const bss_chirp* chirp, double sign);

/* Leaves direction^H residual over [start, end), times the analytic gain, in residual->beam. */
void bss_chirp_beamform(bss_chirp_residual* residual, const bss_direction* direction, size_t start,
                        size_t end);

/* Transforms `size` samples of the beam into residual->spectrum, and their power into ->power. */
void bss_chirp_transform(bss_chirp_residual* residual, size_t size);

/* The mean power of the noise in bins first, first + step, ... of residual->power, `count` of them
 * round a circle of `size`. It is taken from their median, which a few signals do not move. */
double bss_chirp_noise_in_bins(const bss_chirp_residual* residual, size_t size, ptrdiff_t first,
                               ptrdiff_t step, size_t count);

/* The run of [from, to) with the largest sum of scores, which start at residual->power[0]. It gains
 * `bonus` for each end of the window that it reaches. Becomes the chirp's [start, end). */
void bss_chirp_best_run(const bss_chirp_residual* residual, size_t from, size_t to, double bonus,
                        bss_chirp* chirp);

/* The chirp's frames, and half as many again on each side where the window has them. */
void bss_chirp_surroundings(const bss_chirp_residual* residual, const bss_chirp* chirp,
                            size_t* from, size_t* to);
