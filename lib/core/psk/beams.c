/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/beams.h"

#include "ica/white.h"

enum { FITTED_SAMPLES = 8192, MOST_ITERATIONS = 20 };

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
    }
}
