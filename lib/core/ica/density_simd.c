/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/density_kernels.h"

#include "base/numbers.h"
#include "kernels/complex_vector.h"

enum { BINS = BSS_DENSITY_BINS, BATCH = 256, TALLIES = 4 };

VF_INLINE vf place(vf values, bss_grid grid)
{
    return vf_min(vf_max(values * grid.scale + grid.origin, vf_all(0)), vf_all(BINS - 1));
}

static void count(bss_sample_type type, const float* in, size_t frames, bss_grid grid,
                  float* counts)
{
    /* Several tallies, because neighbouring samples tend to share a bin. */
    uint32_t tallies[TALLIES][BINS + 1] = {{0}};
    int32_t bins[BATCH];
    for (size_t from = 0; from < frames; from += BATCH) {
        const size_t batch = bss_min(BATCH, frames - from);
        for (size_t i = 0; i < batch; i += VF_LANES) {
            const vf values = type == BSS_COMPLEX
                                  ? vf_sqrt(vc_power(vc_load_some(in + 2 * (from + i), batch - i)))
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

VF_INLINE double knot_bits(const bss_knot* knot)
{
    double bits = 0;
    memcpy(&bits, knot, sizeof bits);
    return bits;
}

/* Single loads are faster than the gather instructions. */
VF_INLINE vf look_up(const bss_knot* f, vf position, vf* rise)
{
#define LOW_KNOTS(i) knot_bits(f + bins[i]), knot_bits(f + bins[(i) + 1])
#define HIGH_KNOTS(i) LOW_KNOTS((i) + 2)
    const vi below = vf_truncate(position);
    const volatile vu bins = (vu)below; /* in memory, or each lane would be shuffled out */
    const vf low = (vf)(vd){VF_EACH_QUAD(LOW_KNOTS)};
    const vf high = (vf)(vd){VF_EACH_QUAD(HIGH_KNOTS)};
    *rise = vf_quad_odds(low, high);
    return vf_quad_evens(low, high) + *rise * (position - vf_from_integers(below));
}

static bss_score_sums score_line(float* signal, size_t frames, bss_grid grid, const bss_knot* f)
{
    vf slope = {0};
    vf power = {0};
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf rise;
        const vf y = vf_load_some(signal + i, frames - i);
        const vf score = vf_select(y == 0, y, look_up(f, place(y, grid), &rise));
        slope += vf_select(y == 0, y, rise);
        power += score * score;
        vf_store_some(signal + i, score, frames - i);
    }
    return (bss_score_sums){vf_sum(slope) * grid.scale, vf_sum(power)};
}

static bss_score_sums score_signal(bss_sample_type type, float* signal, size_t frames,
                                   bss_grid grid, const bss_knot* f)
{
    if (type == BSS_REAL) {
        return score_line(signal, frames, grid, f);
    }
    vf slope = {0};
    vf power = {0};
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf rise;
        const vc y = vc_load_some(signal + 2 * i, frames - i);
        const vf modulus = vf_sqrt(vc_power(y));
        const vf score = vf_select(modulus == 0, modulus, look_up(f, place(modulus, grid), &rise));
        const vf gain = score / vf_max(modulus, vf_all(1e-3F / grid.scale));
        slope += vf_select(modulus == 0, modulus, rise * grid.scale + gain);
        power += score * score;
        vc_store_some(signal + 2 * i, (vc){y.re * gain, y.im * gain}, frames - i);
    }
    return (bss_score_sums){vf_sum(slope) / 2, vf_sum(power)};
}

BSS_DEFINE_KERNELS(bss_density_kernels) = {count, score_signal};
