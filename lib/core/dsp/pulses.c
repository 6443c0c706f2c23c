/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/pulses.h"

#include "base/numbers.h"

/* Written as sums of sincs, which have no removable singularities to step around. */
double bss_root_raised_cosine(double time, double rolloff)
{
    const double angle = M_PI * time;
    return (1 - rolloff) * bss_sinc(angle * (1 - rolloff)) +
           rolloff * (cos(angle + M_PI / 4) * bss_sinc(rolloff * angle + M_PI / 4) +
                      cos(angle - M_PI / 4) * bss_sinc(rolloff * angle - M_PI / 4));
}

/* Of the Gaussian filter's impulse response, in symbols. */
static double deviation_of(double bt)
{
    return sqrt(M_LN2) / (BSS_TWO_PI * bt);
}

/* The integral, up to `time`, of a unit step that has passed the filter. */
static double smoothed_ramp(double time, double deviation)
{
    const double z = time / deviation;
    return time * erfc(-z * M_SQRT1_2) / 2 + deviation * exp(-z * z / 2) / sqrt(BSS_TWO_PI);
}

double bss_gmsk_phase_at(double time, double bt)
{
    const double deviation = deviation_of(bt);
    return smoothed_ramp(time + 0.5, deviation) - smoothed_ramp(time - 0.5, deviation);
}

double bss_gmsk_reach(double bt)
{
    static const double deviations = 5;
    return 0.5 + deviations * deviation_of(bt);
}
