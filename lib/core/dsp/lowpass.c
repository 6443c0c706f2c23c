/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The formulas are from Kaiser, "Nonrecursive digital filter design using the I0-sinh window
 * function", 1974. */
#include "dsp/lowpass.h"

#include "base/numbers.h"
#include "dsp/taper.h"

/* The rejection is the first of these, and the second for each tap times the transition's width. */
static const double base_db = 7.95;
static const double db_per_tap = 14.36;

static double kaiser_beta(double rejection_db)
{
    const double excess = fmax(rejection_db - 21, 0);
    return rejection_db > 50 ? 0.1102 * (rejection_db - 8.7)
                             : 0.5842 * pow(excess, 0.4) + 0.07886 * excess;
}

bss_lowpass bss_lowpass_design(double pass, double stop, double rejection_db)
{
    const double taps = ceil((rejection_db - base_db) / (db_per_tap * (stop - pass)));
    return (bss_lowpass){(pass + stop) / 2, kaiser_beta(rejection_db),
                         bss_round_up((size_t)taps, 8)};
}

bss_lowpass bss_sinc_design(size_t length, double pass)
{
    static const double most_db = 110; /* single precision gives little more */
    const double rejection_db = base_db + db_per_tap * (1 - 2 * pass) * (double)length;
    return (bss_lowpass){0.5, kaiser_beta(fmin(rejection_db, most_db)), length};
}

void bss_lowpass_taps(const bss_lowpass* filter, double fraction, float* taps)
{
    static const double at_the_middle = 1e-6; /* samples */
    const double reach = (double)filter->length / 2;
    const double radians = BSS_TWO_PI * filter->cutoff;
    const double complex step = bss_phasor(radians);
    double time = 1 - reach - fraction;
    double complex phasor = bss_phasor(radians * time);
    double sum = 0;
    bss_kaiser_fill(filter->beta, time / reach, 1 / reach, taps, filter->length);
    for (size_t k = 0; k < filter->length; k++) {
        taps[k] *= (float)(fabs(time) < at_the_middle ? radians : cimag(phasor) / time);
        sum += taps[k];
        phasor *= step;
        time += 1;
    }
    for (size_t k = 0; k < filter->length; k++) {
        taps[k] *= (float)(1 / sum);
    }
}
