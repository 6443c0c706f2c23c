/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/residual.h"
#include "base/numbers.h"
#include "math/cholesky.h"

#include <math.h>
#include <string.h>

/* The share of a burst's power that its model is expected to miss. */
#define FRAME_MISFIT 0.002F
#define RAMP_MISFIT 0.01F
#define FAULTY_MISFIT 0.03F /* more, from a faulty oscillator */

#define DIAGONAL_LOADING 1e-5 /* of the mean power: keeps a dead antenna from mattering */

float bss_ais_track_power(const bss_ais_track* track, int antennas)
{
    float power = 0;
    for (int m = 0; m < antennas; m++) {
        power += (float)bss_power(track->steering[m]) / (float)antennas;
    }
    return power;
}

static void add(bss_ais_residual* residual, const bss_ais_track* track, float sign)
{
    const float power = bss_ais_track_power(track, residual->antennas);
    for (int m = 0; m < residual->antennas; m++) {
        residual->kernels->add_scaled(BSS_COMPLEX, residual->samples[m] + track->first,
                                      track->waveform, sign * track->steering[m], track->length);
    }
    float* model_error = residual->model_error + track->first;

    const int tail = track->length - BSS_AIS_TAIL_SYMBOLS * BSS_AIS_OVERSAMPLING;
    const float faults = track->oscillator.phase_diffusion > 0 ? FAULTY_MISFIT : 0;
    const float frame = sign * power * (FRAME_MISFIT + faults);
    const float ends = sign * power * (RAMP_MISFIT + faults);
    for (int n = 0; n < track->length; n++) {
        model_error[n] -= n < BSS_AIS_ANCHOR_SAMPLES || n >= tail ? ends : frame;
    }
}

void bss_ais_subtract(bss_ais_residual* residual, const bss_ais_track* track)
{
    add(residual, track, -1);
}

void bss_ais_restore(bss_ais_residual* residual, const bss_ais_track* track)
{
    add(residual, track, 1);
}

float bss_ais_residual_power(const bss_ais_residual* residual, int from, int to)
{
    float energy = 0;
    for (int m = 0; m < residual->antennas; m++) {
        const float complex* row = residual->samples[m] + from;
        energy += crealf(bss_inner_product(row, row, to - from));
    }
    return energy / (float)((to - from) * residual->antennas);
}

/* The covariance of sums of `smoothing` samples, turned by the carrier. */
static void covariance_of(const bss_ais_residual* residual, int from, int to, int smoothing,
                          float carrier, double complex* covariance)
{
    const int size = residual->antennas;
    for (int lag = 0; lag < smoothing; lag++) {
        const double complex weight = cexp(-I * carrier * lag) * (smoothing - lag) /
                                      (smoothing * (to - from) * (lag ? 1.0 : 2.0));
        for (int i = 0; i < residual->antennas; i++) {
            for (int j = 0; j < residual->antennas; j++) {
                const double complex term =
                    weight * bss_inner_product(residual->samples[i] + from + lag,
                                               residual->samples[j] + from, to - from - lag);
                covariance[i * size + j] += term;
                covariance[j * size + i] += conj(term);
            }
        }
    }
}

/* The inverse of the covariance's Cholesky factor; zero if it has none. */
static bss_ais_whitening invert_root(double complex* covariance, int size)
{
    bss_ais_whitening whitening = {.antennas = size};
    if (!bss_cholesky_factorise((size_t)size, covariance)) {
        return whitening;
    }
    for (int i = 0; i < size; i++) {
        const double complex* factor = covariance + i * size; /* its diagonal is inverted already */
        for (int j = 0; j <= i; j++) {
            double complex sum = i == j;
            for (int k = j; k < i; k++) {
                sum -= factor[k] * whitening.matrix[k][j];
            }
            whitening.matrix[i][j] = (float complex)(sum * creal(factor[i]));
        }
    }
    return whitening;
}

bss_ais_whitening bss_ais_whitening_of(const bss_ais_residual* residual, int from, int to,
                                       int smoothing, float carrier)
{
    const int size = residual->antennas;
    double complex covariance[BSS_AIS_MAX_ANTENNAS * BSS_AIS_MAX_ANTENNAS] = {0};
    covariance_of(residual, from, to, smoothing, carrier, covariance);
    double loading =
        fmax(bss_sum(residual->model_error + from, to - from), 0) / (to - from) + BSS_AIS_SILENCE;
    for (int m = 0; m < residual->antennas; m++) {
        loading += DIAGONAL_LOADING * creal(covariance[m * size + m]) / residual->antennas;
    }
    for (int m = 0; m < residual->antennas; m++) {
        covariance[m * size + m] += loading;
    }
    return invert_root(covariance, size);
}

float bss_ais_whiten_vector(const bss_ais_whitening* whitening, const float complex* vector,
                            float complex* white)
{
    float power = 0;
    for (int i = 0; i < whitening->antennas; i++) {
        white[i] = 0;
        for (int j = 0; j <= i; j++) {
            white[i] += whitening->matrix[i][j] * vector[j];
        }
        power += (float)bss_power(white[i]);
    }
    return power;
}

void bss_ais_whiten(const bss_ais_whitening* whitening, const bss_ais_residual* residual, int from,
                    int length, float complex* white, int stride)
{
    for (int i = 0; i < whitening->antennas; i++, white += stride) {
        memset(white, 0, (size_t)length * sizeof *white);
        for (int j = 0; j <= i; j++) {
            residual->kernels->add_scaled(BSS_COMPLEX, white, residual->samples[j] + from,
                                          whitening->matrix[i][j], length);
        }
    }
}
