/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Complex numbers in vectors. For *_simd.c files only. */
#pragma once

#include "kernels/vector.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

/* As they lie in memory, a complex number is a pair of lanes, and a vf holds this many. */
enum { VF_PAIRS = VF_LANES / 2 };

VF_INLINE vf vf_all_complex(float complex z)
{
    return vf_all_pairs(crealf(z), cimagf(z));
}

/* At most `count` complex numbers; the rest read as 0. */
VF_INLINE vf vf_load_pairs(const float complex* from, size_t count)
{
    return vf_load_some((const float*)from, 2 * count);
}

VF_INLINE void vf_store_pairs(float complex* to, vf v, size_t count)
{
    vf_store_some((float*)to, v, 2 * count);
}

/* Every other complex number of `a` and then of `b`. */
VF_INLINE vf vf_even_pairs(vf a, vf b)
{
#define VF_EVEN_PAIR(i) 2 * (i), 2 * (i) + 1
    return __builtin_shufflevector(a, b, VF_EACH_PAIR(VF_EVEN_PAIR));
}

VF_INLINE vf vf_odd_pairs(vf a, vf b)
{
#define VF_ODD_PAIR(i) 2 * (i) + 2, 2 * (i) + 3
    return __builtin_shufflevector(a, b, VF_EACH_PAIR(VF_ODD_PAIR));
}

VF_INLINE vf vf_conjugate(vf v)
{
    return v * vf_all_pairs(1, -1);
}

VF_INLINE vf vf_complex_multiply(vf a, vf b)
{
#define VF_REAL_TWICE(i) i, i
#define VF_IMAGINARY_TWICE(i) (i) + 1, (i) + 1
    const vf real = __builtin_shufflevector(b, b, VF_EACH_PAIR(VF_REAL_TWICE));
    const vf imaginary = __builtin_shufflevector(b, b, VF_EACH_PAIR(VF_IMAGINARY_TWICE));
    return a * real + vf_swap_pairs(a) * imaginary * vf_all_pairs(-1, 1);
}

/* a conj(b) */
VF_INLINE vf vf_times_conjugate(vf a, vf b)
{
    return vf_complex_multiply(a, vf_conjugate(b));
}

/* |v|^2, which a complex number has in both its lanes. */
VF_INLINE vf vf_power(bss_sample_type type, vf v)
{
    return type == BSS_REAL ? v * v : v * v + vf_swap_pairs(v * v);
}

VF_INLINE float complex vf_complex_sum(vf v)
{
    v = vf_sum_pairs(v);
    return __builtin_complex(v[0], v[1]);
}

/* VF_LANES complex numbers with their parts apart, which multiply without shuffling. */
typedef struct {
    vf re, im;
} vc;

/* At most `count` complex numbers; the rest read as 0. */
VF_INLINE vc vc_load_some(const float* from, size_t count)
{
    const vf low = vf_load_some(from, 2 * count);
    const vf high =
        count > VF_PAIRS ? vf_load_some(from + VF_LANES, 2 * count - VF_LANES) : vf_all(0);
    return (vc){vf_evens(low, high), vf_odds(low, high)};
}

VF_INLINE void vc_store(float* to, vc z)
{
    vf_store(to, vf_zip_low(z.re, z.im));
    vf_store(to + VF_LANES, vf_zip_high(z.re, z.im));
}

VF_INLINE void vc_store_some(float* to, vc z, size_t count)
{
    vf_store_some(to, vf_zip_low(z.re, z.im), 2 * count);
    if (count > VF_PAIRS) {
        vf_store_some(to + VF_LANES, vf_zip_high(z.re, z.im), 2 * count - VF_LANES);
    }
}

VF_INLINE vf vc_power(vc z)
{
    return z.re * z.re + z.im * z.im;
}
