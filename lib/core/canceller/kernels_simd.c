/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/kernels.h"

#include "kernels/complex_vector.h"

#include <math.h>

static void combine(float complex* const* cells, size_t first, const float complex* weights,
                    size_t channels, size_t bins, float complex* sum)
{
    for (size_t i = 0; i < bins; i += VF_PAIRS) {
        vf total = {0};
        for (size_t c = 0; c < channels; c++) {
            total += vf_complex_multiply(vf_load((const float*)(cells[c] + first + i)),
                                         vf_load((const float*)(weights + c * bins + i)));
        }
        vf_store((float*)(sum + i), total);
    }
}

/* Of the cells above 0 and up to the limit. */
VF_INLINE float count_within(const float* power, size_t count, float limit, float* sum)
{
    vi found = {0};
    vf total = {0};
    for (size_t i = 0; i < count; i += VF_LANES) {
        const vf p = vf_load(power + i);
        const vi is_within = (p > 0) & (p <= limit);
        found -= is_within;
        total += vf_select(is_within, p, vf_all(0));
    }
    *sum = vf_sum(total);
    return vf_sum(vf_from_integers(found));
}

/* From the lower quartile, and then from the cells that noise could explain. Positive floats are
 * ordered as their bits are, so the quartile is found bit by bit, to a quarter of an octave. */
static float noise_among(const float* power, size_t count)
{
    static const float quartile_of_noise = 0.288F; /* -log(3 / 4) */
    float sum = 0;
    const float heard = count_within(power, count, INFINITY, &sum);
    union {
        uint32_t bits;
        float value;
    } quartile = {0};
    for (uint32_t bit = 1U << 30; bit >= 1U << 21; bit /= 2) {
        quartile.bits += bit;
        quartile.bits -= 4 * count_within(power, count, quartile.value, &sum) < heard ? 0 : bit;
    }
    float level = quartile.value / quartile_of_noise;
    for (int round = 0; round < 2; round++) {
        const float quiet = count_within(power, count, BSS_CHANCE_LEVEL * level, &sum);
        level = quiet > 0 ? sum / quiet : level;
    }
    return level;
}

VF_INLINE vf gate(vf power, vf limit)
{
    const vf ratio = vf_select(power > limit, limit / power, vf_all(1));
    return (ratio * ratio) * (ratio * ratio);
}

static bool reject(float complex* cells, const float* power, const float* limits, size_t count)
{
    vf total = {0};
    for (size_t i = 0; i < count; i += VF_LANES) {
        float* pairs = (float*)(cells + i);
        const vf share = 1 - gate(vf_load(power + i), vf_load(limits + i));
        vf_store(pairs, vf_load(pairs) * vf_zip_low(share, share));
        vf_store(pairs + VF_LANES, vf_load(pairs + VF_LANES) * vf_zip_high(share, share));
        total += share;
    }
    return vf_sum(total) > 0;
}

static void assess(const float* power, const float* limits, size_t count, bss_gate_sums* sums)
{
    vf kept_limit = {0};
    vf total = {0};
    vf kept_power = {0};
    for (size_t i = 0; i < count; i += VF_LANES) {
        const vf p = vf_load(power + i);
        const vf limit = vf_load(limits + i);
        const vf gain = gate(p, limit);
        kept_limit += vf_select(p > limit, -3 * gain, gain) * limit;
        total += p;
        kept_power += gain * p * gain;
    }
    sums->kept_limit += vf_sum(kept_limit);
    sums->power += vf_sum(total);
    sums->kept_power += vf_sum(kept_power);
}

BSS_DEFINE_KERNELS(bss_canceller_kernels) = {combine, noise_among, reject, assess};
