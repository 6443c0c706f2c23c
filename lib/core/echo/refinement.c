/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One step for all sources, in fitting and tracking alike: make a better estimate of each from its
 * output, shape that like the direct ray, and take the filter that comes nearest to it. */
#include "echo/refinement.h"

#include "base/numbers.h"

#include <stdalign.h>
#include <string.h>

/* A source is there while its output keeps this much of its kurtosis or, if Gaussian, power. */
static const double least_presence = 0.25;
/* An output with more crosstalk than this is on its way to another's source. */
static const double swap_crosstalk = 0.2;
/* The share of a step that is taken when the channel stands still. */
static const double least_gain = 0.2;
/* A Gaussian output's error, in the terms of a score's. */
static const double gaussian_score_variance = 1.2;
/* No Gaussian signal shows this by chance. A source that starts within a fit's window can hide it.
 */
static const double plain_kurtosis = -0.5;
/* A window is passed over if new spikes hold this share of a steady output's power. */
static const double click = 0.01;
/* The share of a change in loudness that one step undoes, where loudness may be the message. */
static const double slow_agc = 0.05;
/* A step this many times what chance gives shows that the channel moves. */
static const double movement = 2;
static const double best_sinr = 1e6;

/* The sources in the window, the least Gaussian first. Signals and estimates are in this order. */
typedef struct {
    size_t count;
    size_t index[BSS_MAX_CHANNELS];
    bool complete;
    bool clicks;
} source_list;

static bool is_present(const bss_echo_output* output)
{
    return output->kind == BSS_ECHO_NON_GAUSSIAN
               ? output->latest.kurtosis / output->fitted.kurtosis > least_presence
               : output->latest.power > least_presence;
}

static double score_quality(const bss_echo_output* output)
{
    return output->kind == BSS_ECHO_NON_GAUSSIAN ? 1 / (1 + output->fitted.score_variance) : 0;
}

static source_list run_and_score(bss_multitap* self, const float* const* in, bss_echo_mode mode)
{
    size_t order[BSS_MAX_CHANNELS];
    for (size_t i = 0; i < self->count; i++) {
        size_t place = i;
        for (; place > 0 &&
               score_quality(&self->outputs[order[place - 1]]) < score_quality(&self->outputs[i]);
             place--) {
            order[place] = order[place - 1];
        }
        order[place] = i;
    }
    source_list present = {.complete = true};
    for (size_t i = 0; i < self->count; i++) {
        bss_echo_output* output = &self->outputs[order[i]];
        if (output->kind == BSS_ECHO_NOISE_ONLY) {
            continue;
        }
        float* signal = self->signals[present.count];
        bss_echo_run(self, output->filter, in, signal);
        output->latest = bss_kurtosis_score(&self->window, signal, self->estimates[present.count],
                                            self->scratch);
        if (output->kind == BSS_ECHO_GAUSSIAN && output->latest.kurtosis < plain_kurtosis &&
            output->crosstalk < swap_crosstalk) {
            output->kind = BSS_ECHO_NON_GAUSSIAN;
            output->fitted = output->latest;
        }
        present.clicks |= output->fitted.kurtosis < BSS_BURSTY_KURTOSIS &&
                          output->latest.outlier_share > output->fitted.outlier_share + click;
        if (mode == BSS_ECHO_FITTING || is_present(output)) {
            present.index[present.count++] = order[i];
        } else {
            present.complete = false;
            output->sinr = 1 / best_sinr;
        }
    }
    return present;
}

/* A non-Gaussian source's estimate is its score. A Gaussian one's is what the others leave. */
static void deflate_estimates(bss_multitap* self, const source_list* present)
{
    for (size_t k = 0; k < present->count; k++) {
        const bss_echo_output* output = &self->outputs[present->index[k]];
        if (output->kind == BSS_ECHO_GAUSSIAN) {
            memcpy(self->estimates[k], self->signals[k],
                   self->window.frames * self->window.type * sizeof(float));
        }
        if (output->kind == BSS_ECHO_GAUSSIAN || output->crosstalk > swap_crosstalk) {
            bss_deflate(&self->responses, &self->window, (const float* const*)self->signals, k,
                        self->estimates[k], self->scratch);
        }
    }
}

static bss_equalisation equalisation_for(const bss_echo_output* output)
{
    const bss_kurtosis* fitted = &output->fitted;
    if (output->kind != BSS_ECHO_NON_GAUSSIAN || fitted->kurtosis > 0) {
        return BSS_EQUALISE_NOTHING;
    }
    return fitted->constant_modulus ? BSS_EQUALISE_ALL : BSS_EQUALISE_PHASE;
}

static void propose_filters(bss_multitap* self, const float* const* in, const source_list* present,
                            bss_echo_mode mode)
{
    const size_t channels = self->stack.channels;
    const float* targets[2 * BSS_MAX_CHANNELS];
    memcpy(targets, in, channels * sizeof *in);
    memcpy(targets + channels, self->estimates, present->count * sizeof *in);
    bss_responses_fit(&self->responses, &self->window, (const float* const*)self->signals,
                      present->count, targets, channels + present->count);
    double powers[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < channels; c++) {
        powers[c] = creal(self->stack.covariance[c * self->stack.taps * (self->stack.size + 1)]);
    }
    for (size_t k = 0; k < present->count; k++) {
        bss_echo_output* output = &self->outputs[present->index[k]];
        const bss_ray_search search = {.fit = &self->responses,
                                       .powers = powers,
                                       .channels = channels,
                                       .type = self->window.type,
                                       .source = k,
                                       .estimate = channels + k,
                                       .equalisation = equalisation_for(output),
                                       .timing_known = mode == BSS_ECHO_TRACKING};
        alignas(64) bss_response correction;
        bss_direct_ray_correction(&search, &output->timing_reference, correction);
        bss_responses_filter(&self->responses, &self->window, correction, self->estimates[k],
                             self->signals[k]);
    }
    bss_stack_project(&self->stack, &self->window, (const float* const*)self->signals,
                      present->count, self->proposals);
}

void bss_echo_read_mixing(bss_multitap* self, size_t output, size_t reference)
{
    const float complex* spectrum = bss_responses_spectrum(&self->responses, reference);
    for (size_t c = 0; c < self->stack.channels; c++) {
        const float complex* response = bss_responses_between(&self->responses, c, reference);
        double complex sum = 0;
        double power = 0;
        for (size_t f = 0; f < BSS_ECHO_BINS; f++) {
            sum += response[f] * crealf(spectrum[f]);
            power += crealf(spectrum[f]);
        }
        sum = power > 0 ? sum / power : 0;
        BSS_AT(&self->mixing, c, output) = self->window.type == BSS_REAL ? creal(sum) : sum;
    }
}

/* Moves toward the proposal: all the way in a fit, else by as much of the difference as chance
 * does not explain. Returns the power of that difference. */
static double move_filter(bss_multitap* self, bss_echo_output* output, float complex* proposal,
                          bss_echo_mode mode)
{
    const bss_stack* stack = &self->stack;
    if (!bss_echo_normalise(self, proposal, output->filter) || !(output->latest.power > 0)) {
        return INFINITY;
    }
    const double amplitude = sqrt(output->latest.power);
    const double change =
        2 - 2 * creal(bss_stack_product(stack, proposal, output->filter)) / amplitude;
    const double score_variance = output->kind == BSS_ECHO_NON_GAUSSIAN
                                      ? output->latest.score_variance
                                      : gaussian_score_variance;
    const double chance = score_variance * (double)stack->size / (double)self->window.frames;
    const double gain =
        mode == BSS_ECHO_FITTING ? 1 : bss_clamp(1 - chance / change, least_gain, 1);
    const bool normalised =
        mode == BSS_ECHO_FITTING || equalisation_for(output) != BSS_EQUALISE_NOTHING;
    const float level = normalised ? 1 : (float)pow(amplitude, 1 - slow_agc);
    for (size_t i = 0; i < stack->size; i++) {
        output->filter[i] += (float)gain * (level * proposal[i] - output->filter[i]);
    }
    output->moving = change > chance * movement;
    output->misadjustment += gain * (gain * chance - (2 - gain) * output->misadjustment);
    const double real_change = mode == BSS_ECHO_FITTING ? 0 : fmax(change - chance, 0);
    /* What the step leaves undone, and a steady drift within the window. */
    output->tracking_error = real_change * ((1 - gain) * (1 - gain) + gain * gain / 12);
    return change;
}

static void estimate_sinr(const bss_multitap* self, bss_echo_output* output, double noise_floor)
{
    const double noise = noise_floor * bss_stack_noise_gain(&self->stack, output->filter) /
                         creal(bss_stack_product(&self->stack, output->filter, output->filter));
    double impairment = bss_clamp(
        noise + output->misadjustment / 2 + output->tracking_error + output->crosstalk / 4, 0, 0.9);
    impairment /= 1 - impairment;
    if (output->kind == BSS_ECHO_NON_GAUSSIAN) {
        impairment = fmin(impairment, output->latest.noise_bound + output->misadjustment / 2 +
                                          output->tracking_error);
    }
    output->sinr = fmin(1 / impairment, best_sinr);
}

double bss_echo_refine(bss_multitap* self, const float* const* in, bss_echo_mode mode)
{
    const source_list present = run_and_score(self, in, mode);
    if (mode == BSS_ECHO_TRACKING && present.clicks) {
        return 0;
    }
    double largest = present.complete ? 0 : INFINITY;
    if (present.count == 0) {
        return largest;
    }
    deflate_estimates(self, &present);
    propose_filters(self, in, &present, mode);
    const double noise_floor = bss_stack_noise_floor(&self->stack);
    for (size_t k = 0; k < present.count; k++) {
        bss_echo_output* output = &self->outputs[present.index[k]];
        bss_echo_read_mixing(self, present.index[k], k);
        output->crosstalk = bss_responses_crosstalk(&self->responses, k);
        if (output->kind == BSS_ECHO_UNRESOLVED) {
            output->sinr = 1;
            continue;
        }
        largest = fmax(largest, move_filter(self, output, self->proposals[k], mode));
        estimate_sinr(self, output, noise_floor);
        if (mode == BSS_ECHO_FITTING) {
            output->fitted = output->latest;
        }
    }
    return largest;
}
