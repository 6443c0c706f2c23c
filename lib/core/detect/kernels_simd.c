/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/kernels.h"

#include "kernels/complex_vector.h"

#include <math.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

static float fold(const float complex* in, const float* taper, const float complex* twiddles,
                  size_t half, float complex* out)
{
    enum { PARTS = 4 }; /* of each half */
    float highest = 0;
    float lowest = INFINITY;
    for (size_t part = 0; part < PARTS; part++) {
        vf tops[2] = {{0}, {0}};
        for (size_t i = part * half / PARTS; i < (part + 1) * half / PARTS; i += VF_PAIRS) {
            vf a = vf_load((const float*)(in + i));
            vf b = vf_load((const float*)(in + half + i));
            tops[0] = vf_max(tops[0], a * a);
            tops[1] = vf_max(tops[1], b * b);
            a *= vf_load(taper + 2 * i);
            b *= vf_load(taper + 2 * (half + i));
            vf_store((float*)(out + i), a + b);
            vf_store((float*)(out + half + i),
                     vf_complex_multiply(a - b, vf_load((const float*)(twiddles + i))));
        }
        for (size_t i = 0; i < 2; i++) {
            const float peak = vf_largest(tops[i]);
            highest = peak > highest ? peak : highest;
            lowest = peak < lowest ? peak : lowest;
        }
    }
    return highest > 0 ? highest / lowest : 1;
}

VF_INLINE void put(float complex* to, vf cells, bool stream)
{
    if (!stream) {
        vf_store((float*)to, cells);
        return;
    }
#if defined(__AVX512F__)
    _mm512_stream_ps((float*)to, cells);
#elif defined(__AVX2__)
    _mm256_stream_ps((float*)to, cells);
#else
    vf_store((float*)to, cells);
#endif
}

/* The lanes of two vectors' complex numbers, taken in turn. */
#define ZIPPED(i) ((i) / 4 * 2 + (i) / 2 % 2 * VF_LANES)
#define LOW_PAIR(i) ZIPPED(i), ZIPPED(i) + 1
#define HIGH_PAIR(i) LOW_PAIR((i) + VF_LANES)

static void unfold(const float complex* in, size_t half, float weight, bool stream,
                   float complex* row, float* power)
{
    for (size_t i = 0; i < half; i += VF_PAIRS) {
        const vf even = vf_load((const float*)(in + i));
        const vf odd = vf_load((const float*)(in + half + i));
        const vf low = __builtin_shufflevector(even, odd, VF_EACH_PAIR(LOW_PAIR));
        const vf high = __builtin_shufflevector(even, odd, VF_EACH_PAIR(HIGH_PAIR));
        put(row + 2 * i, low, stream);
        put(row + 2 * i + VF_PAIRS, high, stream);
        vf_store(power + 2 * i,
                 vf_load(power + 2 * i) +
                     weight * (vf_evens(low * low, high * high) + vf_odds(low * low, high * high)));
    }
}

static void combine(const float complex* weights, const float complex* cells, size_t stride,
                    size_t antennas, size_t count, float complex* sum)
{
    for (size_t i = 0; i < count; i += VF_PAIRS) {
        const size_t left = count - i;
        vf total = vf_load_pairs(sum + i, left);
        for (size_t c = 0; c < antennas; c++) {
            total += vf_complex_multiply(vf_load_pairs(cells + c * stride + i, left),
                                         vf_load_pairs(weights + c * count + i, left));
        }
        vf_store_pairs(sum + i, total, left);
    }
}

BSS_DEFINE_KERNELS(bss_waterfall_kernels) = {fold, unfold, combine};
