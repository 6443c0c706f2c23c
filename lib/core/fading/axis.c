/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/axis.h"

#include "base/numbers.h"

static const float no_mean[2] = {0, 0};

bss_axis bss_project_on_axis(const bss_product_kernels* kernels, const float* y, double carrier,
                             float* along, size_t frames)
{
    const size_t half = frames / 2;
    const float* rest = along + 2 * half;
    kernels->rotate(y, no_mean, 1, -carrier, along, frames);
    const double complex early = kernels->dot(along, along, half);
    const double complex late = kernels->dot(rest, rest, frames - half);
    const double complex direction = bss_phasor(carg(early + late) / 2);
    kernels->rotate(along, no_mean, conj(direction), 0, along, frames);
    float energy = 0;
    for (size_t n = 0; n < frames; n++) {
        energy += along[2 * n] * along[2 * n] + along[2 * n + 1] * along[2 * n + 1];
        along[n] = along[2 * n];
    }
    return (bss_axis){direction, energy > 0 ? cabs(early + late) / energy : 0,
                      carg(late * conj(early)) / (double)frames};
}

void bss_return_to_axis(const bss_product_kernels* kernels, const bss_axis* axis, double carrier,
                        const float* along, float offset, float* y, size_t frames)
{
    for (size_t n = 0; n < frames; n++) {
        y[2 * n] = along[n] + offset;
        y[2 * n + 1] = 0;
    }
    kernels->rotate(y, no_mean, axis->direction, carrier, y, frames);
}
