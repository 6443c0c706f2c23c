/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/kernels.h"

#include "kernels/complex_vector.h"

/* Magnitudes order as their bits do, and the compiler has a vector maximum for integers. */
static float peak_power(const float complex* in, size_t count)
{
    int32_t top = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        int32_t bits = 0;
        memcpy(&bits, (const float*)in + i, sizeof bits);
        bits &= INT32_MAX;
        top = bits > top ? bits : top;
    }
    float peak = 0;
    memcpy(&peak, &top, sizeof peak);
    return peak * peak;
}

BSS_DEFINE_KERNELS(bss_waterfall_kernels) = {peak_power};
