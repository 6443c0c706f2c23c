/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Correlates signals with references at every lag, by FFT, on segments spread over their length. */
#pragma once

#include "kernels/samples.h"
#include "math/fft.h"

typedef struct {
    const bss_sample_kernels* kernels;
    bss_fft *forward, *inverse;
    size_t size, max_lag, most_segments;
    size_t frames, segments;                     /* of the present references */
    float _Complex* references[BSS_MAX_SOURCES]; /* spectra, segment after segment */
    float _Complex *signal, *samples, *product, *sum;
    float* strengths;
} bss_lag_search;

void bss_lag_search_create(bss_lag_search* self, size_t references, size_t max_lag,
                           bss_arena* arena);

void bss_lag_search_set_references(bss_lag_search* self, bss_sample_type type,
                                   const float* const* references, size_t count, size_t frames);
/* As long as the references. */
void bss_lag_search_set_signal(bss_lag_search* self, bss_sample_type type, const float* signal);

/* Or else one block of at most twice `max_lag`, in which no frequency counts for more than it tells
 * of the lag: a carrier is as strong at any. */
void bss_lag_search_set_block(bss_lag_search* self, bss_sample_type type, const float* block,
                              size_t frames);
/* The one reference for that, from `max_lag` before the block to as far after, of which the first
 * `missing` frames are not given. */
void bss_lag_search_set_surroundings(bss_lag_search* self, bss_sample_type type,
                                     const float* reference, size_t frames, size_t missing);

/* About the squared correlation of signal[n] with reference[n - lag], to be indexed by the lag,
 * from -max_lag to max_lag. It lasts until the next call. */
const float* bss_lag_strengths(bss_lag_search* self, size_t reference);

/* The strongest lag within `limit` either way; of equals, the nearest to 0. */
int bss_strongest_lag(const float* strengths, size_t limit);
