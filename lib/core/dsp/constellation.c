/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/constellation.h"

#include "base/numbers.h"

static const double qam_unit = 0.31622776601683794; /* 1 / sqrt(10) */

static double sign_of(unsigned bit)
{
    return bit & 1 ? 1 : -1;
}

/* The lowest bit is the sign of the real part and the next that of the imaginary part, as in
 * GNU Radio's BPSK and QPSK. Higher bits choose a point within the quadrant. */
float complex bss_constellation_point(unsigned bits_per_symbol, unsigned symbol)
{
    double complex point = 1;
    if (bits_per_symbol == 2) {
        point = bss_phasor(BSS_TWO_PI / 8);
    } else if (bits_per_symbol == 3) {
        point = bss_phasor((symbol & 4 ? 3 : 1) * BSS_TWO_PI / 16);
    } else if (bits_per_symbol == 4) {
        point = qam_unit * ((symbol & 4 ? 3 : 1) + I * (symbol & 8 ? 3 : 1));
    }
    return (float complex)(sign_of(symbol) * creal(point) +
                           I * sign_of(symbol >> 1) * cimag(point));
}

unsigned bss_constellation_decide(unsigned bits_per_symbol, float complex sample)
{
    const float real = fabsf(crealf(sample));
    const float imaginary = fabsf(cimagf(sample));
    unsigned symbol = (crealf(sample) > 0) + 2U * (cimagf(sample) > 0);
    if (bits_per_symbol == 3) {
        symbol += 4U * (imaginary > real);
    } else if (bits_per_symbol == 4) {
        symbol += 4U * (real > (float)(2 * qam_unit)) + 8U * (imaginary > (float)(2 * qam_unit));
    }
    return symbol & ((1U << bits_per_symbol) - 1);
}
