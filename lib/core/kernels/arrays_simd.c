/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "kernels/arrays.h"

#include "kernels/complex_vector.h"

static void add_scaled(bss_sample_type type, float complex* sum, const float complex* in,
                       float complex gain, size_t count)
{
    const vf kept = vf_all_pairs(1, type == BSS_COMPLEX);
    const vf direct = kept * crealf(gain);
    const vf crossed = kept * vf_all_pairs(-cimagf(gain), cimagf(gain));
    for (size_t i = 0; i < count; i += VF_PAIRS) {
        const size_t left = count - i;
        const vf x = vf_load_pairs(in + i, left);
        vf_store_pairs(
            sum + i, vf_load_pairs(sum + i, left) + direct * x + crossed * vf_swap_pairs(x), left);
    }
}

static void modulate(float complex* out, const float complex* in, float complex offset,
                     const float complex* carrier, float complex gain, size_t count)
{
    for (size_t i = 0; i < count; i += VF_PAIRS) {
        const size_t left = count - i;
        const vf product = vf_complex_multiply(vf_load_pairs(in + i, left) - vf_all_complex(offset),
                                               vf_load_pairs(carrier + i, left));
        vf_store_pairs(out + i, vf_complex_multiply(product, vf_all_complex(gain)), left);
    }
}

static void to_complex(bss_sample_type type, float complex* out, const float* in, float gain,
                       size_t count)
{
    for (size_t i = 0; type == BSS_COMPLEX && i < 2 * count; i++) {
        ((float*)out)[i] = gain * in[i];
    }
    for (size_t i = 0; type == BSS_REAL && i < count; i += VF_LANES) {
        vc_store_some((float*)(out + i), (vc){gain * vf_load_some(in + i, count - i), {0}},
                      count - i);
    }
}

/* |z|^2 of up to VF_LANES samples. */
VF_INLINE vf powers(const float complex* in, size_t count)
{
    return vc_power(vc_load_some((const float*)in, count));
}

static void add_power(float* sum, const float complex* in, float weight, size_t count)
{
    for (size_t i = 0; i < count; i += VF_LANES) {
        const size_t left = count - i;
        vf_store_some(sum + i, vf_load_some(sum + i, left) + weight * powers(in + i, left), left);
    }
}

static double magnitude_sum(const float complex* in, size_t count)
{
    vf sum = {0};
    for (size_t i = 0; i < count; i += VF_LANES) {
        sum += vf_sqrt(powers(in + i, count - i));
    }
    return vf_sum(sum);
}

/* Such floats order as their bits do, and the lowest bits can carry the index. */
static size_t largest(const float* values, size_t count)
{
    int32_t best = 0;
    for (int32_t i = 0; i < (int32_t)count; i++) {
        int32_t bits = 0;
        memcpy(&bits, values + i, sizeof bits);
        bits = (bits & -BSS_MOST_RANKED) | i;
        best = bits > best ? bits : best;
    }
    return (size_t)(best % BSS_MOST_RANKED);
}

BSS_DEFINE_KERNELS(bss_array_kernels) = {add_scaled, modulate,      to_complex,
                                         add_power,  magnitude_sum, largest};
