/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/signals.h"

#include <string.h>

#include "base/numbers.h"

bss_signals bss_signals_take(bss_arena* arena, bss_sample_type type, size_t count, size_t frames)
{
    /* An odd number of cache lines apart, so that the signals fall in different cache sets. */
    enum { PAGE_FLOATS = 1024, STAGGER_FLOATS = 5 * 16 };
    const size_t stride = bss_round_up(frames * type, PAGE_FLOATS) + STAGGER_FLOATS;
    bss_signals signals = {type, count, frames, {NULL}};
    float* memory = bss_arena_take_raw(arena, count * stride, sizeof(float));
    for (size_t i = 0; memory && i < count; i++) {
        signals.at[i] = memory + i * stride;
    }
    return signals;
}

bss_signals bss_signals_view(bss_sample_type type, const float* const* at, size_t count,
                             size_t frames)
{
    bss_signals signals = {type, count, frames, {NULL}};
    for (size_t i = 0; i < count; i++) {
        signals.at[i] = (float*)at[i];
    }
    return signals;
}

bss_signals bss_signals_part(const bss_signals* signals, size_t from, size_t frames)
{
    bss_signals part = *signals;
    part.frames = bss_min(frames, signals->frames - from);
    for (size_t i = 0; i < part.count; i++) {
        part.at[i] += from * part.type;
    }
    return part;
}

bss_signals bss_signals_mix(const bss_sample_kernels* kernels, const bss_matrix* matrix,
                            const bss_signals* in, const double complex* means,
                            const bss_signals* room)
{
    double complex offsets[BSS_MAX_CHANNELS] = {0};
    for (size_t r = 0; means && r < matrix->rows; r++) {
        for (size_t c = 0; c < matrix->columns; c++) {
            offsets[r] -= BSS_AT(matrix, r, c) * means[c];
        }
    }
    bss_signals out = *room;
    out.count = matrix->rows;
    out.frames = in->frames;
    kernels->mix(in->type, matrix->at, offsets, matrix->rows, matrix->columns, bss_read(in), out.at,
                 in->frames);
    return out;
}

void bss_signals_correlate(const bss_sample_kernels* kernels, const bss_signals* a,
                           const bss_signals* b, bss_matrix* result)
{
    result->rows = a->count;
    result->columns = b->count;
    kernels->correlate(a->type, bss_read(a), a->count, bss_read(b), b->count, a->frames,
                       result->at);
    bss_matrix_scale(result, 1 / (double)bss_max(a->frames, 1));
}

double complex bss_mean_product(const bss_sample_kernels* kernels, const bss_signals* a, size_t i,
                                const bss_signals* b, size_t j)
{
    double complex sum = 0;
    kernels->correlate(a->type, bss_read(a) + i, 1, bss_read(b) + j, 1, a->frames, &sum);
    return sum / (double)bss_max(a->frames, 1);
}

double bss_mean_power(const bss_sample_kernels* kernels, bss_sample_type type, const float* signal,
                      size_t frames)
{
    return kernels->energy(signal, frames * type) / (double)bss_max(frames, 1);
}

bool bss_is_flat(const float* in, size_t frames, bss_sample_type type)
{
    return frames < 2 || memcmp(in, in + type, (frames - 1) * type * sizeof *in) == 0;
}
