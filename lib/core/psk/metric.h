/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Measures gains and residuals over the antennas as the detector hears them: through the inverse of
 * the noise's covariance. Interference that the antennas null then disturbs no estimate or test. */
#pragma once

#include "math/matrix.h"

typedef struct {
    bool is_white;      /* both matrices are the identity */
    double noise;       /* the power that it leaves in each dimension */
    bss_matrix weights; /* the precision, at a mean diagonal of 1 */
    /* Its square, likewise. Whitened interference is as loud as noise, but seldom as steady; this
     * leaves it out. */
    bss_matrix quiet_weights;
} bss_psk_metric;

double bss_psk_mean_diagonal(const bss_matrix* matrix);

void bss_psk_metric_set_white(bss_psk_metric* metric, size_t antennas, double noise);
void bss_psk_metric_set(bss_psk_metric* metric, const bss_matrix* noise,
                        const bss_matrix* precision);

/* a^H weights b */
static inline double complex bss_psk_product(const bss_psk_metric* metric, const double complex* a,
                                             const double complex* b)
{
    const size_t antennas = metric->weights.rows;
    double complex sum = 0;
    for (size_t r = 0; r < antennas; r++) {
        double complex weighted = metric->is_white ? b[r] : 0;
        for (size_t c = 0; c < antennas && !metric->is_white; c++) {
            weighted += BSS_AT(&metric->weights, r, c) * b[c];
        }
        sum += conj(a[r]) * weighted;
    }
    return sum;
}

static inline double bss_psk_norm(const bss_psk_metric* metric, const double complex* a)
{
    return creal(bss_psk_product(metric, a, a));
}
