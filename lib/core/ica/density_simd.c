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

/* Where a batch of values lie on the grid. Finding them all first keeps the look-ups from waiting.
 */
typedef struct {
    uint32_t bins[BATCH];
    float fractions[BATCH];
} places;

VF_INLINE void note_place(places* at, size_t i, vf values, bss_grid grid)
{
    const vf position = place(values, grid);
    const vi below = vf_truncate(position);
    memcpy(at->bins + i, &below, sizeof below);
    vf_store(at->fractions + i, position - vf_from_integers(below));
}

/* Single loads are faster than the gather instructions. */
VF_INLINE vf look_up(const bss_knot* f, const places* at, size_t first, vf* rise)
{
#define LOW_KNOTS(i) knot_bits(f + bins[i]), knot_bits(f + bins[(i) + 1])
#define HIGH_KNOTS(i) LOW_KNOTS((i) + 2)
    const uint32_t* bins = at->bins + first;
    const vf low = (vf)(vd){VF_EACH_QUAD(LOW_KNOTS)};
    const vf high = (vf)(vd){VF_EACH_QUAD(HIGH_KNOTS)};
    *rise = vf_quad_odds(low, high);
    return vf_quad_evens(low, high) + *rise * vf_load(at->fractions + first);
}

typedef struct {
    vf slope, power;
} running_sums;

VF_INLINE void score_line(float* signal, size_t frames, bss_grid grid, const bss_knot* f,
                          running_sums* sums)
{
    places at;
    for (size_t i = 0; i < frames; i += VF_LANES) {
        note_place(&at, i, vf_load_some(signal + i, frames - i), grid);
    }
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf rise;
        const vi is_there = vf_load_some(signal + i, frames - i) != 0;
        const vf score = (vf)((vi)look_up(f, &at, i, &rise) & is_there);
        sums->slope += (vf)((vi)rise & is_there) * grid.scale;
        sums->power += score * score;
        vf_store_some(signal + i, score, frames - i);
    }
}

VF_INLINE void score_modulus(float* signal, size_t frames, bss_grid grid, const bss_knot* f,
                             running_sums* sums)
{
    places at;
    float moduli[BATCH];
    for (size_t i = 0; i < frames; i += VF_LANES) {
        const vf modulus = vf_sqrt(vc_power(vc_load_some(signal + 2 * i, frames - i)));
        vf_store(moduli + i, modulus);
        note_place(&at, i, modulus, grid);
    }
    for (size_t i = 0; i < frames; i += VF_LANES) {
        vf rise;
        const vc y = vc_load_some(signal + 2 * i, frames - i);
        const vf modulus = vf_load(moduli + i);
        const vi is_there = modulus != 0;
        const vf score = (vf)((vi)look_up(f, &at, i, &rise) & is_there);
        const vf gain = score / vf_max(modulus, vf_all(1e-3F / grid.scale));
        sums->slope += (vf)((vi)(rise * grid.scale + gain) & is_there);
        sums->power += score * score;
        vc_store_some(signal + 2 * i, (vc){y.re * gain, y.im * gain}, frames - i);
    }
}

static bss_score_sums score_signal(bss_sample_type type, float* signal, size_t frames,
                                   bss_grid grid, const bss_knot* f)
{
    running_sums sums = {{0}, {0}};
    for (size_t from = 0; from < frames; from += BATCH) {
        const size_t batch = bss_min(BATCH, frames - from);
        if (type == BSS_REAL) {
            score_line(signal + from, batch, grid, f, &sums);
        } else {
            score_modulus(signal + 2 * from, batch, grid, f, &sums);
        }
    }
    return (bss_score_sums){vf_sum(sums.slope) / (float)type, vf_sum(sums.power)};
}

BSS_DEFINE_KERNELS(bss_density_kernels) = {count, score_signal};
