/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A stretch of several signals, and the algebra on it. */
#pragma once

#include "base/arena.h"
#include "kernels/samples.h"
#include "math/matrix.h"

typedef struct {
    bss_sample_type type;
    size_t count, frames;
    float* at[BSS_MAX_CHANNELS];
} bss_signals;

/* Uninitialised; each signal starts on 64 bytes. */
bss_signals bss_signals_take(bss_arena* arena, bss_sample_type type, size_t count, size_t frames);

/* Refers to the caller's arrays, which must then only be read. */
bss_signals bss_signals_view(bss_sample_type type, const float* const* at, size_t count,
                             size_t frames);

/* From frame `from`, at most `frames` long. */
bss_signals bss_signals_part(const bss_signals* signals, size_t from, size_t frames);

static inline const float* const* bss_read(const bss_signals* signals)
{
    return (const float* const*)signals->at;
}

/* matrix (in - means), written into `room`, which must be long enough. `means` may be NULL. */
bss_signals bss_signals_mix(const bss_sample_kernels* kernels, const bss_matrix* matrix,
                            const bss_signals* in, const double _Complex* means,
                            const bss_signals* room);

/* The mean over time of a b^H. */
void bss_signals_correlate(const bss_sample_kernels* kernels, const bss_signals* a,
                           const bss_signals* b, bss_matrix* result);

/* The same for signal i of `a` and signal j of `b` alone. */
double _Complex bss_mean_product(const bss_sample_kernels* kernels, const bss_signals* a, size_t i,
                                 const bss_signals* b, size_t j);

/* The mean over time of |signal|^2. */
double bss_mean_power(const bss_sample_kernels* kernels, bss_sample_type type, const float* signal,
                      size_t frames);

/* Whether every frame is the same. */
bool bss_is_flat(const float* in, size_t frames, bss_sample_type type);
