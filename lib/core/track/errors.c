/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/errors.h"

#include "base/numbers.h"

#include <string.h>

static const double usual_scatter = 1.3;

void bss_measure_errors(const bss_lock* lock, const bss_probe* probe, bss_errors* errors)
{
    const bss_evidence* evidence = &probe->evidence;
    errors->outputs = evidence->outputs;
    errors->sources = evidence->sources;
    errors->frames = (double)(evidence->frames * lock->band.decimation);
    bss_matrix_multiply(&errors->frame.basis, &lock->noise.colouring, &lock->model.basis);
    bss_matrix_multiply(&errors->frame.unmixing, &probe->unmixing, &lock->noise.whitening);
    bss_solve_leaks(evidence, &evidence->leak.gradient, &errors->leak, errors->variance);
    bss_solve_leaks(evidence, &evidence->gradient_bend, &errors->motion, NULL);
    errors->scatter = bss_mean_chi_squared(errors, &errors->motion, 1);
    /* Square pulses, tones and slow symbols hold less news than their samples suggest. */
    const double inflation = fmax(1, lock->scatter / usual_scatter);
    for (size_t i = 0; i < errors->outputs * errors->sources; i++) {
        errors->variance[i / errors->sources][i % errors->sources] *= inflation;
    }
    /* The halves' middles are half a window apart, and each holds half of the gradient. */
    bss_solve_leaks(evidence, &evidence->gradient_trend, &errors->motion, NULL);
    bss_matrix_scale(&errors->motion, 4 / errors->frames);
    errors->rate_variance = pow(4 / errors->frames, 2);

    for (size_t c = 0; c < errors->outputs; c++) {
        errors->delays.value[c] = 0;
        errors->delays.variance[c] = 1;
    }
    if (probe->cues.delays) {
        bss_solve_channels(&evidence->slope, &evidence->slope.gradient, evidence->sources,
                           &errors->frame, &errors->delays);
        for (size_t c = 0; c < errors->outputs; c++) {
            const double scale = bss_band_delay_scale(lock->band);
            errors->delays.value[c] *= -scale;
            /* A real delay has one degree of freedom where a complex leak has two. */
            errors->delays.variance[c] *= scale * scale * inflation / probe->outputs.type;
        }
    }
}

void bss_step_delays(bss_lock* lock, const bss_probe* probe, const double* steps,
                     bss_errors* errors)
{
    bss_matrix turned;
    for (size_t c = 0; c < errors->outputs; c++) {
        bss_lock_shift_delay(lock, c, steps[c]);
    }
    bss_leak_of_turns(&errors->frame, errors->sources, steps, &turned);
    for (size_t i = 0; probe->outputs.type == BSS_COMPLEX && i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            BSS_AT(&errors->leak, i, j) +=
                probe->evidence.centre[j] / (double)lock->band.decimation * BSS_AT(&turned, i, j);
        }
    }
}

static double leak_count(const bss_errors* errors)
{
    return fmax((double)errors->sources * ((double)errors->outputs - 1), 1);
}

double bss_mean_chi_squared(const bss_errors* errors, const bss_matrix* matrix,
                            double variance_factor)
{
    double sum = 0;
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            sum += i == j ? 0 : bss_power(BSS_AT(matrix, i, j)) / errors->variance[i][j];
        }
    }
    return sum / variance_factor / leak_count(errors);
}

double bss_chance_limit(const bss_errors* errors, bss_sample_type type)
{
    /* The variances are themselves estimates, and the two leaks of a pair err together. */
    static const double margin = 1.3;
    const double freedom = leak_count(errors) * type / 1.5;
    return margin * pow(1 + 2.6 / sqrt(freedom), 2);
}

void bss_move_spin_to_channels(bss_lock* lock, const bss_probe* probe, const bss_errors* errors)
{
    static const double most_unexplained = 0.15;
    static const double least_explained = 30;
    bss_model* model = &lock->model;
    if (!model->moving || bss_lock_is_wrong(lock) || lock->delays_held || !probe->cues.delays ||
        probe->outputs.type == BSS_REAL) {
        return;
    }
    bss_equations equations;
    bss_channel_errors rates;
    double total = 0;
    memset(&equations, 0, sizeof equations);
    bss_matrix_zero(&equations.gradient, errors->outputs, errors->outputs);
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            const double variance = lock->leaks[i][j].rate;
            if (i != j && variance > 0) {
                bss_equations_add(
                    &equations, i, j,
                    (bss_measurement){BSS_AT(&model->motion, i, j), 1, 0, 1 / variance});
                total += bss_power(BSS_AT(&model->motion, i, j)) / variance;
            }
        }
    }
    bss_solve_channels(&equations, &equations.gradient, errors->sources, &errors->frame, &rates);
    const double unexplained = total - rates.explained;
    if (rates.explained < least_explained || unexplained > most_unexplained * total ||
        unexplained > 0.01 * total + 3 * leak_count(errors)) {
        return;
    }
    for (size_t c = 1; c < errors->outputs; c++) {
        lock->alignment.channel[lock->live.at[c]].rate += rates.value[c];
        lock->phases[c].rate += rates.variance[c];
        lock->phases[c].value += rates.variance[c] * errors->frames * errors->frames;
    }
    lock->has_frequency_offset = true;
    bss_stop_motion(lock);
}
