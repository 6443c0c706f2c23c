/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/taper.h"

#include "base/numbers.h"
#include "kernels/sweeps.h"

static float weight_at(bss_taper taper, float sine)
{
    const float hann = sine * sine;
    const float cosine = 2 * hann - 1; /* of the angle from the middle, a turn across the taper */
    switch (taper) {
    case BSS_TAPER_SINE:
        return sine;
    case BSS_TAPER_HANN:
        return hann;
    case BSS_TAPER_BLACKMAN_HARRIS: /* Harris, "On the use of windows", 1978 */
        return 0.35875F + 0.48829F * cosine + 0.14128F * (2 * cosine * cosine - 1) +
               0.01168F * cosine * (4 * cosine * cosine - 3);
    default:
        return 1;
    }
}

void bss_taper_fill(bss_taper taper, float* weights, size_t count)
{
    enum { PIECE = 256 };
    const bss_sweep_kernels* sweeps = bss_sweep_kernels_select();
    const double step = 0.5 / (double)count; /* cycles */
    const size_t half = bss_divide_up(count, 2);
    for (size_t from = 0; from < half; from += PIECE) {
        float complex phasors[PIECE];
        const size_t length = bss_min(PIECE, half - from);
        sweeps->generate(phasors, (bss_sweep){step * ((double)from + 0.5), step, 0}, 1, length);
        for (size_t n = 0; n < length; n++) {
            weights[from + n] = weight_at(taper, cimagf(phasors[n]));
        }
    }
    for (size_t n = 0; n < count / 2; n++) {
        weights[count - 1 - n] = weights[n];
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
