/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/trend.h"

#include <math.h>

enum { FEWEST_POINTS = 3 }; /* any two lie on a line, as those before and after lost samples do */

static const double beyond_chance = 5; /* standard deviations */
/* In a crowd of bursts the errors are half as large again as they seem. A true drift's deviations
 * grow with the time to the power of 1.5, so it shows only a third later. */
static const double clear_slope = 8;
static const double memory = 1 - 1.0 / 32;
static const double most_drift = 3e-4;

void bss_add_to_trend(bss_delay_trend* trend, double frame, double error, double variance)
{
    const double later = frame - trend->time;
    if (trend->time_time > 0) {
        const double off = error - trend->error - later * trend->time_error / trend->time_time;
        const double doubt = variance + 1 / trend->weight + later * later / trend->time_time;
        if (off * off > beyond_chance * beyond_chance * doubt) {
            *trend = (bss_delay_trend){0};
        }
    }
    if (trend->points == 0) {
        *trend = (bss_delay_trend){1, 1 / variance, frame, error, 0, 0};
        return;
    }
    const double kept = memory * trend->weight;
    const double gain = 1 / (1 + kept * variance);
    trend->points++;
    trend->weight = kept + 1 / variance;
    trend->time_time = memory * trend->time_time + gain * kept * later * later;
    trend->time_error = memory * trend->time_error + gain * kept * later * (error - trend->error);
    trend->time += gain * later;
    trend->error += gain * (error - trend->error);
}

bool bss_trend_slopes(const bss_delay_trend* trend, double frame, double* drift, double* error)
{
    if (trend->points < FEWEST_POINTS ||
        fabs(trend->time_error) <= clear_slope * sqrt(trend->time_time)) {
        return false;
    }
    *drift = trend->time_error / trend->time_time;
    *error = trend->error + *drift * (frame - trend->time);
    return fabs(*drift) < most_drift;
}
