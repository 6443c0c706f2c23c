/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/kernels.h"

#include "kernels/complex_vector.h"

static void multiply_add(float complex* sum, const float complex* a, const float complex* b,
                         size_t count)
{
    for (size_t i = 0; i < count; i += VF_PAIRS) {
        const vf product =
            vf_complex_multiply(vf_load_pairs(a + i, VF_PAIRS), vf_load_pairs(b + i, VF_PAIRS));
        vf_store_pairs(sum + i, vf_load_pairs(sum + i, VF_PAIRS) + product, VF_PAIRS);
    }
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

BSS_DEFINE_KERNELS(bss_canceller_kernels) = {multiply_add, reject, assess};
