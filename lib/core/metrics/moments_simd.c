/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "metrics/moments.h"

#include "base/numbers.h"
#include "kernels/vector.h"

enum {
    LANES = VF_LANES / 2,
    GROUP = 4,   /* signals that share each load of the other */
    PIECE = 1024 /* floats summed before they join the total, which keeps its rounding small */
};
typedef double vd __attribute__((vector_size(LANES * sizeof(double))));

/* The first `count` floats, or a whole vector of them; zeros fill the rest. */
VF_INLINE vd widen(const float* in, size_t count, size_t swap)
{
    vd wide;
    for (size_t lane = 0; lane < LANES; lane++) {
        wide[lane] = lane < count ? in[lane ^ swap] : 0;
    }
    return wide;
}

/* The sum of the even lanes, and of the odd as its imaginary part. */
VF_INLINE double complex sum_pairs(vd sums)
{
    double complex total = 0;
    for (size_t lane = 0; lane < LANES; lane += 2) {
        total += sums[lane] + I * sums[lane + 1];
    }
    return total;
}

static double complex mean(bss_sample_type type, const float* in, size_t frames)
{
    double complex total = 0;
    for (size_t at = 0; at < frames * type;) {
        const size_t end = bss_min(at + PIECE, frames * type);
        vd sums = {0};
        for (; at + LANES <= end; at += LANES) {
            sums += widen(in + at, LANES, 0);
        }
        total += sum_pairs(sums + widen(in + at, end - at, 0));
        at = end;
    }
    return (type == BSS_REAL ? creal(total) + cimag(total) : total) / (double)frames;
}

VF_INLINE void add_products(bss_sample_type type, size_t group, const float* const* a,
                            const float* b, size_t at, size_t count, vd* direct, vd* crossed)
{
    const vd y = widen(b + at, count, 0);
    const vd swapped = widen(b + at, count, type == BSS_COMPLEX);
    for (size_t i = 0; i < group; i++) {
        const vd x = widen(a[i] + at, count, 0);
        direct[i] += x * y;
        crossed[i] += x * swapped;
    }
}

VF_INLINE void correlate_group(bss_sample_type type, size_t group, const float* const* a,
                               const float* b, size_t at, size_t end, double complex* totals)
{
    vd direct[GROUP] = {{0}};
    vd crossed[GROUP] = {{0}};
    for (; at + LANES <= end; at += LANES) {
        add_products(type, group, a, b, at, LANES, direct, crossed);
    }
    if (at < end) {
        add_products(type, group, a, b, at, end - at, direct, crossed);
    }
    for (size_t i = 0; i < group; i++) {
        const double complex real = sum_pairs(direct[i]);
        const double complex imaginary = type == BSS_COMPLEX ? sum_pairs(crossed[i]) : 0;
        totals[i] += creal(real) + cimag(real) + I * (creal(imaginary) - cimag(imaginary));
    }
}

VF_INLINE void correlate_piece(bss_sample_type type, const float* const* a, size_t count,
                               const float* b, size_t at, size_t end, double complex* totals)
{
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        correlate_group(type, GROUP, a + i, b, at, end, totals + i);
    }
    for (; i < count; i++) {
        correlate_group(type, 1, a + i, b, at, end, totals + i);
    }
}

static void correlate(bss_sample_type type, const float* const* a, size_t count, const float* b,
                      size_t frames, double complex* means)
{
    memset(means, 0, count * sizeof *means);
    for (size_t at = 0; at < frames * type; at += PIECE) {
        const size_t end = bss_min(at + PIECE, frames * type);
        if (type == BSS_COMPLEX) {
            correlate_piece(BSS_COMPLEX, a, count, b, at, end, means);
        } else {
            correlate_piece(BSS_REAL, a, count, b, at, end, means);
        }
    }
    for (size_t i = 0; i < count; i++) {
        means[i] /= (double)frames;
    }
}

BSS_DEFINE_KERNELS(bss_moment_kernels) = {mean, correlate};
