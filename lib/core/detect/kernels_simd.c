/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/kernels.h"

#include "kernels/complex_vector.h"

/* Magnitudes order as their bits do, and the compiler has a vector maximum for integers. */
static float peak_power(const float complex* in, size_t count)
{
    int32_t top = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        int32_t bits = 0;
        memcpy(&bits, (const float*)in + i, sizeof bits);
        bits &= INT32_MAX;
        top = bits > top ? bits : top;
    }
    float peak = 0;
    memcpy(&peak, &top, sizeof peak);
    return peak * peak;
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

static void add_powers(const float* weights, const float complex* cells, size_t antennas,
                       size_t count, float* sum)
{
    for (size_t i = 0; i < count; i += VF_LANES) {
        vf squares[2] = {{0}};
        for (size_t c = 0; c < antennas; c++) {
            for (size_t half = 0; half < 2; half++) {
                const vf x = vf_load((const float*)(cells + c * count + i + half * VF_PAIRS));
                squares[half] += weights[c] * x * x;
            }
        }
        vf_store(sum + i, vf_load(sum + i) + vf_evens(squares[0], squares[1]) +
                              vf_odds(squares[0], squares[1]));
    }
}

BSS_DEFINE_KERNELS(bss_waterfall_kernels) = {peak_power, combine, add_powers};
