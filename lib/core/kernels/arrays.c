/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "kernels/arrays.h"

#include <volk/volk.h>

float complex bss_inner_product(const float complex* a, const float complex* b, size_t count)
{
    float complex sum = 0;
    volk_32fc_x2_conjugate_dot_prod_32fc(&sum, a, b, count);
    return sum;
}

float complex bss_dot_product(const float complex* a, const float complex* b, size_t count)
{
    float complex sum = 0;
    volk_32fc_x2_dot_prod_32fc(&sum, a, b, count);
    return sum;
}

float bss_sum(const float* values, size_t count)
{
    float sum = 0;
    volk_32f_accumulator_s32f(&sum, values, count);
    return sum;
}
