/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/likelihood.h"

#include "base/numbers.h"
#include "ica/white.h"

/* The sum of the outputs' entropies; it sets the gradient. */
static double entropy_term(const bss_likelihood* self, const bss_signals* batch,
                           const bss_dense_layer* layer, bss_dense_layer* gradient)
{
    const size_t size = batch->count, frames = batch->frames;
    const bss_sample_type type = batch->type;
    bss_signals y = bss_signals_part(&self->outputs, 0, frames);
    double powers[BSS_MAX_CHANNELS];
    double cost = 0;
    y.count = size;
    self->samples->mix(type, layer->weights.at, layer->bias, size, size, bss_read(batch), y.at,
                       frames);
    for (size_t i = 0; i < size; i++) {
        bss_density density;
        powers[i] = bss_matrix_row_power(&layer->weights, i) + bss_power(layer->bias[i]);
        bss_density_begin(&density, type, sqrt(powers[i]));
        bss_density_add(&density, &self->smoothing, y.at[i], frames);
        bss_density_estimate(&density, &self->smoothing, self->constant);
        cost += density.entropy + type * log(powers[i]) / 2;
        self->smoothing.loops->score(type, y.at[i], frames, density.grid, density.score);
        /* An estimate along a line moves with b, which leaves the entropy as it was. */
        gradient->bias[i] =
            type == BSS_REAL ? 0 : self->samples->sum(type, y.at[i], frames) / (double)frames;
    }
    bss_signals_correlate(self->samples, &y, batch, &gradient->weights);

    /* The bandwidth follows each output's scale, so its entropy rises exactly as that scale's
     * logarithm. The score, which holds the bandwidth still, falls short of this. */
    for (size_t i = 0; i < size; i++) {
        const double complex* row = &BSS_AT(&layer->weights, i, 0);
        double complex* slopes = &BSS_AT(&gradient->weights, i, 0);
        double rise = creal(gradient->bias[i] * conj(layer->bias[i]));
        for (size_t j = 0; j < size; j++) {
            rise += creal(slopes[j] * conj(row[j]));
        }
        const double shortfall = (1 - rise) / powers[i];
        for (size_t j = 0; j < size; j++) {
            slopes[j] = type * (slopes[j] + shortfall * row[j]);
        }
        gradient->bias[i] = type * (gradient->bias[i] + shortfall * layer->bias[i]);
    }
    return cost;
}

static double penalty_term(const bss_likelihood* self, size_t sources, const double complex* values,
                           size_t count, double complex* gradient)
{
    const double weight = self->strength / (2.0 * sources);
    double norm = 0;
    for (size_t i = 0; i < count; i++) {
        const double size = sqrt(bss_power(values[i]));
        if (self->penalty == BSS_PENALTY_L2) {
            norm += size * size;
            gradient[i] += 2 * weight * values[i];
        } else if (size > 0) {
            norm += size;
            gradient[i] += weight / size * values[i];
        }
    }
    return weight * norm;
}

double bss_likelihood_cost(const bss_likelihood* self, const bss_signals* batch,
                           const bss_dense_layer* layer, bss_dense_layer* gradient)
{
    const size_t size = batch->count;
    const bss_matrix* weights = &layer->weights;
    bss_matrix inverse;
    if (!bss_matrix_is_finite(weights) || !bss_matrix_invert(&inverse, weights)) {
        return INFINITY;
    }
    double cost = entropy_term(self, batch, layer, gradient);

    const double factor = (double)batch->type * (self->scaled_determinant ? size : 1);
    cost -= factor * bss_matrix_log_determinant(weights);
    bss_matrix_adjoint(&inverse, &inverse);
    bss_matrix_add(&gradient->weights, -factor, &inverse);
    return cost + penalty_term(self, size, weights->at, size * size, gradient->weights.at) +
           penalty_term(self, size, layer->bias, size, gradient->bias);
}
