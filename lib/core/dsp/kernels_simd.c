/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/kernels.h"

#include "kernels/complex_vector.h"

/* Outputs that are worked out together, so that their sums do not wait on each other. */
enum { GROUP = 4 };
enum { WITHIN_BITS = BSS_FRACTION_BITS - BSS_PHASE_BITS }; /* of a position, between two rows */

VF_INLINE vf load(const float complex* from)
{
    return vf_load((const float*)from);
}

/* Half the signal midway between in[pairs - 1] and in[pairs]. */
VF_INLINE vf half_midpoints(const float* taps, size_t pairs, const float complex* in)
{
    vf sum = {0};
    for (size_t k = 0; k < pairs; k++) {
        sum += taps[k] * (load(in + pairs - 1 - k) + load(in + pairs + k));
    }
    return sum;
}

VF_INLINE void halve_with(bss_halfband filter, size_t pairs, const float complex* in,
                          float complex* out, size_t count)
{
    _Alignas(64) float complex evens[BSS_MOST_HALVED + 2 * BSS_MOST_HALFBAND_PAIRS + 2 * VF_PAIRS];
    _Alignas(64) float complex odds[sizeof evens / sizeof *evens];
    for (size_t n = 0; n < count + 2 * pairs + VF_PAIRS - 2; n += VF_PAIRS) {
        const vf low = load(in + 2 * n);
        const vf high = load(in + 2 * n + VF_PAIRS);
        vf_store((float*)(evens + n), vf_even_pairs(low, high));
        vf_store((float*)(odds + n), vf_odd_pairs(low, high));
    }
    for (size_t n = 0; n < count; n += VF_PAIRS) {
        vf_store((float*)(out + n),
                 half_midpoints(filter.taps, pairs, evens + n) + 0.5F * load(odds + n + pairs - 1));
    }
}

/* With its loop unrolled, a filter keeps its taps in registers. */
static void halve_rate(const bss_halfband* filter, const float complex* in, float complex* out,
                       size_t count)
{
    if (filter->pairs == 2) {
        halve_with(*filter, 2, in, out, count);
    } else if (filter->pairs == 3) {
        halve_with(*filter, 3, in, out, count);
    } else if (filter->pairs == 4) {
        halve_with(*filter, 4, in, out, count);
    } else if (filter->pairs == 6) {
        halve_with(*filter, 6, in, out, count);
    } else if (filter->pairs == BSS_MOST_HALFBAND_PAIRS) {
        halve_with(*filter, BSS_MOST_HALFBAND_PAIRS, in, out, count);
    } else {
        halve_with(*filter, filter->pairs, in, out, count);
    }
}

/* Which taps an output takes: always the same row, one row of the table, or a blend of two. */
typedef enum { ONE_ROW, ON_ROWS, BETWEEN_ROWS } tap_source;

VF_INLINE void resample_group(bss_sample_type type, int group, tap_source source, const float* taps,
                              size_t width, const float* in, bss_fixed position, bss_fixed step,
                              float* out)
{
    const float* rows[GROUP];
    const float* samples[GROUP];
    vf early[GROUP] = {0};
    vf late[GROUP] = {0};
    for (int g = 0; g < group; g++) {
        const bss_fixed here = position + g * step;
        rows[g] = source == ONE_ROW ? taps : taps + width * ((here >> WITHIN_BITS) % BSS_PHASES);
        samples[g] = in + (here >> BSS_FRACTION_BITS) * type;
    }
    for (size_t k = 0; k < width; k += VF_LANES) {
        for (int g = 0; g < group; g++) {
            const vf x = vf_load(samples[g] + k);
            early[g] += vf_load(rows[g] + k) * x;
            if (source == BETWEEN_ROWS) {
                late[g] += vf_load(rows[g] + width + k) * x;
            }
        }
    }
    for (int g = 0; g < group; g++) {
        const int64_t row = (int64_t)1 << WITHIN_BITS;
        const float within = (float)(int64_t)((position + g * step) % row) / (float)row;
        const vf sum = vf_sum_pairs(
            source != BETWEEN_ROWS ? early[g] : early[g] + within * (late[g] - early[g]));
        if (type == BSS_REAL) {
            out[g] = sum[0] + sum[1];
        } else {
            memcpy(out + 2 * g, &sum, 2 * sizeof(float));
        }
    }
}

VF_INLINE void resample_from(bss_sample_type type, tap_source source, const float* taps,
                             size_t width, const float* in, bss_fixed position, bss_fixed step,
                             float* out, size_t count)
{
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP, position += GROUP * step) {
        resample_group(type, GROUP, source, taps, width, in, position, step, out + i * type);
    }
    for (; i < count; i++, position += step) {
        resample_group(type, 1, source, taps, width, in, position, step, out + i * type);
    }
}

static void resample(bss_sample_type type, const float* taps, size_t width, const float* in,
                     bss_fixed position, bss_fixed step, float* out, size_t count)
{
    const bool on_rows = (position | step) % ((bss_fixed)1 << WITHIN_BITS) == 0;
    if (step % BSS_FIXED_ONE == 0 && type == BSS_COMPLEX) {
        resample_from(BSS_COMPLEX, ONE_ROW, taps, width, in, position, step, out, count);
    } else if (step % BSS_FIXED_ONE == 0) {
        resample_from(BSS_REAL, ONE_ROW, taps, width, in, position, step, out, count);
    } else if (on_rows && type == BSS_COMPLEX) {
        resample_from(BSS_COMPLEX, ON_ROWS, taps, width, in, position, step, out, count);
    } else {
        resample_from(type, BETWEEN_ROWS, taps, width, in, position, step, out, count);
    }
}

BSS_DEFINE_KERNELS(bss_dsp_kernels) = {halve_rate, resample};
