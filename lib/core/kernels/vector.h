/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Vectors as wide as the instruction set being compiled for. For *_simd.c files only. */
#pragma once

#include "kernels/dispatch.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VF_LANES 16
#define VF_EACH_PAIR(f) f(0), f(2), f(4), f(6), f(8), f(10), f(12), f(14)
#define VF_EACH_QUAD(f) f(0), f(4), f(8), f(12)
#elif defined(__AVX2__)
#define VF_LANES 8
#define VF_EACH_PAIR(f) f(0), f(2), f(4), f(6)
#define VF_EACH_QUAD(f) f(0), f(4)
#define VF_BUILTIN(name) __builtin_ia32_##name##256
#define VF_MIDDLE_SWAPPED 0xd8 /* pairs 0, 2, 1, 3 */
#else
#define VF_LANES 4
#define VF_EACH_PAIR(f) f(0), f(2)
#define VF_EACH_QUAD(f) f(0)
#ifdef __SSE2__
#define VF_BUILTIN(name) __builtin_ia32_##name
#endif
#endif

typedef float vf __attribute__((vector_size(VF_LANES * sizeof(float))));
/* Comparing two vf gives a vi: -1 where true, else 0. */
typedef int32_t vi __attribute__((vector_size(VF_LANES * sizeof(int32_t))));
typedef uint32_t vu __attribute__((vector_size(VF_LANES * sizeof(uint32_t))));
/* The same bits, for moving pairs of lanes as one. */
typedef double vd __attribute__((vector_size(sizeof(vf))));

#if !defined(__clang__) && __GNUC__ < 12
#define __builtin_shufflevector(a, b, ...) __builtin_shuffle(a, b, (vi){__VA_ARGS__})
#endif

#define VF_INLINE static inline __attribute__((always_inline, unused))

VF_INLINE vf vf_load(const float* from)
{
    vf v;
    memcpy(&v, from, sizeof v);
    return v;
}

VF_INLINE void vf_store(float* to, vf v)
{
    memcpy(to, &v, sizeof v);
}

/* 0, 1, 2, ... */
VF_INLINE vf vf_ramp(void)
{
#define VF_COUNTING(i) i, (i) + 1
    return (vf){VF_EACH_PAIR(VF_COUNTING)};
}

/* At most `count` lanes, for a loop whose length is no multiple of the width; the rest read as 0.
 * A call of memcpy would push the loop's sums out of their registers. */
VF_INLINE vf vf_load_some(const float* from, size_t count)
{
    if (__builtin_expect(count >= VF_LANES, 1)) {
        return vf_load(from);
    }
#if VF_LANES == 16
    return __builtin_ia32_loadups512_mask(from, (vf){0}, (uint16_t)((1U << count) - 1));
#elif VF_LANES == 8
    return VF_BUILTIN(maskloadps)((const vf*)from, vf_ramp() < (float)(int)count);
#else
    return (vf){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

VF_INLINE void vf_store_some(float* to, vf v, size_t count)
{
    if (__builtin_expect(count >= VF_LANES, 1)) {
        vf_store(to, v);
        return;
    }
#if VF_LANES == 16
    __builtin_ia32_storeups512_mask(to, v, (uint16_t)((1U << count) - 1));
#elif VF_LANES == 8
    VF_BUILTIN(maskstoreps)((vf*)to, vf_ramp() < (float)(int)count, v);
#else
    for (size_t lane = 0; lane + 1 < VF_LANES; lane++) {
        if (lane < count) {
            to[lane] = v[lane];
        }
    }
#endif
}

/* For a loaded value with several uses, which GCC would load again for each. */
VF_INLINE vf vf_in_register(vf v)
{
#ifdef __x86_64__
    __asm__("" : "+v"(v));
#endif
    return v;
}

VF_INLINE vf vf_all(float value)
{
    return value - (vf){0};
}

VF_INLINE vf vf_select(vi mask, vf yes, vf no)
{
    return (vf)((mask & (vi)yes) | (~mask & (vi)no));
}

/* Both give `b` where `a` is NaN. GCC would make a comparison and a blend of the plain form. */
VF_INLINE vf vf_min(vf a, vf b)
{
#if VF_LANES == 16
    return _mm512_min_ps(a, b);
#elif defined(VF_BUILTIN)
    return VF_BUILTIN(minps)(a, b);
#else
    return vf_select(a < b, a, b);
#endif
}

VF_INLINE vf vf_max(vf a, vf b)
{
#if VF_LANES == 16
    return _mm512_max_ps(a, b);
#elif defined(VF_BUILTIN)
    return VF_BUILTIN(maxps)(a, b);
#else
    return vf_select(a > b, a, b);
#endif
}

VF_INLINE vf vf_abs(vf v)
{
    return (vf)((vi)v & INT32_MAX);
}

VF_INLINE vf vf_sqrt(vf v)
{
    for (int i = 0; i < VF_LANES; i++) {
        v[i] = __builtin_sqrtf(v[i]);
    }
    return v;
}

VF_INLINE vi vf_truncate(vf v)
{
    return __builtin_convertvector(v, vi);
}

VF_INLINE vf vf_from_integers(vi v)
{
    return __builtin_convertvector(v, vf);
}

/* A complex number is a pair of lanes. */
VF_INLINE vf vf_all_pairs(float even, float odd)
{
#define VF_THE_PAIR(i) even, odd
    return (vf){VF_EACH_PAIR(VF_THE_PAIR)};
}

VF_INLINE vf vf_swap_pairs(vf v)
{
#define VF_SWAPPED(i) (i) + 1, i
    return __builtin_shufflevector(v, v, VF_EACH_PAIR(VF_SWAPPED));
}

/* In each four lanes: the even ones of `a` and then of `b`. That is one quick shuffle at any width.
 */
VF_INLINE vf vf_quad_evens(vf a, vf b)
{
#define VF_QUAD_EVENS(i) i, (i) + 2, (i) + VF_LANES, (i) + VF_LANES + 2
    return __builtin_shufflevector(a, b, VF_EACH_QUAD(VF_QUAD_EVENS));
}

VF_INLINE vf vf_quad_odds(vf a, vf b)
{
#define VF_QUAD_ODDS(i) (i) + 1, (i) + 3, (i) + VF_LANES + 1, (i) + VF_LANES + 3
    return __builtin_shufflevector(a, b, VF_EACH_QUAD(VF_QUAD_ODDS));
}

/* The even lanes of `a` and then of `b`: the real parts of VF_LANES complex numbers. On AVX2 the
 * plain form takes twice as long. */
VF_INLINE vf vf_evens(vf a, vf b)
{
#if VF_LANES == 8
    return (vf)VF_BUILTIN(permdf)((vd)vf_quad_evens(a, b), VF_MIDDLE_SWAPPED);
#else
#define VF_EVEN(i) 2 * (i), 2 * (i) + 2
    return __builtin_shufflevector(a, b, VF_EACH_PAIR(VF_EVEN));
#endif
}

VF_INLINE vf vf_odds(vf a, vf b)
{
#if VF_LANES == 8
    return (vf)VF_BUILTIN(permdf)((vd)vf_quad_odds(a, b), VF_MIDDLE_SWAPPED);
#else
#define VF_ODD(i) 2 * (i) + 1, 2 * (i) + 3
    return __builtin_shufflevector(a, b, VF_EACH_PAIR(VF_ODD));
#endif
}

/* The inverse of vf_evens and vf_odds: the first and the second vector of pairs. */
VF_INLINE vf vf_zip_low(vf evens, vf odds)
{
#define VF_LOW(i) (i) / 2, (i) / 2 + VF_LANES
    return __builtin_shufflevector(evens, odds, VF_EACH_PAIR(VF_LOW));
}

VF_INLINE vf vf_zip_high(vf evens, vf odds)
{
#define VF_HIGH(i) ((i) + VF_LANES) / 2, ((i) + VF_LANES) / 2 + VF_LANES
    return __builtin_shufflevector(evens, odds, VF_EACH_PAIR(VF_HIGH));
}

/* Lane i gets the sum of every fourth lane from i. */
VF_INLINE vf vf_sum_quads(vf v)
{
#define VF_ACROSS_8(i) (i) ^ 8, ((i) + 1) ^ 8
#define VF_ACROSS_4(i) (i) ^ 4, ((i) + 1) ^ 4
#if VF_LANES > 8
    v += __builtin_shufflevector(v, v, VF_EACH_PAIR(VF_ACROSS_8));
#endif
#if VF_LANES > 4
    v += __builtin_shufflevector(v, v, VF_EACH_PAIR(VF_ACROSS_4));
#endif
    return v;
}

/* Lane 0 gets the sum of the even lanes, and lane 1 that of the odd ones. */
VF_INLINE vf vf_sum_pairs(vf v)
{
#define VF_ACROSS_2(i) (i) ^ 2, ((i) + 1) ^ 2
    v = vf_sum_quads(v);
    return v + __builtin_shufflevector(v, v, VF_EACH_PAIR(VF_ACROSS_2));
}

VF_INLINE float vf_sum(vf v)
{
    v = vf_sum_pairs(v);
    return v[0] + v[1];
}

/* The first four lanes get the sums of the four vectors, for little more than the cost of one. */
VF_INLINE vf vf_sum_each(vf a, vf b, vf c, vf d)
{
    a = vf_quad_evens(a, b) + vf_quad_odds(a, b);
    c = vf_quad_evens(c, d) + vf_quad_odds(c, d);
    return vf_sum_quads(vf_quad_evens(a, c) + vf_quad_odds(a, c));
}

VF_INLINE float vf_largest(vf v)
{
    float largest = v[0];
    for (int lane = 1; lane < VF_LANES; lane++) {
        largest = v[lane] > largest ? v[lane] : largest;
    }
    return largest;
}
