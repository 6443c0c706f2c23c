/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The short-time spectra of a window of channels, at the resolution that suits them.
 *
 * Slices overlap by half under a sine window, so the transform keeps power and noise stays white.
 * Complex signals have their bins from -1/2 cycle a sample up, real ones from 0. */
#pragma once

#include "dsp/stft.h"
#include "kernels/arrays.h"
#include "sparse/common.h"

enum {
    BSS_SHORTEST_SLICE = 64,
    BSS_LONGEST_SLICE = 2048,
    BSS_SLICE_SIZES = 6,
    /* Zeros on each side of a row of bins, so that a neighbour can always be read. */
    BSS_ROW_PADDING = 16,
};

typedef struct bss_cell_kernels bss_cell_kernels;

typedef struct {
    const bss_array_kernels* arrays;
    const bss_cell_kernels* kernels;
    size_t channels;
    bss_sample_type type;

    size_t frames;
    double scale; /* the input is this many times `samples`, once its mean is removed */
    float complex* samples[BSS_MAX_CHANNELS]; /* with zeros on each side */

    size_t size;   /* frames in a slice */
    size_t bins;   /* a multiple of the widest vector, so a real signal has a few mirrored ones */
    size_t stride; /* from one padded row to the next */
    size_t slices; /* slice t is centred on frame t * size / 2 */
    float* cells;  /* for each slice and channel, `bins` real parts and `bins` imaginary ones */
    float* power;  /* a padded row a slice: the mean of 3 x 3 cells, summed over the channels */

    bss_stft transforms[BSS_SLICE_SIZES];
    float complex* spectrum;
    float* raw_power;
} bss_spectrogram;

void bss_spectrogram_init(bss_spectrogram* spectrogram, bss_arena* arena, size_t channels,
                          bss_sample_type type, size_t most_frames);

/* The most floats that a padded row for each slice can come to. */
size_t bss_spectrogram_most_cells(size_t most_frames);

/* Takes frames [first, first + frames) of the input, less their mean, at about unit power. */
void bss_spectrogram_load(bss_spectrogram* spectrogram, const float* const* in, ptrdiff_t first,
                          size_t frames);

/* The slice size under which the frames loaded have the smallest L1 norm. */
size_t bss_spectrogram_sparsest_size(bss_spectrogram* spectrogram);

/* `size` is a power of two from BSS_SHORTEST_SLICE to BSS_LONGEST_SLICE. */
void bss_spectrogram_analyse(bss_spectrogram* spectrogram, size_t size);

/* Fills `power` from the cells. */
void bss_spectrogram_measure_power(bss_spectrogram* spectrogram);

/* Adds the `size` frames of a slice with these bins to `sum`. A real signal is the real part. */
void bss_spectrogram_synthesise(bss_spectrogram* spectrogram, const float* real,
                                const float* imaginary, float complex* sum);

static inline float* bss_spectrogram_row(const bss_spectrogram* spectrogram, float* rows,
                                         size_t row)
{
    return rows + row * spectrogram->stride + BSS_ROW_PADDING;
}

/* The real parts; the imaginary ones follow `bins` later. */
static inline float* bss_spectrogram_cells(const bss_spectrogram* spectrogram, size_t slice,
                                           size_t channel)
{
    return spectrogram->cells + (slice * spectrogram->channels + channel) * 2 * spectrogram->bins;
}

/* The bins that are no mirror image. */
static inline size_t bss_spectrogram_own_bins(const bss_spectrogram* spectrogram)
{
    return spectrogram->type == BSS_REAL ? spectrogram->size / 2 + 1 : spectrogram->size;
}

/* In cycles a sample. */
static inline double bss_spectrogram_frequency(const bss_spectrogram* spectrogram, double bin)
{
    return bin / (double)spectrogram->size - (spectrogram->type == BSS_REAL ? 0 : 0.5);
}
