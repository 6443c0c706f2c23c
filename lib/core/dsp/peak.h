/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include "base/numbers.h"

/* Where the parabola through three equally spaced values peaks, in steps from the middle one and
 * at most `limit` of them; 0 if it has no peak. For a trough, negate the values. */
static inline double bss_parabolic_peak(double before, double middle, double after, double limit)
{
    const double curvature = 2 * middle - before - after;
    return curvature > 0 ? bss_clamp((after - before) / (2 * curvature), -limit, limit) : 0;
}
