/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/beams.h"

#include "ica/white.h"
#include "kernels/arrays.h"

enum { FITTED_SAMPLES = 8192, ENVELOPE_SAMPLES = 3072, MOST_ITERATIONS = 20 };

bss_psk_beams bss_psk_beams_take(bss_arena* arena, size_t antennas, size_t most_samples)
{
    const size_t most = bss_min(antennas, BSS_PSK_MOST_BEAMS);
    return (bss_psk_beams){bss_sample_kernels_select(), bss_fastica_take(arena, BSS_COMPLEX, most),
                           .beams = bss_signals_take(arena, BSS_COMPLEX, most, most_samples)};
}

static void whiten(const bss_matrix* covariance, double floor, bss_matrix* weights)
{
    const double above_noise = 1.3; /* a signal at 0 dB adds that to a working sample */
    const double dynamic_range = 1e-4;
    double values[BSS_MAX_CHANNELS];
    bss_matrix vectors;
    bss_matrix_eigen(covariance, values, &vectors);
    size_t count = 1;
    while (count < bss_min(covariance->rows, BSS_PSK_MOST_BEAMS) &&
           values[count] > fmax(above_noise * floor, dynamic_range * values[0])) {
        count++;
    }
    bss_matrix_zero(weights, count, covariance->rows);
    for (size_t b = 0; b < count; b++) {
        for (size_t a = 0; a < covariance->rows; a++) {
            BSS_AT(weights, b, a) = conj(BSS_AT(&vectors, a, b)) / sqrt(fmax(values[b], 1e-36));
        }
    }
}

/* E|x|^4 / (E|x|^2)^2 is 1 for FSK or FM; a second signal 10 dB down, or noise, adds 0.17. OOK, and
 * so each tone of wide FSK, is off for half the time, and BPSK signals that cancel each other can
 * describe that exactly. True ones cancel for at most a third of it. */
static bss_psk_envelope envelope_of(const float complex* beam, size_t length)
{
    const double most_kurtosis = 1.2, off_level = 0.15, most_off = 0.38;
    const size_t count = bss_min(length, ENVELOPE_SAMPLES);
    const float complex* middle = beam + (length - count) / 2;
    const double mean = crealf(bss_inner_product(middle, middle, count)) / (double)count;
    double fourth = 0;
    double off = 0;
    for (size_t n = 0; n < count; n++) {
        fourth += pow(bss_power(middle[n]), 2);
        off += bss_power(middle[n]) < off_level * mean;
    }
    return fourth < most_kurtosis * mean * mean * (double)count ? BSS_PSK_CONSTANT
           : off > most_off * (double)count                     ? BSS_PSK_ON_AND_OFF
                                                                : BSS_PSK_VARIED;
}

void bss_psk_beams_form(bss_psk_beams* beams, const bss_psk_samples* window)
{
    const size_t length = (size_t)(window->to - window->from);
    const bss_signals in =
        bss_signals_view(BSS_COMPLEX, (const float* const*)window->at, window->antennas, length);
    const size_t fitted = bss_min(length, FITTED_SAMPLES);
    const bss_signals middle = bss_signals_part(&in, (length - fitted) / 2, fitted);
    bss_matrix weights;
    bss_signals_correlate(beams->kernels, &middle, &middle, &beams->covariance);
    whiten(&beams->covariance, window->floor, &weights);
    if (weights.rows > 1) {
        const bss_signals white =
            bss_signals_mix(beams->kernels, &weights, &middle, NULL, &beams->beams);
        bss_random random = bss_random_seeded(0, 0);
        bss_matrix rotation;
        bss_random_rotation(&random, BSS_COMPLEX, weights.rows, &rotation);
        bss_fastica_run(&beams->fastica, &white, 1e-4, MOST_ITERATIONS, &rotation);
        bss_matrix_multiply(&weights, &rotation, &weights);
    }
    beams->beams = bss_signals_mix(beams->kernels, &weights, &in, NULL, &beams->beams);
    bss_matrix_multiply_adjoint(&beams->signatures, &beams->covariance, &weights);
    for (size_t b = 0; b < weights.rows; b++) {
        beams->floors[b] = window->floor * bss_matrix_row_power(&weights, b);
        beams->envelopes[b] = envelope_of((const float complex*)beams->beams.at[b], length);
    }
}
