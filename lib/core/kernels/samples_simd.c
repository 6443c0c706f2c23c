/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Real and complex share each loop: `type` is a constant wherever one is inlined. */
#include "kernels/samples.h"

#include "base/numbers.h"
#include "kernels/complex_vector.h"

/* Rows that are worked on together, so that each load serves them all. */
enum { ROW_GROUP = 4 };
/* Floats a channel in one piece: few enough to stay in cache and to sum in single precision. */
enum { PIECE = 2048 };

/* Calls function(type, group, ...) with the first two as constants. */
#define WITH_GROUP(function, type, group, ...)                                                     \
    ((group) == 1   ? function(type, 1, __VA_ARGS__)                                               \
     : (group) == 2 ? function(type, 2, __VA_ARGS__)                                               \
     : (group) == 3 ? function(type, 3, __VA_ARGS__)                                               \
                    : function(type, ROW_GROUP, __VA_ARGS__))
#define SPECIALISED(function, type, group, ...)                                                    \
    ((type) == BSS_REAL ? WITH_GROUP(function, BSS_REAL, group, __VA_ARGS__)                       \
                        : WITH_GROUP(function, BSS_COMPLEX, group, __VA_ARGS__))

static size_t copy_finite(float* to, const float* from, size_t count, float limit)
{
    vi refused = {0};
    for (size_t i = 0; i < count; i += VF_LANES) {
        const vf v = vf_load_some(from + i, count - i);
        const vi fine = vf_abs(v) <= limit;
        refused += fine + 1;
        vf_store_some(to + i, (vf)((vi)v & fine), count - i);
    }
    size_t total = 0;
    for (int lane = 0; lane < VF_LANES; lane++) {
        total += (size_t)refused[lane];
    }
    return total;
}

typedef struct {
    size_t columns; /* that count: a diagonal matrix has few */
    const float* in[BSS_MAX_CHANNELS];
    vf offsets[ROW_GROUP];
    float parts[BSS_MAX_CHANNELS][2][ROW_GROUP]; /* real and imaginary */
} row_weights;

/* One vector of `count` floats, or two whole ones, which share the loads of the weights. */
VF_INLINE void mix_vectors(bss_sample_type type, size_t group, size_t vectors,
                           const row_weights* weights, float* const* out, size_t at, size_t count)
{
    vf sums[ROW_GROUP][2];
    for (size_t r = 0; r < group; r++) {
        sums[r][0] = sums[r][1] = weights->offsets[r];
    }
    for (size_t c = 0; c < weights->columns; c++) {
        vf x[2];
        for (size_t v = 0; v < vectors; v++) {
            x[v] = vf_load_some(weights->in[c] + at + v * VF_LANES, count);
        }
        for (size_t part = 0; part < type; part++) {
            for (size_t r = 0; r < group; r++) {
                for (size_t v = 0; v < vectors; v++) {
                    sums[r][v] += weights->parts[c][part][r] * x[v];
                }
            }
            for (size_t v = 0; v < vectors; v++) {
                x[v] = vf_swap_pairs(x[v]) * vf_all_pairs(-1, 1); /* times j */
            }
        }
    }
    for (size_t r = 0; r < group; r++) {
        float* const row = out[r] + at;
        for (size_t v = 0; v < vectors; v++) {
            vf_store_some(row + v * VF_LANES, sums[r][v], count);
        }
    }
}

VF_INLINE void mix_rows(bss_sample_type type, size_t group, const double complex* matrix,
                        const double complex* offsets, size_t columns, const float* const* in,
                        float* const* out, size_t at, size_t end)
{
    row_weights weights;
    for (size_t r = 0; r < group; r++) {
        const double complex offset = offsets ? offsets[r] : 0;
        weights.offsets[r] = vf_all_pairs(
            (float)creal(offset), (float)(type == BSS_REAL ? creal(offset) : cimag(offset)));
    }
    weights.columns = 0;
    for (size_t c = 0; c < columns; c++) {
        bool counts = false;
        for (size_t r = 0; r < group; r++) {
            const double complex weight = matrix[r * columns + c];
            weights.parts[weights.columns][0][r] = (float)creal(weight);
            weights.parts[weights.columns][1][r] = (float)cimag(weight);
            counts |= weight != 0;
        }
        weights.in[weights.columns] = in[c];
        weights.columns += counts;
    }
    for (; at + 2 * VF_LANES <= end; at += 2 * VF_LANES) {
        mix_vectors(type, group, 2, &weights, out, at, VF_LANES);
    }
    for (; at < end; at += VF_LANES) {
        mix_vectors(type, group, 1, &weights, out, at, end - at);
    }
}

static void mix(bss_sample_type type, const double complex* matrix, const double complex* offsets,
                size_t rows, size_t columns, const float* const* in, float* const* out,
                size_t frames)
{
    const size_t floats = frames * type;
    for (size_t at = 0; at < floats; at += PIECE) {
        for (size_t r = 0; r < rows; r += ROW_GROUP) {
            SPECIALISED(mix_rows, type, rows - r, matrix + r * columns,
                        offsets ? offsets + r : NULL, columns, in, out + r, at,
                        bss_min(at + PIECE, floats));
        }
    }
}

enum { MOST_COLUMNS = 2 };

/* Columns that are worked on together: as many as leave their sums in registers. */
static size_t column_group(bss_sample_type type)
{
    return type == BSS_REAL || VF_LANES > 8 ? MOST_COLUMNS : 1;
}

typedef vf tile[MOST_COLUMNS][ROW_GROUP];

VF_INLINE void correlate_vector(bss_sample_type type, size_t group, const float* const* a,
                                const float* const* b, size_t at, size_t count, tile direct,
                                tile crossed)
{
    for (size_t r = 0; r < group; r++) {
        const vf x = vf_in_register(vf_load_some(a[r] + at, count));
        for (size_t c = 0; c < column_group(type); c++) {
            const vf y = vf_load_some(b[c] + at, count);
            direct[c][r] += x * y;
            crossed[c][r] += x * vf_swap_pairs(y);
        }
    }
}

VF_INLINE void correlate_tile(bss_sample_type type, size_t group, const float* const* a,
                              const float* const* b, size_t wanted, size_t at, size_t end,
                              double complex* totals, size_t stride)
{
    const float* const columns[MOST_COLUMNS] = {b[0], b[wanted - 1]};
    tile direct = {{{0}}};
    tile crossed = {{{0}}};
    for (; at + VF_LANES <= end; at += VF_LANES) {
        correlate_vector(type, group, a, columns, at, VF_LANES, direct, crossed);
    }
    if (at < end) {
        correlate_vector(type, group, a, columns, at, (end - at) % VF_LANES, direct, crossed);
    }
    const vf signs = vf_all_pairs(-1, 1);
#pragma GCC unroll 2
    for (size_t c = 0; c < column_group(type); c++) {
        const vf real = vf_sum_each(direct[c][0], direct[c][1], direct[c][2], direct[c][3]);
        const vf imaginary = vf_sum_each(crossed[c][0] * signs, crossed[c][1] * signs,
                                         crossed[c][2] * signs, crossed[c][3] * signs);
        for (size_t r = 0; r < group && c < wanted; r++) {
            totals[r * stride + c] +=
                __builtin_complex(real[r], type == BSS_COMPLEX ? imaginary[r] : 0);
        }
    }
}

static void correlate(bss_sample_type type, const float* const* a, size_t rows,
                      const float* const* b, size_t columns, size_t frames, double complex* sums)
{
    const bool hermitian = a == b && rows == columns;
    const size_t floats = frames * type;
    memset(sums, 0, rows * columns * sizeof *sums);
    for (size_t at = 0; at < floats; at += PIECE) {
        for (size_t r = 0; r < rows; r += ROW_GROUP) {
            for (size_t c = hermitian ? r : 0; c < columns; c += column_group(type)) {
                SPECIALISED(correlate_tile, type, rows - r, a + r, b + c,
                            bss_min(column_group(type), columns - c), at,
                            bss_min(at + PIECE, floats), sums + r * columns + c, columns);
            }
        }
    }
    for (size_t r = 0; hermitian && r < rows; r++) {
        sums[r * columns + r] = creal(sums[r * columns + r]);
        for (size_t c = 0; c < r; c++) {
            sums[r * columns + c] = conj(sums[c * columns + r]);
        }
    }
}

/* Of the even floats and of the odd ones, or of their squares. */
VF_INLINE double complex add_up(bool squares, const float* in, size_t floats)
{
    enum { CHAINS = 4 }; /* of additions, so that none waits for the last */
    double complex total = 0;
    for (size_t at = 0; at < floats;) {
        const size_t end = bss_min(at + PIECE, floats);
        vf sums[CHAINS] = {{0}};
        for (; at + CHAINS * VF_LANES <= end; at += CHAINS * VF_LANES) {
            for (size_t k = 0; k < CHAINS; k++) {
                const vf v = vf_load(in + at + k * VF_LANES);
                sums[k] += squares ? v * v : v;
            }
        }
        for (; at < end; at += VF_LANES) {
            const vf v = vf_load_some(in + at, end - at);
            sums[0] += squares ? v * v : v;
        }
        total += vf_complex_sum(sums[0] + sums[1] + (sums[2] + sums[3]));
    }
    return total;
}

static double complex sum(bss_sample_type type, const float* in, size_t frames)
{
    const double complex total = add_up(false, in, frames * type);
    return type == BSS_REAL ? creal(total) + cimag(total) : total;
}

static double energy(const float* in, size_t count)
{
    const double complex total = add_up(true, in, count);
    return creal(total) + cimag(total);
}

BSS_DEFINE_KERNELS(bss_sample_kernels) = {copy_finite, mix, correlate, sum, energy};
