/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/kernels.h"

#include "kernels/complex_vector.h"

/* Powers, relative to the mean. The first resolves gaps in the envelope, the last acts as a cubic.
 */
static const float knees[BSS_KNEES] = {0.08F, 0.7F, 6};

static void add_ramped(bss_sample_type type, float gain, const float* a, float first, float slope,
                       const float* b, float* out, size_t frames)
{
    const size_t floats = frames * type;
    const vf frame = vf_from_integers(vf_truncate(vf_ramp() / (float)type));
    const vf ramp = first + slope * frame;
    const float slope_a_float = slope / (float)type;
    for (size_t i = 0; i < floats; i += VF_LANES) {
        const vf weight = ramp + slope_a_float * (float)i;
        const vf sum =
            gain * vf_load_some(a + i, floats - i) + weight * vf_load_some(b + i, floats - i);
        vf_store_some(out + i, sum, floats - i);
    }
}

/* A term is gain * y. Its slope, averaged over the directions in which y can move, is
 * gain + (2 / type) power dgain/dpower. Both are 0 in the lanes past the end. */
typedef struct {
    vf gain, slope;
} term;

VF_INLINE term term_at(bss_sample_type type, vf power, float knee)
{
    const vf gain = power / (power + knee);
    return (term){gain, gain + (2 / (float)type) * gain * (1 - gain)};
}

static bss_score_moments bend(bss_sample_type type, const float* y, const float* blend, float* u,
                              size_t frames)
{
    const size_t floats = frames * type;
    vf yy = {0};
    vf yu = {0};
    vf uu = {0};
    vf yyyy = {0};
    vf slope = {0};
    for (size_t i = 0; i < floats; i += VF_LANES) {
        const vf v = vf_load_some(y + i, floats - i);
        const vf power = vf_power(type, v);
        vf gain = {0};
        for (size_t k = 0; k < BSS_KNEES; k++) {
            const term one = term_at(type, power, knees[k]);
            gain += blend[k] * one.gain;
            slope += blend[k] * one.slope;
        }
        vf_store_some(u + i, gain * v, floats - i);
        yy += power;
        yyyy += power * power;
        yu += gain * power;
        uu += gain * gain * power;
    }
    const double count = (double)floats;
    return (bss_score_moments){vf_sum(yy) / count, vf_sum(yu) / count, vf_sum(uu) / count,
                               vf_sum(yyyy) / count, vf_sum(slope) / count};
}

static bss_term_moments measure_terms(bss_sample_type type, const float* y, size_t frames)
{
    const size_t floats = frames * type;
    vf products[BSS_SCORE_TERMS][BSS_SCORE_TERMS] = {0};
    vf slopes[BSS_SCORE_TERMS] = {0};
    for (size_t i = 0; i < floats; i += VF_LANES) {
        const vf power = vf_power(type, vf_load_some(y + i, floats - i));
        vf gains[BSS_SCORE_TERMS] = {vf_all(1)};
        for (size_t k = 1; k < BSS_SCORE_TERMS; k++) {
            const term one = term_at(type, power, knees[k - 1]);
            gains[k] = one.gain;
            slopes[k] += one.slope;
        }
        for (size_t k = 0; k < BSS_SCORE_TERMS; k++) {
            for (size_t l = 0; l <= k; l++) {
                products[k][l] += gains[k] * gains[l] * power;
            }
        }
    }
    bss_term_moments moments;
    for (size_t k = 0; k < BSS_SCORE_TERMS; k++) {
        moments.slopes[k] = k ? vf_sum(slopes[k]) / (double)floats : 1;
        for (size_t l = 0; l <= k; l++) {
            moments.products[k][l] = moments.products[l][k] =
                vf_sum(products[k][l]) / (double)floats;
        }
    }
    return moments;
}

BSS_DEFINE_KERNELS(bss_fading_kernels) = {add_ramped, bend, measure_terms};
