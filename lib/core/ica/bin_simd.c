/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/bin_kernels.h"

#include "kernels/vector.h"

typedef struct {
    vf real[2], imaginary[2], hessian_diagonal[2], hessian_cross;
} running_sums;

VF_INLINE void add(running_sums* sums, const vf signal[2], vf weight, vf real, vf imaginary)
{
    for (int k = 0; k < 2; k++) {
        const vf weighted = weight * signal[k];
        sums->real[k] += weighted * real;
        sums->imaginary[k] += weighted * imaginary;
        sums->hessian_diagonal[k] += weighted * signal[k];
    }
    sums->hessian_cross += weight * signal[0] * signal[1];
}

VF_INLINE void total(const running_sums* sums, bss_bin_sums* result)
{
    for (int k = 0; k < 2; k++) {
        result->gradient[k] = vf_sum(sums->real[k]) + I * (double)vf_sum(sums->imaginary[k]);
        result->hessian_diagonal[k] = vf_sum(sums->hessian_diagonal[k]);
    }
    result->hessian_cross = vf_sum(sums->hessian_cross);
}

static void weigh_bins(const bss_bin_pair* pair, bss_bin_sums* level, bss_bin_sums* slope)
{
    running_sums sums[2];
    memset(sums, 0, sizeof sums);
    for (size_t bin = 0; bin < pair->bins; bin += VF_LANES) {
        const vf low = vf_load(pair->cross + 2 * bin);
        const vf high = vf_load(pair->cross + 2 * bin + VF_LANES);
        const vf real = vf_evens(low, high) - (float)creal(pair->noise);
        const vf imaginary = vf_odds(low, high) - (float)cimag(pair->noise);
        const vf weight = vf_max(vf_load(pair->trust[0] + bin), vf_load(pair->trust[1] + bin)) *
                          vf_load(pair->inverse_power[0] + bin) *
                          vf_load(pair->inverse_power[1] + bin);
        vf signal[2] = {vf_load(pair->signal[0] + bin), vf_load(pair->signal[1] + bin)};
        add(&sums[0], signal, weight, real, imaginary);
        for (int k = 0; k < 2; k++) {
            signal[k] *= vf_load(pair->offset[k] + bin);
        }
        add(&sums[1], signal, weight, real, imaginary);
    }
    total(&sums[0], level);
    total(&sums[1], slope);
}

BSS_DEFINE_KERNELS(bss_bin_kernels) = {weigh_bins};
