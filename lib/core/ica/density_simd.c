/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/density_kernels.h"

#include "base/numbers.h"
#include "kernels/complex_vector.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { BINS = BSS_DENSITY_BINS, BATCH = 256, TALLIES = 4 };

VF_INLINE vf place(vf values, bss_grid grid)
{
    return vf_min(vf_max(values * grid.scale + grid.origin, vf_all(0)), vf_all(BINS - 1));
}

typedef struct {
    vf real, imaginary, modulus;
} polar;

VF_INLINE polar load_polar(const float* in, size_t frames)
{
    const vc z = vc_load_some(in, frames);
    return (polar){z.re, z.im, vf_sqrt(vc_power(z))};
}

VF_INLINE void count(int radial, const float* in, size_t frames, bss_grid grid, float* counts)
{
    /* Several tallies, because neighbouring samples tend to share a bin. */
    uint32_t tallies[TALLIES][BINS + 1] = {{0}};
    int32_t bins[BATCH];
    for (size_t from = 0; from < frames; from += BATCH) {
        const size_t batch = bss_min(BATCH, frames - from);
        for (size_t i = 0; i < batch; i += VF_LANES) {
            const vf values = radial ? load_polar(in + 2 * (from + i), batch - i).modulus
                                     : vf_load_some(in + from + i, batch - i);
            const vi nearest =
                vf_truncate(vf_select(values == 0, vf_all(BINS), place(values, grid) + 0.5F));
            memcpy(bins + i, &nearest, sizeof nearest);
        }
        for (size_t i = 0; i < batch; i += TALLIES) {
            for (size_t t = 0; t < TALLIES; t++) {
                tallies[t][bins[i + t]]++;
            }
        }
    }
    for (size_t t = 0; t < TALLIES; t++) {
        for (size_t bin = 0; bin < BINS; bin++) {
            counts[bin] += (float)(int32_t)tallies[t][bin];
        }
    }
}

static void count_line(const float* in, size_t frames, bss_grid grid, float* counts)
{
    count(0, in, frames, grid, counts);
}

static void count_radius(const float* in, size_t frames, bss_grid grid, float* counts)
{
    count(1, in, frames, grid, counts);
}

/* The knots at half a vector's worth of bins, as pairs. Vector extensions have no gather. */
VF_INLINE vf gather_knots(const bss_knot* f, const int32_t* bins)
{
#if defined(__AVX512F__)
    return (vf)_mm512_i32gather_pd(_mm256_loadu_si256((const __m256i*)bins), f, sizeof *f);
#elif defined(__AVX2__)
    return (vf)_mm256_i32gather_pd((const double*)f, _mm_loadu_si128((const __m128i*)bins),
                                   sizeof *f);
#else
    return (vf){f[bins[0]].value, f[bins[0]].rise, f[bins[1]].value, f[bins[1]].rise};
#endif
}

VF_INLINE vf look_up(const bss_knot* f, vf position, vf* rise)
{
    const vi below = vf_truncate(position);
    int32_t bins[VF_LANES];
    memcpy(bins, &below, sizeof below);
    const vf low = gather_knots(f, bins);
    const vf high = gather_knots(f, bins + VF_LANES / 2);
    *rise = vf_odds(low, high);
    return vf_evens(low, high) + *rise * (position - vf_from_integers(below));
}

static bss_score_sums score_line(const float* in, size_t frames, bss_grid grid, const bss_knot* f,
                                 float* out)
{
    vf slope = {0};
    vf power = {0};
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf rise;
        const vf y = vf_load_some(in + i, frames - i);
        const vf score = vf_select(y == 0, y, look_up(f, place(y, grid), &rise));
        slope += vf_select(y == 0, y, rise);
        power += score * score;
        vf_store_some(out + i, score, frames - i);
    }
    return (bss_score_sums){vf_sum(slope) * grid.scale, vf_sum(power)};
}

static bss_score_sums score_radius(const float* in, size_t frames, bss_grid grid, const bss_knot* f,
                                   float* out)
{
    const vf least_modulus = vf_all(1e-3F / grid.scale);
    vf slope = {0};
    vf power = {0};
    for (size_t i = 0; i < frames; i += VF_LANES) {
        const size_t left = frames - i;
        const polar y = load_polar(in + 2 * i, left);
        const vf modulus = vf_max(y.modulus, least_modulus);
        vf rise;
        const vi is_missing = y.modulus == 0;
        const vf score = vf_select(is_missing, y.modulus, look_up(f, place(modulus, grid), &rise));
        const vf gain = score / modulus;
        slope += vf_select(is_missing, y.modulus, rise * grid.scale + gain);
        power += score * score;
        vc_store_some(out + 2 * i, (vc){y.real * gain, y.imaginary * gain}, left);
    }
    return (bss_score_sums){vf_sum(slope) / 2, vf_sum(power)};
}

BSS_DEFINE_KERNELS(bss_density_kernels) = {count_line, count_radius, score_line, score_radius};
