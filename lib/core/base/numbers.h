/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Small arithmetic that every method needs. */
#pragma once

#include <complex.h>
#include <math.h>
#include <stddef.h>

#define BSS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BSS_TWO_PI 6.283185307179586476925

static inline size_t bss_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t bss_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* NaN becomes `least`. */
static inline double bss_clamp(double value, double least, double most)
{
    return value > least ? (value < most ? value : most) : least;
}

static inline size_t bss_divide_up(size_t value, size_t by)
{
    return (value + by - 1) / by;
}

static inline size_t bss_round_up(size_t value, size_t multiple)
{
    return bss_divide_up(value, multiple) * multiple;
}

static inline size_t bss_next_power_of_two(size_t value)
{
    size_t power = 1;
    while (power < value) {
        power *= 2;
    }
    return power;
}

static inline double bss_sinc(double radians)
{
    return radians == 0 ? 1 : sin(radians) / radians;
}

/* |z|^2 */
static inline double bss_power(double _Complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

/* exp(j radians) */
static inline double _Complex bss_phasor(double radians)
{
    return cos(radians) + I * sin(radians);
}
