/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/taper.h"

#include "base/numbers.h"

static double weight_at(bss_taper taper, double sine)
{
    const double hann = sine * sine;
    const double cosine = 2 * hann - 1; /* of the angle from the middle, a turn across the taper */
    switch (taper) {
    case BSS_TAPER_SINE:
        return sine;
    case BSS_TAPER_HANN:
        return hann;
    case BSS_TAPER_BLACKMAN_HARRIS: /* Harris, "On the use of windows", 1978 */
        return 0.35875 + 0.48829 * cosine + 0.14128 * (2 * cosine * cosine - 1) +
               0.01168 * cosine * (4 * cosine * cosine - 3);
    default:
        return 1;
    }
}

void bss_taper_fill(bss_taper taper, float* weights, size_t count)
{
    const double complex step = bss_phasor(M_PI / (double)count);
    double complex phasor = bss_phasor(M_PI / 2 / (double)count);
    for (size_t n = 0; 2 * n < count; n++, phasor *= step) {
        weights[n] = weights[count - 1 - n] = (float)weight_at(taper, cimag(phasor));
    }
}

/* I0(beta sqrt(u)) is a power series in u = 1 - place^2. */
void bss_kaiser_fill(double beta, double first, double step, float* weights, size_t count)
{
    enum { MOST_TERMS = 24, GROUP = 16 };
    static const double negligible = 1e-7;
    double terms[MOST_TERMS] = {1};
    double middle = 1;
    size_t used = 1;
    for (; used < MOST_TERMS && terms[used - 1] > negligible * middle; used++) {
        terms[used] = terms[used - 1] * (beta * beta / (double)(4 * used * used));
        middle += terms[used];
    }
    for (size_t at = 0; at < count; at += GROUP) {
        float u[GROUP];
        float sums[GROUP] = {0};
        for (int i = 0; i < GROUP; i++) {
            const float place = (float)(first + step * ((double)at + i));
            u[i] = 1 - place * place;
        }
        for (size_t k = used; k-- > 0;) {
            for (int i = 0; i < GROUP; i++) {
                sums[i] = sums[i] * u[i] + (float)terms[k];
            }
        }
        for (size_t i = 0; i < bss_min(GROUP, count - at); i++) {
            weights[at + i] = u[i] < 0 ? 0 : sums[i] * (float)(1 / middle);
        }
    }
}
