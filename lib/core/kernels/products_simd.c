/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "kernels/products.h"

#include "base/numbers.h"
#include "kernels/arrays.h"
#include "kernels/complex_vector.h"

#include <volk/volk.h>

static void multiply(const float* a, const float* b, float* out, size_t count)
{
    volk_32f_x2_multiply_32f(out, a, b, count);
}

static void taper(const float* real, const float* imaginary, const float* window, float* out,
                  size_t frames)
{
    for (size_t i = 0; i < frames; i += VF_LANES) {
        const vf x = vf_load(real + i);
        const vf y = imaginary ? vf_load(imaginary + i) : vf_all(0);
        vf_store(out + 2 * i, vf_zip_low(x, y) * vf_load(window + 2 * i));
        vf_store(out + 2 * i + VF_LANES, vf_zip_high(x, y) * vf_load(window + 2 * i + VF_LANES));
    }
}

static void add_product(const float* a, const float* b, float gain, float* sum, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sum[i] += gain * a[i] * b[i];
    }
}

static void split_product(const float* a, const float* b, float* real, float* imaginary,
                          size_t frames)
{
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf halves[2] = {{0}};
        for (size_t h = 0, at = 2 * i; h < 2 && at < 2 * frames; h++, at += VF_LANES) {
            const size_t left = 2 * frames - at;
            halves[h] = vf_times_conjugate(vf_load_some(a + at, left), vf_load_some(b + at, left));
        }
        vf_store_some(real + i, vf_evens(halves[0], halves[1]), frames - i);
        vf_store_some(imaginary + i, vf_odds(halves[0], halves[1]), frames - i);
    }
}

VF_INLINE void add_cross_vectors(size_t vectors, const float* a, const float* b, size_t rows,
                                 size_t width, float* sums)
{
    vf direct[4] = {{0}};
    vf crossed[4] = {{0}};
    for (size_t at = 0; at < rows * width; at += width) {
        for (size_t v = 0; v < vectors; v++) {
            const vf x = vf_in_register(vf_load(a + at + v * VF_LANES));
            const vf y = vf_in_register(vf_load(b + at + v * VF_LANES));
            direct[v] += x * y;
            crossed[v] += vf_swap_pairs(x) * y;
        }
    }
    for (size_t v = 0; v < vectors; v++) {
        const vf product = vf_select(vf_all_pairs(1, 0) > 0, direct[v] + vf_swap_pairs(direct[v]),
                                     vf_swap_pairs(crossed[v]) - crossed[v]);
        vf_store(sums + v * VF_LANES, vf_load(sums + v * VF_LANES) + product);
    }
}

static void add_cross_spectra(const float* a, const float* b, size_t rows, size_t bins, float* sums)
{
    const size_t width = 2 * bins;
    size_t k = 0;
    for (; k + 4 * VF_LANES <= width; k += 4 * VF_LANES) {
        add_cross_vectors(4, a + k, b + k, rows, width, sums + k);
    }
    for (; k < width; k += VF_LANES) {
        add_cross_vectors(1, a + k, b + k, rows, width, sums + k);
    }
}

static void times_power(bss_sample_type type, const float* in, const float* by, float* out,
                        size_t frames)
{
    const size_t count = frames * type;
    for (size_t i = 0; i < count; i += VF_LANES) {
        const vf x = vf_load_some(by + i, count - i);
        const vf gain = vf_power(type, x);
        vf_store_some(out + i, vf_load_some(in + i, count - i) * gain, count - i);
    }
}

enum { SHARING_TAPS = 3 };

/* Taps that lie a whole vector apart meet the same loads, one output vector later. That leaves
 * fewer than half as many, all unaligned. Returns how many floats it has written. */
static size_t filter_sharing_loads(const float* in, const float* taps, size_t tap_count,
                                   size_t stride, float* out, size_t count)
{
    enum { UNROLL = 8, STEP = UNROLL * VF_LANES };
    const size_t apart = VF_LANES / stride;
    size_t i = 0;
    for (; i + STEP <= count; i += STEP) {
        vf sums[UNROLL] = {{0}};
        for (size_t first = 0; first < tap_count; first += SHARING_TAPS * apart) {
            for (size_t k = first; k < first + apart; k++) {
#pragma GCC unroll 16
                for (size_t j = 0; j < UNROLL + SHARING_TAPS - 1; j++) {
                    const vf loaded = vf_load(in + i + k * stride + j * VF_LANES);
#pragma GCC unroll 4
                    for (size_t t = 0; t < SHARING_TAPS; t++) {
                        if (j >= t && j - t < UNROLL) {
                            sums[j - t] += taps[k + t * apart] * loaded;
                        }
                    }
                }
            }
        }
#pragma GCC unroll 8
        for (size_t u = 0; u < UNROLL; u++) {
            vf_store_some(out + i + u * VF_LANES, sums[u], VF_LANES);
        }
    }
    return i;
}

static void filter(const float* in, const float* taps, size_t tap_count, size_t stride, float* out,
                   size_t count)
{
    enum { UNROLL = 4, STEP = UNROLL * VF_LANES };
    const bool shares = stride > 0 && VF_LANES % stride == 0 &&
                        tap_count * stride % ((size_t)SHARING_TAPS * VF_LANES) == 0;
    size_t i = shares ? filter_sharing_loads(in, taps, tap_count, stride, out, count) : 0;
    for (; i + STEP <= count; i += STEP) {
        vf sums[UNROLL] = {{0}};
        for (size_t k = 0; k < tap_count; k++) {
            for (size_t u = 0; u < UNROLL; u++) {
                sums[u] += taps[k] * vf_load(in + i + k * stride + u * VF_LANES);
            }
        }
        for (size_t u = 0; u < UNROLL; u++) {
            vf_store(out + i + u * VF_LANES, sums[u]);
        }
    }
    for (; i < count; i += VF_LANES) {
        vf sum = {0};
        for (size_t k = 0; k < tap_count; k++) {
            sum += taps[k] * vf_load_some(in + i + k * stride, count - i);
        }
        vf_store_some(out + i, sum, count - i);
    }
}

static void rotate(const float* in, const float mean[2], double complex factor, double rate,
                   float* out, size_t frames)
{
    /* The phasor moves on in double precision, so that no error builds up. */
    const double complex one_frame = bss_phasor(rate);
    double complex one_vector = 1;
    vf spread = {0};
    for (int lane = 0; lane < VF_LANES; lane += 2) {
        spread[lane] = (float)creal(one_vector);
        spread[lane + 1] = (float)cimag(one_vector);
        one_vector *= one_frame;
    }
    const vf turned = vf_swap_pairs(spread) * vf_all_pairs(-1, 1);
    const vf offset = vf_all_pairs(mean[0], mean[1]);
    double complex phasor = factor;
    for (size_t i = 0; i < frames; i += VF_PAIRS) {
        const size_t left = 2 * (frames - i);
        const vf phasors = spread * (float)creal(phasor) + turned * (float)cimag(phasor);
        vf_store_some(out + 2 * i,
                      vf_complex_multiply(vf_load_some(in + 2 * i, left) - offset, phasors), left);
        phasor *= one_vector;
    }
}

static double complex dot(const float* a, const float* b, size_t frames)
{
    return bss_dot_product((const float complex*)a, (const float complex*)b, frames);
}

static void power(bss_sample_type type, const float* in, float* out, size_t frames)
{
    if (type == BSS_REAL) {
        multiply(in, in, out, frames);
    } else {
        volk_32fc_magnitude_squared_32f(out, (const float complex*)in, frames);
    }
}

static bss_peak peak(const float* in, size_t count, float below)
{
    vf largest = vf_all(-INFINITY);
    for (size_t i = 0; i + VF_LANES <= count; i += VF_LANES) {
        const vf value = vf_load(in + i);
        largest = vf_max(vf_select(value < below, value, vf_all(-INFINITY)), largest);
    }
    const float top = vf_largest(largest);
    vi reaching = {0};
    for (size_t i = 0; i + VF_LANES <= count; i += VF_LANES) {
        reaching -= vf_load(in + i) == top;
    }
    return (bss_peak){top, vf_sum(vf_from_integers(reaching))};
}

BSS_DEFINE_KERNELS(bss_product_kernels) = {
    taper,  multiply, add_product, split_product, add_cross_spectra, times_power, filter,
    rotate, dot,      power,       peak};
