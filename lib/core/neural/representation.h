/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cuts signals into lines of cells: runs of samples, or the spectra of half-overlapped segments.
 *
 * Either way a signal's cells hold the same energy as its samples. */
#pragma once

#include "dsp/stft.h"
#include "neural/shape.h"

typedef struct {
    size_t cells;  /* in a line */
    size_t margin; /* neighbours before and after them */
    size_t hop;    /* samples from one line to the next */
    size_t lead;   /* samples by which the first line starts ahead of the signal */
    /* For an STFT only. */
    bss_stft stft;
    float complex *segment, *spectrum;
} bss_representation;

/* The part of a signal that can be read, which may begin before samples[0]. The rest is zero. */
typedef struct {
    const float* samples;
    ptrdiff_t begin, end;
} bss_readable_part;

void bss_representation_init(bss_representation* representation, const bss_network_shape* shape,
                             bss_arena* arena);

float* bss_take_line(const bss_representation* representation, bss_arena* arena);

/* Fills the line, margins too, whose samples begin at `start`. */
void bss_analyse_line(const bss_representation* representation, bss_readable_part signal,
                      ptrdiff_t start, float* line);

/* The root mean square of the cells of several lines. */
float bss_line_level(const bss_representation* representation, float* const* lines, size_t count);

/* Turns cells, with no margins, into `hop` samples in their place. `tail` carries the rest of an
 * STFT segment over to the next call. */
void bss_synthesise_line(const bss_representation* representation, float complex* cells,
                         float complex* tail);
