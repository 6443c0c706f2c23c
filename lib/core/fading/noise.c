/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/noise.h"

#include "base/numbers.h"

static const double memory = 600, least_blocks = 24;
static const double deviations = 3;
static const double floor_error = 1.2; /* skirts of the signals raise it a little */
/* Errors of tracking add to the blur in a fade, by up to as much again. */
static const double most_overstatement = 2;

void bss_blur_add(bss_blur_regression* sums, double signal_share, double assumed_noise,
                  double dispersion)
{
    const double keep = 1 - 1 / memory;
    const double x = (1 - signal_share * signal_share) / assumed_noise;
    const double d = dispersion;
    *sums = (bss_blur_regression){keep * sums->count + 1,  keep * sums->x + x,
                                  keep * sums->d + d,      keep * sums->xx + x * x,
                                  keep * sums->xd + x * d, keep * sums->dd + d * d};
}

double bss_blur_noise(const bss_blur_regression* sums, size_t outputs, double floor)
{
    double weighted = 0;
    double precision = 0;
    double most = INFINITY;
    for (const bss_blur_regression* s = sums; s < sums + outputs; s++) {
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
