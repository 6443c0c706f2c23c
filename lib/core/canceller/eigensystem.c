/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/eigensystem.h"

#include "kernels/arrays.h"
#include "math/cholesky.h"

/* The equations for the channels' noise are singular where few directions are spare, and good to
 * about this share of the scaled noise. */
static const double noise_ridge = 0.02, least_noise = 0.05;
/* Noise within this ratio of the quietest channel's counts as the same. Otherwise the errors of
 * each bin's estimate would make the nulls differ from bin to bin, and distort what is kept. */
static const double like_noise = 2;

double bss_share_nulled(size_t channels, const bss_eigensystem* heard, size_t k,
                        const bss_eigensystem* nulls)
{
    float complex signature[BSS_MAX_CHANNELS];
    double whole = 0;
    double nulled = 0;
    for (size_t c = 0; c < channels; c++) {
        const float ratio = heard->scales[c] > 0 ? nulls->scales[c] / heard->scales[c] : 0;
        signature[c] = heard->vectors[k * channels + c] * ratio;
        whole += bss_power(signature[c]);
    }
    for (size_t j = 0; nulls->kinds[j] != BSS_HEARD_NOISE; j++) {
        if (nulls->kinds[j] == BSS_HEARD_JAMMER) {
            nulled +=
                bss_power(bss_inner_product(signature, nulls->vectors + j * channels, channels));
        }
    }
    return whole > 0 ? nulled / whole : 0;
}

/* The scales overstate the noise of channels that the signals favour. With D the true noise and M
 * the inverse covariance less its signals, M D M = M, whose diagonal is linear in D. */
void bss_find_channel_noise(const bss_eigensystem* system, size_t channels, size_t signals,
                            double* noise)
{
    double complex squares[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    double complex diagonal[BSS_MAX_CHANNELS];
    for (size_t a = 0; a < channels; a++) {
        for (size_t b = 0; b <= a; b++) {
            float complex entry = 0;
            for (size_t k = signals; k < channels; k++) {
                const float complex* vector = system->vectors + k * channels;
                entry += vector[a] * conjf(vector[b]) / system->values[k];
            }
            squares[a * channels + b] = bss_power(entry) + (a == b) * noise_ridge;
            diagonal[a] = crealf(entry) + noise_ridge * (1 - (double)signals / (double)channels);
        }
    }
    const bool is_solved = bss_cholesky_factorise(channels, squares);
    if (is_solved) {
        bss_cholesky_solve(channels, squares, diagonal);
    }
    double least = INFINITY; /* before scaling */
    for (size_t c = 0; c < channels; c++) {
        noise[c] = is_solved ? fmax(creal(diagonal[c]), least_noise) : 1;
        least = system->scales[c] > 0 ? fmin(least, noise[c] / pow(system->scales[c], 2)) : least;
    }
    for (size_t c = 0; c < channels; c++) {
        noise[c] = fmax(noise[c] / like_noise, least * pow(system->scales[c], 2));
    }
}
