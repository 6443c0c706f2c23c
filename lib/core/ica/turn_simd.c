/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/turn_kernels.h"

#include "kernels/vector.h"

static void gram(const float* first, const float* second, const float* real, const float* imaginary,
                 size_t count, double sums[3][3])
{
    vf products[3][3] = {{{0}}};
    for (size_t m = 0; m < count; m += VF_LANES) {
        const vf h[3] = {vf_load(first + m) - vf_load(second + m), 2 * vf_load(real + m),
                         2 * vf_load(imaginary + m)};
        for (size_t i = 0; i < 3; i++) {
            for (size_t j = 0; j <= i; j++) {
                products[i][j] += h[i] * h[j];
            }
        }
    }
    for (size_t i = 0; i < 3; i++) {
        for (size_t j = 0; j <= i; j++) {
            sums[i][j] = sums[j][i] = vf_sum(products[i][j]);
        }
    }
}

static void turn(float* a, float* b, size_t count, size_t runs, size_t stride, float complex by)
{
    for (size_t start = 0; start < runs * stride; start += stride) {
        for (size_t m = start; m < start + count; m += VF_LANES) {
            const vf x = vf_load(a + m);
            const vf y = vf_load(b + m);
            vf_store(a + m, crealf(by) * x + cimagf(by) * y);
            vf_store(b + m, crealf(by) * y - cimagf(by) * x);
        }
    }
}

BSS_DEFINE_KERNELS(bss_turn_kernels) = {gram, turn};
