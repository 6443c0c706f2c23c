/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "kernels/sweeps.h"

#include "base/numbers.h"
#include "kernels/complex_vector.h"

/* sin(2 pi x) for |x| <= 1/4, by its Taylor series, to 6e-8. */
VF_INLINE vf quarter_sine(vf x)
{
    const vf s = x * x;
    const vf tail = -76.70585975F + s * (42.05869394F + s * -15.09464258F);
    return x * (6.283185307F + s * (-41.34170224F + s * (81.60524928F + s * tail)));
}

VF_INLINE double fraction(double cycles)
{
    return cycles - (double)(int64_t)cycles;
}

/* Each vector starts from a phase worked out in double precision, so that errors do not build up.
 */
static void generate(float complex* out, bss_sweep sweep, float amplitude, size_t count)
{
    const float rounder = 12582912; /* adding and subtracting 1.5 * 2^23 rounds to a whole number */
    const vf lane = vf_ramp() - VF_PAIRS;
    const vf bend = lane * lane * (float)(sweep.rate / 2);
    for (size_t i = 0; i < count; i += VF_LANES) {
        const bss_sweep here = bss_sweep_from(sweep, (double)(int64_t)(i + VF_PAIRS));
        vf x = (float)fraction(here.phase) + (float)fraction(here.frequency) * lane + bend;
        x -= (x + rounder) - rounder;
        const vf folded = 0.25F - vf_abs(vf_abs(x) - 0.25F);
        const vf sine = amplitude * quarter_sine(vf_select(x < 0, -folded, folded));
        const vf cosine = amplitude * quarter_sine(0.25F - vf_abs(x));
        vc_store_some((float*)(out + i), (vc){cosine, sine}, count - i);
    }
}

static void moments(const float complex* a, const float complex* b, size_t count,
                    double complex sums[3])
{
    vf level = {0};
    vf slope = {0};
    vf curve = {0};
    vf n = vf_zip_low(vf_ramp(), vf_ramp()) - (float)(count - 1) / 2;
    const float scale = 1 / (float)count;
    for (size_t i = 0; i < count; i += VF_PAIRS, n += VF_PAIRS) {
        const vf product =
            vf_times_conjugate(vf_load_pairs(a + i, count - i), vf_load_pairs(b + i, count - i));
        const vf u = n * scale;
        level += product;
        slope += product * u;
        curve += product * (u * u);
    }
    sums[0] = vf_complex_sum(level);
    sums[1] = vf_complex_sum(slope);
    sums[2] = vf_complex_sum(curve);
}

static void block_sums(float complex* sums, const float complex* a, const float complex* b,
                       size_t blocks, size_t length)
{
    for (size_t block = 0; block < blocks; block++, a += length, b += length) {
        vf sum = {0};
        for (size_t i = 0; i < length; i += VF_PAIRS) {
            sum += vf_times_conjugate(vf_load_pairs(a + i, length - i),
                                      vf_load_pairs(b + i, length - i));
        }
        sums[block] = vf_complex_sum(sum);
    }
}

static float sum_rows(float* sums, const float* const* rows, size_t row_count, size_t count)
{
    enum { GROUP = 32 / VF_LANES };
    vf largest = {0};
    for (size_t i = 0; i < count; i += GROUP * VF_LANES) {
        vf sum[GROUP] = {{0}};
        for (size_t r = 0; r < row_count; r++) {
            for (size_t g = 0; g < GROUP; g++) {
                sum[g] += vf_load(rows[r] + i + g * VF_LANES);
            }
        }
        for (size_t g = 0; g < GROUP; g++) {
            vf_store(sums + i + g * VF_LANES, sum[g]);
            largest = vf_max(sum[g], largest);
        }
    }
    return vf_largest(largest);
}

BSS_DEFINE_KERNELS(bss_sweep_kernels) = {generate, moments, block_sums, sum_rows};
