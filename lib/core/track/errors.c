/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/errors.h"

#include "base/numbers.h"
#include "whiten/chance.h"

/* The variances are themselves estimates, and fall short by up to this. */
static const double usual_scatter = 1.3;

void bss_measure_errors(bss_probe* probe, const bss_lock* lock, bss_errors* errors)
{
    const bss_evidence* evidence = &probe->evidence;
    bss_probe_add_leaks(probe, &lock->model);
    *errors = (bss_errors){evidence->outputs, evidence->sources,
                           .frames = (double)(evidence->frames * lock->band.decimation)};
    bss_matrix_multiply(&errors->frame.basis, &lock->noise.colouring, &lock->model.basis);
    bss_matrix_multiply(&errors->frame.unmixing, &probe->unmixing, &lock->noise.whitening);
    bss_solve_leaks(evidence, &evidence->leak.gradient, &errors->leak, errors->variance);
    bss_solve_leaks(evidence, &evidence->gradient_bend, &errors->motion, NULL);
    errors->scatter = bss_mean_chi_squared(errors, &errors->motion, 1);
    /* Square pulses, tones and slow symbols hold less news than their samples suggest. Under
     * keying, that changes from one window to the next. */
    const double scatter = fmax(lock->scatter, evidence->steady ? 0 : errors->scatter);
    errors->inflation = fmax(1, scatter / usual_scatter);
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        errors->variance[i][j] *= errors->inflation;
    }
    /* The halves' middles are half a window apart, and each holds half of the gradient. */
    bss_solve_leaks(evidence, &evidence->gradient_trend, &errors->motion, NULL);
    bss_matrix_scale(&errors->motion, 4 / errors->frames);
    errors->rate_variance = pow(4 / errors->frames, 2);
}

void bss_measure_delays(bss_probe* probe, const bss_lock* lock, bss_errors* errors)
{
    const bss_evidence* evidence = &probe->evidence;
    /* No filter can delay a real signal at half the rate by a part of a sample. */
    const bool is_mirrored = evidence->type == BSS_REAL && lock->band.centre == 0.5;
    if (probe->cues.delays && !is_mirrored) {
        bss_probe_add_slopes(probe, &lock->model);
        bss_solve_channels(&evidence->slope, &evidence->slope.gradient, evidence->sources,
                           &errors->frame, &errors->delays);
        for (size_t c = 0; c < errors->outputs; c++) {
            const double scale = bss_band_delay_scale(lock->band);
            errors->delays.value[c] *= -scale;
            /* A real delay has one degree of freedom where a complex leak has two. */
            errors->delays.variance[c] *= scale * scale * errors->inflation / probe->outputs.type;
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
    for (size_t i = 0, j = 0;
         probe->evidence.type == BSS_COMPLEX && bss_next_leak(errors, &i, &j);) {
        BSS_AT(&errors->leak, i, j) +=
            probe->evidence.centre[j] / (double)lock->band.decimation * BSS_AT(&turned, i, j);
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
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        sum += bss_power(BSS_AT(matrix, i, j)) / errors->variance[i][j];
    }
    return sum / variance_factor / leak_count(errors);
}

double bss_chance_limit(const bss_errors* errors, bss_sample_type type)
{
    return usual_scatter * bss_chance_power(leak_count(errors) * type / 2);
}

void bss_move_spin_to_channels(bss_lock* lock, const bss_probe* probe, const bss_errors* errors)
{
    static const double most_unexplained = 0.15;
    bss_model* model = &lock->model;
    if (!model->moving || bss_lock_is_wrong(lock) || lock->delays_held || !probe->cues.delays ||
        probe->outputs.type == BSS_REAL) {
        return;
    }
    bss_equations equations = {.gradient = {.rows = errors->outputs, .columns = errors->outputs}};
    bss_channel_errors rates;
    double total = 0;
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        const double variance = lock->leaks[i][j].rate;
        if (variance > 0) {
            bss_equations_add(&equations, i, j,
                              (bss_measurement){BSS_AT(&model->motion, i, j), 1, 0, 1 / variance});
            total += bss_power(BSS_AT(&model->motion, i, j)) / variance;
        }
    }
    bss_solve_channels(&equations, &equations.gradient, errors->sources, &errors->frame, &rates);
    const double unexplained = total - rates.explained;
    if (rates.explained < BSS_BEYOND_CHANCE * BSS_BEYOND_CHANCE ||
        unexplained > most_unexplained * total ||
        unexplained > BSS_HARMFUL_LEAK * total + 3 * leak_count(errors)) {
        return;
    }
    for (size_t c = 1; c < errors->outputs; c++) {
        lock->alignment.channel[lock->live.at[c]].rate += rates.value[c];
    }
    bss_stop_motion(lock);
}
