/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/envelope.h"

#include "base/numbers.h"
#include "math/quantile.h"

enum {
    FLOOR_BLOCK = 32, /* samples */
    FLOOR_BLOCKS = 192,
    ONSET_BLOCK = 8,
    QUIET_BLOCK = 64,
    STEP_SPAN = 128, /* samples either side of the ramp */
    STEP_GAP = 24,
};

/* Quantiles of the blocks' powers, and their shares of the mean in noise. The first is steadier. In
 * a crowd that has not been subtracted, only the gaps between slots are at the floor; the second
 * finds those, and is given a margin so that it decides nothing else. */
#define STEADY_QUANTILE 0.15
#define STEADY_SHARE 0.8F
#define GAP_QUANTILE 0.015
#define GAP_SHARE 0.5F

/* Page's cumulative sum test. With these, noise passes about once in 10^5 samples. */
#define ONSET_FLOORS 1.5F
#define ONSET_MISFITS 2.0F
/* Samples at twice the threshold: more than a burst's badly followed ramp makes, and the least that
 * counts where the samples end. */
#define LASTING_EXCESS 96.0F
#define LEAST_EXCESS 24.0F

#define QUIET_FLOORS 1.7F /* five standard deviations of a block of noise */

/* The variance of the power over its mean's square: two equal bursts have 0.5, and two that are
 * 10 dB apart 0.17. */
#define MOST_RIPPLE 0.15F
#define NOISE_RIPPLE_MARGIN 1.4F /* for the floor's own error */

float bss_ais_noise_floor(const bss_ais_residual* residual, int time)
{
    float powers[FLOOR_BLOCKS];
    size_t count = 0;
    for (int block = -FLOOR_BLOCKS / 2; block < FLOOR_BLOCKS / 2; block++) {
        const int first = time + block * FLOOR_BLOCK;
        powers[count] = bss_ais_residual_power(residual, first, first + FLOOR_BLOCK);
        count += powers[count] > 0 && first + FLOOR_BLOCK < residual->length - residual->padding;
    }
    const float steady = bss_quantile(powers, count, STEADY_QUANTILE) / STEADY_SHARE;
    const float gaps = bss_quantile(powers, count, GAP_QUANTILE) / GAP_SHARE;
    return fminf(steady, gaps) + (float)BSS_AIS_SILENCE;
}

int bss_ais_find_onset(const bss_ais_residual* residual, int from, int to, float floor,
                       float misfit)
{
    int onset = from;
    float excess = 0;
    for (int n = from; n + ONSET_BLOCK <= to; n += ONSET_BLOCK) {
        const float threshold =
            ONSET_FLOORS * floor + misfit + ONSET_MISFITS * fabsf(residual->model_error[n]);
        const float power = bss_ais_residual_power(residual, n, n + ONSET_BLOCK);
        /* No single click may decide. */
        excess += fminf(power / threshold - 1, 1) * ONSET_BLOCK;
        if (excess > LASTING_EXCESS) {
            return onset;
        }
        if (excess <= 0) {
            excess = 0;
            onset = n + ONSET_BLOCK;
        }
    }
    return excess > LEAST_EXCESS ? onset : to;
}

bool bss_ais_is_quiet(const bss_ais_residual* residual, int from, int to, float floor)
{
    for (int n = from; n + QUIET_BLOCK <= to; n += QUIET_BLOCK / 2) {
        if (bss_ais_residual_power(residual, n, n + QUIET_BLOCK) > QUIET_FLOORS * floor) {
            return false;
        }
    }
    return true;
}

float bss_ais_power_step(const bss_ais_residual* residual, int onset)
{
    const float before =
        bss_ais_residual_power(residual, onset - STEP_GAP - STEP_SPAN, onset - STEP_GAP);
    return bss_ais_residual_power(residual, onset + STEP_GAP, onset + STEP_GAP + STEP_SPAN) /
           (before + (float)BSS_AIS_SILENCE);
}

bool bss_ais_envelope_is_constant(const bss_ais_residual* residual, int from, int to, float floor)
{
    double sum = 0;
    double squares = 0;
    for (int n = from; n < to; n++) {
        const double power = bss_power(residual->samples[0][n]);
        sum += power;
        squares += power * power;
    }
    const double mean = sum / (to - from);
    const double signal = fmax(mean - floor, 0);
    const double from_noise = floor * (2 * signal + floor);
    return squares / (to - from) - mean * mean <
           MOST_RIPPLE * signal * signal + NOISE_RIPPLE_MARGIN * from_noise;
}
