/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/metric.h"

#include "math/entries.h"

/* Of the noise's eigenvalues, the arithmetic mean over the harmonic: on two antennas, 3.8 dB
 * between them. Under it, weighing gains too little for its time. */
#define NEARLY_WHITE 1.2

double bss_psk_mean_diagonal(const bss_matrix* matrix)
{
    return bss_matrix_trace(matrix) / (double)matrix->rows;
}

void bss_psk_metric_set_white(bss_psk_metric* metric, size_t antennas, double noise)
{
    metric->is_white = true;
    metric->noise = noise;
    bss_matrix_identity(&metric->weights, antennas);
    bss_matrix_identity(&metric->quiet_weights, antennas);
}

void bss_psk_metric_set(bss_psk_metric* metric, const bss_matrix* noise,
                        const bss_matrix* precision)
{
    if (!(bss_psk_mean_diagonal(noise) * bss_psk_mean_diagonal(precision) > NEARLY_WHITE)) {
        bss_psk_metric_set_white(metric, noise->rows, bss_psk_mean_diagonal(noise));
        return;
    }
    metric->is_white = false;
    metric->noise = 1 / bss_psk_mean_diagonal(precision);
    bss_matrix_copy(&metric->weights, precision);
    bss_matrix_scale(&metric->weights, metric->noise);
    bss_matrix_multiply(&metric->quiet_weights, &metric->weights, &metric->weights);
    bss_matrix_scale(&metric->quiet_weights, 1 / bss_psk_mean_diagonal(&metric->quiet_weights));
}
