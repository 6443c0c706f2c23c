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
    const vf gradients =
        vf_sum_each(sums->real[0], sums->imaginary[0], sums->real[1], sums->imaginary[1]);
    const vf hessians = vf_sum_each(sums->hessian_diagonal[0], sums->hessian_diagonal[1],
                                    sums->hessian_cross, vf_all(0));
    *result = (bss_bin_sums){{__builtin_complex(gradients[0], gradients[1]),
                              __builtin_complex(gradients[2], gradients[3])},
                             {hessians[0], hessians[1]},
                             hessians[2]};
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
