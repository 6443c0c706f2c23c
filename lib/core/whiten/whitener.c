/* SPDX-License-Identifier: GPL-3.0-or-later */
#include <gnuradio/bss/core/whitener.h>

#include "base/numbers.h"
#include "base/status.h"
#include "dsp/dc.h"
#include "stream/stage.h"
#include "whiten/subspace.h"

enum {
    HOP_FRAMES = 2048,
    FIRST_FRAMES = BSS_JUDGED_FRAMES,
    COUNT_FRAMES = 4096,
    COUNT_EVERY = 65536
};

/* Of the strongest dimension: below this, single precision has only rounding to show. */
static const double empty_ratio = 1e-7;

static const double level_leap = 1000; /* in power */

typedef struct {
    bss_whitener_config config;
    bss_subspace_estimator estimator;
    bss_subspace subspace;
    bss_dc dc[BSS_MAX_CHANNELS];
    double complex means[BSS_MAX_CHANNELS];
    uint64_t position, learnt_to, next_count;
    double frames; /* in the covariance */
    double powers[BSS_MAX_CHANNELS];
    bss_matrix covariance, whitening;
} whitener;

bss_whitener_config bss_whitener_defaults(size_t channels, bss_sample_type type)
{
    return (bss_whitener_config){channels, type, channels, 65536};
}

static void learn(whitener* self, const bss_signals* channels)
{
    const bss_sample_kernels* samples = self->estimator.samples;
    bss_matrix covariance;
    for (size_t c = 0; c < channels->count; c++) {
        bss_dc_observe(&self->dc[c], samples, channels->type, channels->at[c], channels->frames);
        self->means[c] = bss_dc_level(&self->dc[c]);
    }
    bss_matrix_identity(&covariance, channels->count);
    const bss_signals centred =
        bss_signals_mix(samples, &covariance, channels, self->means, &self->estimator.scratch);
    bss_signals_correlate(samples, &centred, &centred, &covariance);
    const double added = (double)channels->frames;
    const double power = bss_matrix_trace(&covariance);
    const double usual = bss_matrix_trace(&self->covariance);
    /* Silence teaches nothing, and would leave the outputs too loud when it ends. */
    if (!(power > 0)) {
        return;
    }
    /* Neither does the past, across a leap in level; one wild sample would linger for minutes. */
    if (power > level_leap * usual || usual > level_leap * power) {
        self->frames = 0;
    }
    self->frames = fmin(self->frames + added, fmax(self->config.memory, added));
    bss_matrix_scale(&self->covariance, 1 - added / self->frames);
    bss_matrix_add(&self->covariance, added / self->frames, &covariance);
}

/* Of all the matrices that whiten, takes the nearest to the last, so the outputs never jump. */
static void renew_whitening(whitener* self)
{
    bss_subspace principal = {.rank = 0};
    bss_matrix fresh;
    bss_matrix turn;
    bss_matrix_eigen(&self->covariance, principal.powers, &principal.axes);
    for (size_t i = 0; i < self->config.channels; i++) {
        self->powers[i] = fmax(principal.powers[i], 0);
        principal.rank += principal.powers[i] > empty_ratio * principal.powers[0];
    }
    bss_subspace_whitening(&principal, self->config.outputs, &fresh);
    bss_matrix_multiply(&turn, &self->whitening, &self->covariance);
    bss_matrix_multiply_adjoint(&turn, &turn, &fresh);
    /* Completes the turn along dimensions that either matrix lacks. */
    for (size_t i = 0; i < turn.rows; i++) {
        BSS_AT(&turn, i, i) += 1e-6;
    }
    bss_decorrelate_rows(&turn);
    if (!bss_matrix_is_finite(&turn)) {
        bss_matrix_identity(&turn, turn.rows);
    }
    bss_matrix_multiply(&self->whitening, &turn, &fresh);
}

static size_t need(const void* state)
{
    const whitener* self = state;
    return self->position == 0                  ? FIRST_FRAMES
           : self->position >= self->next_count ? COUNT_FRAMES
                                                : HOP_FRAMES;
}

static size_t step(void* state, const bss_window* window)
{
    whitener* self = state;
    const bss_signals ahead =
        bss_signals_view(self->config.type, window->in, self->config.channels, window->frames);
    const bss_signals out = bss_signals_view(self->config.type, (const float* const*)window->out,
                                             self->config.outputs, 0);
    const bss_signals now = bss_signals_part(&ahead, 0, HOP_FRAMES);
    if (self->position >= self->learnt_to) {
        const bss_signals* fresh = self->position == 0 ? &ahead : &now;
        learn(self, fresh);
        renew_whitening(self);
        self->learnt_to = self->position + fresh->frames;
    }
    if (self->position >= self->next_count && (self->position == 0 || !window->last)) {
        self->subspace =
            bss_estimate_subspace(&self->estimator, &ahead, ahead.frames, (bss_count_prior){0});
        self->next_count += COUNT_EVERY;
    }
    self->position += now.frames;
    return bss_signals_mix(self->estimator.samples, &self->whitening, &now, self->means, &out)
        .frames;
}

static void report(void* state, bss_fields* fields)
{
    const whitener* self = state;
    bss_add_integer(fields, "sources", (int64_t)self->subspace.sources);
    bss_add_number(fields, "noise", self->subspace.noise);
    bss_add_numbers(fields, "powers", self->powers, self->config.channels);
    bss_add_matrix(fields, "whitening", self->whitening.at, self->config.outputs,
                   self->config.channels);
}

bss_status bss_whitener_create(const bss_whitener_config* config, bss_stream** stream,
                               bss_error* error)
{
    *stream = NULL;
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(bss_check_range(error, "outputs", (double)(ptrdiff_t)config->outputs, 1,
                            (double)config->channels));
    BSS_TRY(bss_check_range(error, "memory", config->memory, 1024, 1e9));
    bss_arena arena = {0};
    whitener* self = BSS_TAKE(&arena, whitener, 1);
    if (self) {
        self->config = *config;
        self->estimator = bss_subspace_estimator_take(&arena, config->type, config->channels);
        bss_matrix_zero(&self->covariance, config->channels, config->channels);
        bss_matrix_zero(&self->whitening, config->outputs, config->channels);
    }
    const bss_stage stage = {.state = self,
                             .reach = FIRST_FRAMES,
                             .hop = HOP_FRAMES,
                             .capacity = config->outputs,
                             .need = need,
                             .step = step,
                             .report = report};
    return bss_stream_create(&arena, &stage, config->channels, config->type, stream, error);
}
