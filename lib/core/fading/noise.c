/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/noise.h"

#include "base/numbers.h"

static const double memory = 600, least_blocks = 24;
static const double deviations = 3;
static const double floor_error = 1.2; /* skirts of the signals raise it a little */
/* Errors of tracking add to the ripple in a fade, and may be several times the noise. */
static const double most_overstatement = 4;

void bss_ripple_add(bss_ripple_regression* sums, double signal_share, double assumed_noise,
                    double ripple)
{
    const double keep = 1 - 1 / memory;
    const double x = (1 - signal_share * signal_share) / assumed_noise;
    const double d = ripple;
    *sums = (bss_ripple_regression){keep * sums->count + 1,  keep * sums->x + x,
                                    keep * sums->d + d,      keep * sums->xx + x * x,
                                    keep * sums->xd + x * d, keep * sums->dd + d * d};
}

double bss_ripple_noise(const bss_ripple_regression* sums, size_t outputs, double floor)
{
    double weighted = 0;
    double precision = 0;
    double most = INFINITY;
    for (const bss_ripple_regression* s = sums; s < sums + outputs; s++) {
        const double spread = s->xx - s->x * s->x / s->count;
        if (s->count < least_blocks || !(spread > 0)) {
            return 0;
        }
        const double slope = (s->xd - s->x * s->d / s->count) / spread;
        const double scatter = (s->dd - s->d * s->d / s->count - slope * slope * spread) / s->count;
        const double room = bss_clamp(1 - (s->d - slope * s->x) / s->count, 0, 1); /* 1 - d0 */
        weighted += room * slope * spread / scatter;
        precision += room * room * spread / scatter;
        most = fmin(most, s->d / s->x);
    }
    if (!(precision > 0) || !isfinite(precision)) {
        return 0;
    }
    const double noise = bss_clamp(weighted / precision, 0, most);
    const double error = 1 / sqrt(precision);
    const double highest = fmin(noise + deviations * error, most);
    const double lowest = (noise - deviations * error) / most_overstatement;
    return floor > fmax(lowest, 0) && floor < floor_error * highest
               ? floor
               : fmin(fmax(noise, error), most);
}
