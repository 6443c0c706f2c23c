/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The measurement is one Newton step on the likelihood, by expectation propagation: each source is
 * taken to be Gaussian about its denoised output. */
#include "fading/block.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <string.h>

static const double tiniest_share = 1e-9;
/* A source that is mostly noise is measured as if this much of it were signal, to bound the step.
 */
static const double least_share = 0.2;
/* A signature's phase cannot be told from its source's, so the smoother all but chooses it. This
 * variance, in a sample, only keeps its steps small enough to be straight. */
static const double phase_variance = 3;
/* Two Gaussian sources have a coupling of 1, and say nothing of how they are mixed. */
static const double most_coupling = 0.95;

bss_block_workspace bss_block_workspace_take(bss_arena* arena, bss_sample_type type,
                                             size_t channels, size_t frames)
{
    return (bss_block_workspace){bss_sample_kernels_select(),
                                 bss_fading_kernels_select(),
                                 bss_product_kernels_select(),
                                 bss_signals_take(arena, type, channels, frames),
                                 bss_signals_take(arena, type, channels, frames),
                                 bss_signals_take(arena, type, channels, frames),
                                 bss_signals_take(arena, type, channels, frames)};
}

/* (H^H H + diag(loads))^-1 H^H */
static void loaded_inverse(const bss_matrix* mixing, const double* loads, bss_matrix* result)
{
    const size_t sources = mixing->columns;
    bss_matrix gram;
    bss_matrix_adjoint(result, mixing);
    bss_matrix_multiply(&gram, result, mixing);
    for (size_t j = 0; j < sources; j++) {
        BSS_AT(&gram, j, j) = creal(BSS_AT(&gram, j, j)) * (1 + tiniest_share) + loads[j];
    }
    if (!bss_cholesky_factorise(sources, gram.at)) {
        bss_matrix_zero(result, sources, mixing->rows);
        return;
    }
    for (size_t c = 0; c < mixing->rows; c++) {
        double complex column[BSS_MAX_SOURCES];
        for (size_t j = 0; j < sources; j++) {
            column[j] = BSS_AT(result, j, c);
        }
        bss_cholesky_solve(sources, gram.at, column);
        for (size_t j = 0; j < sources; j++) {
            BSS_AT(result, j, c) = column[j];
        }
    }
}

/* Row `row` of a times column `column` of b. */
static double complex inner(const bss_matrix* a, size_t row, const bss_matrix* b, size_t column)
{
    double complex sum = 0;
    for (size_t k = 0; k < a->columns; k++) {
        sum += BSS_AT(a, row, k) * BSS_AT(b, k, column);
    }
    return sum;
}

void bss_block_combiner(const bss_block_model* model, bss_combiner* combiner)
{
    const bss_matrix* mixing = &model->mixing;
    double loads[BSS_MAX_SOURCES];
    for (size_t j = 0; j < mixing->columns; j++) {
        loads[j] = model->noise;
    }
    loaded_inverse(mixing, loads, &combiner->weights);
    for (size_t j = 0; j < mixing->columns; j++) {
        const double share = combiner->signal_share[j] = bss_clamp(
            creal(inner(&combiner->weights, j, mixing, j)), tiniest_share, 1 - tiniest_share);
        for (size_t c = 0; c < mixing->rows; c++) {
            BSS_AT(&combiner->weights, j, c) /= sqrt(share);
        }
    }
}

/* Leaves x - t H' s, which H alone would have made, in `still`. */
void bss_block_separate(const bss_block_workspace* workspace, const bss_block_model* model,
                        const bss_combiner* combiner, const bss_signals* x, double middle,
                        const bss_signals* out)
{
    const bss_sample_kernels* samples = workspace->samples;
    const bss_signals rough = bss_signals_mix(samples, &combiner->weights, x, model->offset, out);
    const bss_signals still =
        bss_signals_mix(samples, &model->slope, &rough, NULL, &workspace->still);
    for (size_t c = 0; c < x->count; c++) {
        workspace->kernels->add_ramped(x->type, 1, x->at[c], (float)middle, -1, still.at[c],
                                       still.at[c], x->frames);
    }
    bss_signals_mix(samples, &combiner->weights, &still, model->offset, out);
}

/* spread = H diag(variances) H^H + noise I */
static void find_spread(const bss_block_model* model, const double* variances, bss_matrix* spread)
{
    bss_matrix scaled;
    bss_matrix_copy(&scaled, &model->mixing);
    for (size_t i = 0; i < scaled.rows * scaled.columns; i++) {
        scaled.at[i] *= variances[i % scaled.columns];
    }
    bss_matrix_multiply_adjoint(spread, &scaled, &model->mixing);
    for (size_t c = 0; c < spread->rows; c++) {
        BSS_AT(spread, c, c) += model->noise;
    }
}

/* A mean over the input cannot tell DC from a carrier that fades near 0 Hz, but the model can. */
static void find_offset_error(const bss_block_workspace* workspace, const bss_matrix* mixing,
                              const bss_matrix* posterior, const bss_signals* residual,
                              bss_measurement* result)
{
    bss_matrix mean;
    bss_matrix explained;
    bss_matrix_zero(&mean, mixing->rows, 1);
    for (size_t c = 0; c < mixing->rows; c++) {
        mean.at[c] = workspace->samples->sum(residual->type, residual->at[c], residual->frames) /
                     (double)residual->frames;
    }
    bss_matrix_multiply(&explained, posterior, &mean);
    result->offset_weight = 1;
    for (size_t c = 0; c < mixing->rows; c++) {
        result->offset_error[c] = mean.at[c] - inner(mixing, c, &explained, 0);
        result->offset_weight -= creal(inner(mixing, c, posterior, c)) / (double)mixing->rows;
    }
}

/* With r = x - H m and the posterior mean s = m + G r, the step for column j is
 * (<r s_j*> - h_j variance_j) / E|s_j|^2. */
static void find_correction(const bss_block_workspace* workspace, const bss_block_model* model,
                            const double* variances, size_t frames, bss_measurement* result)
{
    const bss_matrix* mixing = &model->mixing;
    bss_signals denoised = bss_signals_part(&workspace->denoised, 0, frames);
    denoised.count = mixing->columns;
    bss_signals residual = bss_signals_part(&workspace->residual, 0, frames);
    workspace->samples->mix(residual.type, mixing->at, model->offset, mixing->rows, mixing->columns,
                            bss_read(&denoised), residual.at, frames);
    for (size_t c = 0; c < mixing->rows; c++) {
        workspace->kernels->add_ramped(residual.type, 1, workspace->still.at[c], -1, 0,
                                       residual.at[c], residual.at[c], frames);
    }
    double loads[BSS_MAX_SOURCES];
    for (size_t j = 0; j < mixing->columns; j++) {
        loads[j] = model->noise / variances[j];
    }
    bss_matrix posterior;
    bss_matrix covariance;
    bss_matrix through_residual;
    loaded_inverse(mixing, loads, &posterior);
    find_offset_error(workspace, mixing, &posterior, &residual, result);
    bss_signals_correlate(workspace->samples, &residual, &denoised, &result->correction);
    bss_signals_correlate(workspace->samples, &residual, &residual, &covariance);
    bss_matrix_multiply_adjoint(&through_residual, &covariance, &posterior);
    for (size_t j = 0; j < mixing->columns; j++) {
        const double left = variances[j] * (1 - creal(inner(&posterior, j, mixing, j)));
        const double power = fmax(1 - left, least_share);
        result->error_scale[j] = 1 / power;
        for (size_t c = 0; c < mixing->rows; c++) {
            double complex* entry = &BSS_AT(&result->correction, c, j);
            *entry += BSS_AT(&through_residual, c, j) - BSS_AT(mixing, c, j) * variances[j];
            *entry /= power;
        }
    }
    result->stray_power = 0;
    if (mixing->rows > mixing->columns) {
        const double none[BSS_MAX_SOURCES] = {0};
        bss_matrix projected;
        loaded_inverse(mixing, none, &projected);
        bss_matrix_multiply(&projected, &projected, &covariance);
        for (size_t c = 0; c < mixing->rows; c++) {
            result->stray_power +=
                creal(BSS_AT(&covariance, c, c) - inner(mixing, c, &projected, c));
        }
        result->stray_power /= (double)(mixing->rows - mixing->columns);
    }
}

/* A leak of j into output i shows in the correlation of the two, and so does a leak of i into j.
 * Solving each such pair lets every column be tracked by itself. */
static void uncouple(const bss_combiner* combiner, bss_measurement* result)
{
    const bss_matrix* weights = &combiner->weights;
    const size_t sources = weights->rows;
    const double* shares = combiner->signal_share;
    bss_matrix leaks;
    double spreads[BSS_MAX_SOURCES];
    bss_matrix_multiply(&leaks, weights, &result->correction);
    bss_matrix_multiply_adjoint(&result->leak_directions, &result->spread, weights);
    for (size_t i = 0; i < sources; i++) {
        spreads[i] = fmax(creal(inner(weights, i, &result->leak_directions, i)), tiniest_share);
    }
    for (size_t j = 0; j < sources; j++) {
        for (size_t i = 0; i < sources; i++) {
            result->leak_variances[j][i] = 0;
            if (i == j) {
                continue;
            }
            const double cross = sqrt(shares[i] * shares[j]);
            double into = cross * spreads[i] * result->error_scale[j];
            double back = cross * spreads[j] * result->error_scale[i];
            const double excess = sqrt(fmax(into * back / most_coupling, 1));
            into /= excess;
            back /= excess;
            const double complex leak = BSS_AT(&leaks, i, j);
            const double complex solved =
                (leak - into * conj(BSS_AT(&leaks, j, i))) / (1 - into * back);
            for (size_t c = 0; c < weights->columns; c++) {
                BSS_AT(&result->correction, c, j) +=
                    BSS_AT(&result->leak_directions, c, i) * (solved - leak) / spreads[i];
            }
            result->leak_variances[j][i] =
                result->error_scale[j] * into * back / (1 - into * back) / spreads[i];
        }
    }
}

/* The denoiser fits its own gain, so a column's length comes from its output's power alone. */
static void correct_gains(const bss_block_model* model, const bss_combiner* combiner,
                          const bss_score* scores, bss_measurement* result)
{
    for (size_t j = 0; j < model->mixing.columns; j++) {
        const double share = fmax(combiner->signal_share[j], least_share);
        const double wanted = (sqrt(result->powers[j]) - 1) / share;
        const double complex taken =
            inner(&combiner->weights, j, &result->correction, j) / sqrt(combiner->signal_share[j]);
        for (size_t c = 0; c < model->mixing.rows; c++) {
            BSS_AT(&result->correction, c, j) += BSS_AT(&model->mixing, c, j) * (wanted - taken);
        }
        result->gain_variances[j] = scores[j].level_variance / (share * share);
    }
}

bool bss_block_measure(const bss_block_workspace* workspace, const bss_block_model* model,
                       const bss_score* scores, const bss_signals* x, bss_measurement* result)
{
    bss_combiner combiner;
    double variances[BSS_MAX_SOURCES] = {0};
    bss_block_combiner(model, &combiner);
    bss_block_separate(workspace, model, &combiner, x, (double)(x->frames - 1) / 2,
                       &workspace->outputs);
    for (size_t j = 0; j < model->mixing.columns; j++) {
        variances[j] = bss_block_denoise(workspace, &scores[j], j, combiner.signal_share[j],
                                         x->frames, result);
    }
    result->samples = (double)x->frames / model->correlation_time;
    find_spread(model, variances, &result->spread);
    find_correction(workspace, model, variances, x->frames, result);
    uncouple(&combiner, result);
    correct_gains(model, &combiner, scores, result);
    return (model->mixing.columns > 0 ? result->powers[0] : result->stray_power) > 0 &&
           bss_matrix_is_finite(&result->correction);
}

/* The volume that the block fills, less each output's negentropy, which for a ring is half the log
 * of its Fisher information. */
double bss_block_cost(const bss_block_model* model, const bss_measurement* measurement)
{
    const bss_matrix* mixing = &model->mixing;
    const size_t sources = mixing->columns;
    bss_matrix gram;
    bss_matrix_adjoint(&gram, mixing);
    bss_matrix_multiply(&gram, &gram, mixing);
    for (size_t j = 0; j < sources; j++) {
        BSS_AT(&gram, j, j) = creal(BSS_AT(&gram, j, j)) * (1 + tiniest_share) + model->noise;
    }
    if (!bss_cholesky_factorise(sources, gram.at)) {
        return INFINITY;
    }
    double cost = (double)(mixing->rows - sources) *
                  log(fmax(measurement->stray_power, tiniest_share * model->noise));
    for (size_t j = 0; j < sources; j++) {
        const double volume =
            1 / bss_power(BSS_AT(&gram, j, j)); /* the diagonal is kept inverted */
        cost += log(volume * measurement->powers[j] *
                    sqrt(measurement->dispersions[j] + tiniest_share));
    }
    return cost;
}

void bss_measured_column(const bss_block_model* model, const bss_measurement* measurement,
                         bss_sample_type type, size_t column, double* values, double* covariance)
{
    const bss_matrix* mixing = &model->mixing;
    const bss_matrix* leaks = &measurement->leak_directions;
    const size_t size = type * mixing->rows;
    const double scale = 1 / (measurement->samples * type);
    const double radial = measurement->gain_variances[column] / measurement->samples;
    const double turning = phase_variance / measurement->samples;
    for (size_t r = 0; r < mixing->rows; r++) {
        const double complex h = BSS_AT(mixing, r, column);
        const double complex value = h + BSS_AT(&measurement->correction, r, column);
        memcpy(values + r * type, &value, type * sizeof(double));
        for (size_t c = 0; c <= r; c++) {
            const double complex g = BSS_AT(mixing, c, column);
            double complex sum =
                measurement->error_scale[column] * BSS_AT(&measurement->spread, r, c);
            for (size_t i = 0; i < mixing->columns; i++) {
                sum += measurement->leak_variances[column][i] * BSS_AT(leaks, r, i) *
                       conj(BSS_AT(leaks, c, i));
            }
            sum *= scale;
            double* at = covariance + (r * size + c) * type;
            at[0] = creal(sum) + radial * creal(h) * creal(g) + turning * cimag(h) * cimag(g);
            if (type == BSS_COMPLEX) {
                at[1] = -cimag(sum) + radial * creal(h) * cimag(g) - turning * cimag(h) * creal(g);
                at[size] =
                    cimag(sum) + radial * cimag(h) * creal(g) - turning * creal(h) * cimag(g);
                at[size + 1] =
                    creal(sum) + radial * cimag(h) * cimag(g) + turning * creal(h) * creal(g);
            }
        }
    }
}
