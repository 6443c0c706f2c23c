/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/numbers.h"
#include "base/status.h"
#include "dsp/lag_search.h"
#include "math/assignment.h"
#include "metrics/decibels.h"
#include "metrics/regression.h"
#include "stream/stage.h"

#include <string.h>

struct bss_scorer {
    bss_arena arena;
    bss_scorer_config config;
    bss_lag_search search;
    bss_regression regression;
    float* joint_strengths;
};

bss_scorer_config bss_scorer_defaults(size_t signals, size_t sources, bss_sample_type type)
{
    return (bss_scorer_config){signals, sources, type, .max_lag = BSS_USUAL_MAX_LAG, .taps = 1};
}

bss_status bss_scorer_create(const bss_scorer_config* config, bss_scorer** scorer, bss_error* error)
{
    *scorer = NULL;
    BSS_TRY(bss_check_channels(config->signals, config->type, error));
    BSS_TRY(
        bss_check_range(error, "sources", (double)(ptrdiff_t)config->sources, 1, BSS_MAX_SOURCES));
    BSS_TRY(bss_check_range(error, "max_lag", (double)(ptrdiff_t)config->max_lag, 0, BSS_MAX_LAG));
    BSS_TRY(bss_check_range(error, "taps", (double)(ptrdiff_t)config->taps, 1, BSS_MAX_SCORE_TAPS));
    if (config->taps % 2 == 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "taps must be odd, not %zu", config->taps);
    }
    bss_arena arena = {0};
    bss_scorer* self = BSS_TAKE(&arena, bss_scorer, 1);
    if (self) {
        self->config = *config;
        bss_lag_search_create(&self->search, config->sources, config->max_lag, &arena);
        bss_regression_create(&self->regression, config->type, config->signals * config->taps,
                              &arena);
        self->joint_strengths = BSS_TAKE(&arena, float, 2 * config->max_lag + 1);
    }
    if (!self || arena.failed) {
        bss_arena_free(&arena);
        return bss_out_of_memory(error);
    }
    self->arena = arena;
    *scorer = self;
    return BSS_OK;
}

void bss_scorer_destroy(bss_scorer* scorer)
{
    if (scorer) {
        bss_arena_free(&scorer->arena);
    }
}

static size_t lag_limit(const bss_scorer* self, size_t frames)
{
    return bss_min(self->config.max_lag, frames / 4);
}

/* Makes the terms from signals[i][n + leads[i] + each tap], over the n where all of them exist.
 * Returns the first such n, or -1 if there are too few to fit. */
static ptrdiff_t prepare_terms(bss_scorer* self, const float* const* signals, const int* leads,
                               size_t count, size_t frames)
{
    const ptrdiff_t half = (ptrdiff_t)self->config.taps / 2;
    size_t before = 0;
    size_t after = 0;
    for (size_t i = 0; i < count; i++) {
        before = (size_t)fmax((double)before, (double)(half - leads[i]));
        after = (size_t)fmax((double)after, (double)(half + leads[i]));
    }
    if (frames <= before + after + count * self->config.taps) {
        return -1;
    }
    const float** term = self->regression.terms;
    for (size_t i = 0; i < count; i++) {
        for (ptrdiff_t tap = -half; tap <= half; tap++) {
            *term++ = signals[i] + ((ptrdiff_t)before + leads[i] + tap) * self->config.type;
        }
    }
    bss_regression_prepare(&self->regression, count * self->config.taps, frames - before - after);
    return (ptrdiff_t)before;
}

static void fit_source(bss_scorer* self, const float* output, const float* source, size_t frames,
                       bss_match* match)
{
    const int lead = -match->lag;
    const ptrdiff_t first = prepare_terms(self, &source, &lead, 1, frames);
    if (first >= 0) {
        const double ratio = bss_regress(&self->regression, output + first * self->config.type);
        const double complex gain = self->regression.weights[self->config.taps / 2];
        match->gain[0] = creal(gain);
        match->gain[1] = cimag(gain);
        match->correlation = ratio > 0 ? sqrt(1 / (1 + 1 / ratio)) : 0;
        match->sinr_db = bss_decibels(ratio);
    }
}

void bss_score_outputs(bss_scorer* scorer, const float* const* outputs, const float* const* sources,
                       size_t frames, bss_match* matches)
{
    const bss_scorer_config* config = &scorer->config;
    double strengths[BSS_MAX_SOURCES * BSS_MAX_CHANNELS] = {0};
    int lags[BSS_MAX_SOURCES][BSS_MAX_CHANNELS] = {{0}};
    if (frames > 0) {
        bss_lag_search_set_references(&scorer->search, config->type, sources, config->sources,
                                      frames);
    }
    for (size_t o = 0; frames > 0 && o < config->signals; o++) {
        bss_lag_search_set_signal(&scorer->search, config->type, outputs[o]);
        for (size_t s = 0; s < config->sources; s++) {
            const float* by_lag = bss_lag_strengths(&scorer->search, s);
            lags[s][o] = bss_strongest_lag(by_lag, lag_limit(scorer, frames));
            strengths[s * config->signals + o] = bss_clamp(by_lag[lags[s][o]], 0, BSS_MAX_LAG);
        }
    }
    int chosen[BSS_MAX_SOURCES];
    bss_assign(strengths, config->sources, config->signals, chosen);
    for (size_t s = 0; s < config->sources; s++) {
        matches[s] = (bss_match){.output = chosen[s], .sinr_db = bss_decibels(0)};
        if (chosen[s] != BSS_UNMATCHED) {
            matches[s].lag = lags[s][chosen[s]];
            fit_source(scorer, outputs[chosen[s]], sources[s], frames, &matches[s]);
        }
    }
}

/* All sources share an antenna's delay, so a weak one cannot mislead the search. */
static int antenna_delay(bss_scorer* self, const float* antenna, size_t frames)
{
    const int limit = (int)lag_limit(self, frames);
    float* joint = self->joint_strengths + limit;
    memset(self->joint_strengths, 0, (2 * (size_t)limit + 1) * sizeof(float));
    bss_lag_search_set_signal(&self->search, self->config.type, antenna);
    for (size_t s = 0; s < self->config.sources; s++) {
        const float* by_lag = bss_lag_strengths(&self->search, s);
        for (int lag = -limit; lag <= limit; lag++) {
            joint[lag] += by_lag[lag];
        }
    }
    return bss_strongest_lag(joint, (size_t)limit);
}

void bss_score_oracle(bss_scorer* scorer, const float* const* antennas, const float* const* sources,
                      size_t frames, double* sinr_db)
{
    const bss_scorer_config* config = &scorer->config;
    int delays[BSS_MAX_CHANNELS] = {0};
    if (lag_limit(scorer, frames) > 0) {
        bss_lag_search_set_references(&scorer->search, config->type, sources, config->sources,
                                      frames);
        for (size_t a = 0; a < config->signals; a++) {
            delays[a] = antenna_delay(scorer, antennas[a], frames);
        }
    }
    const ptrdiff_t first = prepare_terms(scorer, antennas, delays, config->signals, frames);
    for (size_t s = 0; s < config->sources; s++) {
        sinr_db[s] = bss_decibels(
            first < 0 ? 0 : bss_regress(&scorer->regression, sources[s] + first * config->type));
    }
}
