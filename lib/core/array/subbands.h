/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The channels' covariance in narrow subbands of one block, from one long FFT of each.
 *
 * So long a transform keeps a carrier within its subband, and lets a further delay be tried by
 * turning the bins. */
#pragma once

#include "array/view.h"
#include "kernels/arrays.h"
#include "math/fft.h"

/* Tuned samples in a block, a power of two; and its bins in a subband. */
enum { BSS_SHORTEST_BLOCK = 1024, BSS_LONGEST_BLOCK = 32768, BSS_SUBBAND_BINS = 64 };
enum { BSS_BLOCK_SIZES = 6, BSS_MOST_SUBBANDS = BSS_LONGEST_BLOCK / BSS_SUBBAND_BINS };

/* Independent samples in a subband, under the sine taper. */
#define BSS_SUBBAND_CELLS (BSS_SUBBAND_BINS * 2.0 / 3)

/* From the lowest frequency up. */
typedef struct {
    size_t channels, count;
    double _Complex* sums; /* of x x^H, channels x channels for each */
    double* radians;       /* a frame, at the centroid of its power */
    double* powers;        /* of all the channels, each scaled to unit power in the block */
} bss_subbands;

bss_subbands bss_subbands_take(bss_arena* arena, size_t channels, size_t most);

static inline double _Complex* bss_subband(const bss_subbands* subbands, size_t index)
{
    return subbands->sums + index * subbands->channels * subbands->channels;
}

typedef struct {
    const bss_viewer* viewer;
    const bss_array_kernels* arrays;
    bss_fft* ffts[BSS_BLOCK_SIZES];
    bss_signals spectra, turned;
    double amplitudes[BSS_MAX_CHANNELS]; /* that the spectra were divided by */
    bss_band band;
    bool mirrored; /* the channels are real */
    bool is_turned;
    bss_subbands subbands;
} bss_block_analyser;

/* For blocks of up to `most` tuned samples, which the viewer must hold. */
bss_block_analyser bss_block_analyser_take(bss_arena* arena, const bss_viewer* viewer, size_t most);

/* Measures the subbands of a stretch that holds a block. */
void bss_analyse_block(bss_block_analyser* analyser, const bss_alignment* alignment,
                       const bss_channel_list* channels, bss_band band, bss_stretch stretch);

/* Measures them again, as they would be with these added to each row's delay and phase. */
void bss_turn_block(bss_block_analyser* analyser, const double* delays, const double* phases);

/* Where a bin lies, in radians a frame. */
double bss_block_radians(const bss_block_analyser* analyser, double bin);
/* Frames of delay that turn one subband a quarter of a cycle against the next. */
double bss_block_reach(const bss_block_analyser* analyser);
