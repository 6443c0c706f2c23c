/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/detector.h"
#include "base/numbers.h"
#include "math/fft.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    BINS = 128,       /* of 300 Hz */
    LINE_SPACING = 8, /* bins */
    REACH = 48,       /* bins from the channel's middle to the farthest carrier */
    CARRIERS = 2 * REACH,
    LINES = 3,
};

#define NOISE_MARGIN 2.6F /* on the square root of the lines' power over the noise's */
/* The lines count up to this times the weaker side line, which a bare carrier lacks. */
#define SIDE_LINE_LIMIT 12.0F

/* With these steps the quiet level is the power that a window of noise is under one time in eleven,
 * 87% of its mean. So a tenth of the noise opens the squelch, and any burst above an Eb/N0 of 1 dB.
 */
#define QUIET_RISE 1.002F
#define QUIET_FALL 0.98F
#define QUIET_CEILING 1.3F /* of the latest window's power, so that it falls at once if it must */
#define SQUELCH_MARGIN 1.3F
#define FIRST_QUIET 0.01F /* after silence, when the first window may hold a burst */

struct bss_ais_detector {
    _Alignas(64) float complex window[BINS];
    float complex spectrum[BINS];
    bss_fft* fft;
};

bss_ais_detector* bss_ais_detector_create(bss_arena* arena)
{
    bss_ais_detector* detector = BSS_TAKE(arena, bss_ais_detector, 1);
    if (detector) {
        detector->fft = bss_fft_plan(arena, BINS, BSS_FFT_FORWARD);
    }
    return detector;
}

bool bss_ais_squelch_opens(const bss_ais_residual* residual, int first, float* quiet)
{
    const float power = bss_ais_residual_power(residual, first, first + BSS_AIS_DETECTOR_WINDOW);
    const bool opens = power > SQUELCH_MARGIN * *quiet;
    const float next = *quiet * (power > *quiet ? QUIET_RISE : QUIET_FALL);
    *quiet = *quiet > 0 ? fminf(next, QUIET_CEILING * power) : FIRST_QUIET * power;
    return opens;
}

bss_ais_detection bss_ais_detect(bss_ais_detector* detector, const bss_ais_residual* residual,
                                 int first)
{
    const float doubt = fabsf(bss_sum(residual->model_error + first, BSS_AIS_DETECTOR_WINDOW));
    float power[BINS] = {0}; /* lowest frequency first; 1 in noise, for each antenna */
    for (int m = 0; m < residual->antennas; m++) {
        memcpy(detector->window, residual->samples[m] + first,
               BSS_AIS_DETECTOR_WINDOW * sizeof(float complex));
        bss_fft_run(detector->fft, detector->window, detector->spectrum);
        const float energy =
            crealf(bss_inner_product(detector->window, detector->window, BSS_AIS_DETECTOR_WINDOW));
        const float scale = 1 / (energy + doubt + (float)BSS_AIS_SILENCE);
        residual->kernels->add_power(power, detector->spectrum + BINS / 2, scale, BINS / 2);
        residual->kernels->add_power(power + BINS / 2, detector->spectrum, scale, BINS / 2);
    }
    float lines[CARRIERS];

    const float margin = sqrtf((float)(LINES * residual->antennas)) + NOISE_MARGIN;
    for (int c = 0; c < CARRIERS; c++) {
        const float* middle = &power[BINS / 2 - REACH + c];
        const float below = middle[-LINE_SPACING];
        const float above = middle[LINE_SPACING];
        lines[c] = MIN(below + *middle + above, SIDE_LINE_LIMIT * MIN(below, above));
    }
    const int best = (int)residual->kernels->largest(lines, CARRIERS);
    return (bss_ais_detection){lines[best] / (margin * margin),
                               (float)(best - REACH) * (float)(2 * M_PI / BINS)};
}
