/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Each output is denoised by a function with no mean slope (Ma and Ping, 2017), so that the result
 * holds none of the leak that it is about to measure. */
#include "base/numbers.h"
#include "fading/axis.h"
#include "fading/block.h"

/* Of a source about its denoised output: what a straight line misses of H over a block, and more.
 */
static const double least_variance = 0.003;
static const double carrier_memory = 8, axis_memory = 48; /* blocks */
static const double rounding = 1e-9;

/* Writes m = gain (f(y) - slope y) / sqrt(share), the best such estimate of the source, and returns
 * the power of y that it leaves unexplained. */
static double fit_denoiser(const bss_fading_kernels* kernels, bss_sample_type type,
                           const float* blend, const float* y, double share, float* m,
                           size_t frames, bss_score_moments* moments)
{
    const bss_score_moments f = *moments = kernels->bend(type, y, blend, m, frames);
    const double cross = f.yu - f.slope * f.yy;
    const double power = f.uu - 2 * f.slope * f.yu + f.slope * f.slope * f.yy;
    const double gain = power > rounding * f.uu ? cross / power : 0;
    const double scale = gain / sqrt(share);
    kernels->add_ramped(type, (float)scale, m, (float)(-scale * f.slope), 0, y, m, frames);
    return fmax(f.yy - gain * cross, 0);
}

/* The same along the output's axis, if it has one. A carrier of the source's
 * own goes into m, since it could otherwise pass for a leak of another's. */
static void fit_on_axis(const bss_block_workspace* workspace, const bss_score* score, size_t j,
                        double share, size_t frames, bss_measurement* result, double* rest)
{
    float* along = workspace->residual.at[0];
    float* denoised = along + frames;
    const bss_axis axis = bss_project_on_axis(workspace->products, workspace->outputs.at[j],
                                              score->carrier, along, frames);
    if (axis.straightness < BSS_LEAST_STRAIGHTNESS && !score->on_axis_alone) {
        return;
    }
    bss_score_moments moments;
    const double unexplained = fit_denoiser(workspace->kernels, BSS_REAL, score->blend, along,
                                            share, denoised, frames, &moments);
    const double complex missed = workspace->samples->sum(BSS_REAL, along, frames) / sqrt(share) -
                                  workspace->samples->sum(BSS_REAL, denoised, frames);
    bss_return_to_axis(workspace->products, &axis, score->carrier, denoised,
                       (float)(creal(missed) / (double)frames), workspace->denoised.at[j], frames);
    const double across = (1 - axis.straightness) / 2;
    *rest = unexplained + across * result->powers[j];
    result->dispersions[j] = 4 * across * sqrt((1 - across) * unexplained / result->powers[j]);
}

double bss_block_denoise(const bss_block_workspace* workspace, const bss_score* score, size_t j,
                         double share, size_t frames, bss_measurement* result)
{
    const bss_sample_type type = workspace->outputs.type;
    bss_score_moments f;
    double rest = fit_denoiser(workspace->kernels, type, score->blend, workspace->outputs.at[j],
                               share, workspace->denoised.at[j], frames, &f);
    result->powers[j] = f.yy;
    result->ripples[j] = f.yy > 0 ? (f.yyyy / (f.yy * f.yy) - 1) * type / 2 : 1;
    result->signal_shares[j] = share;
    result->dispersions[j] = f.yy > 0 ? rest / f.yy : 1;
    if (score->rectilinear && f.yy > 0) {
        fit_on_axis(workspace, score, j, share, frames, result, &rest);
    }
    const double noise = (1 - share) / share;
    return bss_clamp(rest / share - noise, fmin(noise + least_variance, 1), 1);
}

static void follow_axis(const bss_product_kernels* kernels, const float* y, float* along,
                        size_t frames, bss_score* score)
{
    const bss_axis axis = bss_project_on_axis(kernels, y, score->carrier, along, frames);
    score->carrier += axis.carrier_error * axis.straightness * axis.straightness / carrier_memory;
    score->straightness += (axis.straightness - score->straightness) / axis_memory;
    score->rectilinear = score->straightness > BSS_LEAST_STRAIGHTNESS;
}

void bss_block_learn_scores(const bss_block_workspace* workspace, const bss_block_model* model,
                            const bss_signals* outputs, size_t frames, bss_score* scores)
{
    for (size_t j = 0; j < model->mixing.columns; j++) {
        const bss_term_moments moments =
            workspace->kernels->measure_terms(outputs->type, outputs->at[j], frames);
        if (moments.products[0][0] > 0) {
            bss_score_add(&scores[j], &moments, (double)frames / model->correlation_time);
        }
        if (moments.products[0][0] > 0 && scores[j].rectilinear) {
            follow_axis(workspace->products, outputs->at[j], workspace->residual.at[0], frames,
                        &scores[j]);
        }
    }
}
