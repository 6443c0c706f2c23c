/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The multi-tap separator on its own, started from the principal components. */
#include "separator/method.h"

#include "base/numbers.h"
#include "base/status.h"
#include "base/workers.h"
#include "dsp/dc.h"
#include "echo/multitap.h"
#include "kernels/samples.h"

#include <string.h>

enum {
    MARGIN = BSS_MULTITAP_MARGIN,
    STRIDE = BSS_MULTITAP_STRIDE,
    WINDOW = BSS_MULTITAP_WINDOW,
    LONGEST_BACKOFF = 32 * WINDOW /* frames between fits that do not help */
};

/* Components this far below the strongest are rounding error. */
static const double rank_tolerance = 1e-9;

typedef struct {
    const bss_sample_kernels* kernels;
    bss_multitap* multitap;
    size_t channels, taps;
    bss_sample_type type;
    size_t wanted; /* sources, or 0 to count them */

    size_t rows;    /* of the fit; 0 before it */
    size_t outputs; /* in use */
    size_t row_of[BSS_MAX_CHANNELS];
    bool fit_due;
    uint64_t fitted_until, next_fit, backoff;

    bss_dc dc[BSS_MAX_CHANNELS];
    float* centred[BSS_MAX_CHANNELS]; /* the window less its DC, with a margin either side */

    bss_matrix mixing;
    double sinr_db[BSS_MAX_CHANNELS];
} echo_separator;

static size_t need(const void* state)
{
    const echo_separator* self = state;
    return (self->fit_due ? WINDOW : STRIDE) + MARGIN;
}

static void remove_dc(echo_separator* self, const bss_window* window, size_t frames)
{
    const double complex unit = 1;
    const size_t before = bss_min(MARGIN, window->position);
    const size_t known = bss_min(frames + MARGIN, window->frames);
    for (size_t c = 0; c < self->channels; c++) {
        /* Beyond the ends of the stream there is no DC to remove. */
        memset(self->centred[c] - MARGIN * self->type, 0, sizeof(float) * MARGIN * self->type);
        memset(self->centred[c] + frames * self->type, 0, sizeof(float) * MARGIN * self->type);
        const double complex offset = -bss_dc_level(&self->dc[c]);
        const float* from = window->in[c] - before * self->type;
        float* to = self->centred[c] - before * self->type;
        self->kernels->mix(self->type, &unit, &offset, 1, 1, &from, &to, before + known);
    }
}

/* Each at unit power, the strongest first. */
static void principal_components(const echo_separator* self, size_t frames, bss_matrix* rows)
{
    const float* const* in = (const float* const*)self->centred;
    bss_matrix covariance = {.rows = self->channels, .columns = self->channels};
    bss_matrix vectors;
    double powers[BSS_MAX_CHANNELS];
    self->kernels->correlate(self->type, in, self->channels, in, self->channels, frames,
                             covariance.at);
    bss_matrix_scale(&covariance, 1 / (double)frames);
    bss_matrix_eigen(&covariance, powers, &vectors);
    bss_matrix_zero(rows, self->wanted ? self->wanted : self->channels, self->channels);
    for (size_t r = 0; r < rows->rows && powers[r] > rank_tolerance * powers[0]; r++) {
        for (size_t c = 0; c < self->channels; c++) {
            BSS_AT(rows, r, c) = conj(BSS_AT(&vectors, c, r)) / sqrt(powers[r]);
        }
    }
}

static size_t count_sources(const echo_separator* self)
{
    size_t count = 0;
    for (size_t row = 0; row < self->rows; row++) {
        count += bss_multitap_is_source(self->multitap, row);
    }
    return count;
}

static void give_new_sources_outputs(echo_separator* self)
{
    for (size_t row = 0; row < self->rows; row++) {
        bool known = false;
        for (size_t i = 0; i < self->outputs; i++) {
            known = known || self->row_of[i] == row;
        }
        if (!known && bss_multitap_is_source(self->multitap, row)) {
            self->row_of[self->outputs++] = row;
        }
    }
    if (self->outputs == 0) {
        self->row_of[self->outputs++] = 0;
    }
}

static void fit(echo_separator* self, size_t frames, uint64_t position)
{
    const float* const* in = (const float* const*)self->centred;
    if (count_sources(self) > 0) {
        bss_multitap_refit(self->multitap, in, frames);
    } else {
        bss_matrix rows;
        principal_components(self, frames, &rows);
        bss_multitap_fit(self->multitap, in, frames, &rows);
        self->rows = rows.rows;
    }
    give_new_sources_outputs(self);
    self->fit_due = false;
    self->fitted_until = position + frames;
    self->next_fit = self->fitted_until + self->backoff;
    self->backoff = bss_min(2 * self->backoff + STRIDE, LONGEST_BACKOFF);
}

static size_t step(void* state, const bss_window* window)
{
    echo_separator* self = state;
    const float* const* in = (const float* const*)self->centred;
    const size_t frames = bss_min(window->frames, need(self) - MARGIN);
    if (window->position >= self->fitted_until && frames >= BSS_MULTITAP_LEAST) {
        for (size_t c = 0; c < self->channels; c++) {
            bss_dc_observe(&self->dc[c], self->kernels, self->type, window->in[c], frames);
        }
    }
    remove_dc(self, window, frames);
    if (self->fit_due) {
        fit(self, frames, window->position);
    } else if (frames == STRIDE) {
        if (count_sources(self) > 0 && bss_multitap_track(self->multitap, in, frames)) {
            self->backoff /= 2;
        } else if (window->position >= self->next_fit) {
            self->fit_due = true;
            return 0;
        }
    }
    float* out[BSS_MAX_CHANNELS] = {NULL};
    for (size_t i = 0; i < self->outputs; i++) {
        out[self->row_of[i]] = window->out[i];
    }
    bss_multitap_apply(self->multitap, in, out, bss_min(frames, STRIDE));
    return bss_min(frames, STRIDE);
}

static size_t outputs(const void* state)
{
    return ((const echo_separator*)state)->outputs;
}

static void report(void* state, bss_fields* fields)
{
    echo_separator* self = state;
    bss_add_integer(fields, "sources", (int64_t)self->outputs);
    bss_add_integer(fields, "taps", (int64_t)self->taps);
    if (self->rows == 0) {
        return;
    }
    const bss_matrix* mixing = bss_multitap_mixing(self->multitap);
    bss_matrix_zero(&self->mixing, self->channels, self->outputs);
    for (size_t i = 0; i < self->outputs; i++) {
        self->sinr_db[i] = bss_multitap_sinr_db(self->multitap, self->row_of[i]);
        for (size_t c = 0; c < self->channels; c++) {
            BSS_AT(&self->mixing, c, i) = BSS_AT(mixing, c, self->row_of[i]);
        }
    }
    bss_add_matrix(fields, "mixing", self->mixing.at, self->channels, self->outputs);
    bss_add_numbers(fields, "sinr_db", self->sinr_db, self->outputs);
    const char* warning = bss_multitap_doubt(self->multitap);
    if (!warning && count_sources(self) < self->outputs) {
        warning = "some outputs hold no source";
    }
    if (warning) {
        bss_add_text(fields, "warning", warning);
    }
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    if (config->sources > config->channels) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "echo needs a channel for each source, not %zu for %zu", config->channels,
                        config->sources);
    }
    if (config->length > 0 && config->length < BSS_MULTITAP_LEAST) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "echo needs at least %d samples, not %d",
                        BSS_MULTITAP_LEAST, (int)config->length);
    }
    echo_separator* self = BSS_TAKE(arena, echo_separator, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    *self = (echo_separator){.kernels = bss_sample_kernels_select(),
                             .channels = config->channels,
                             .taps = (size_t)values[0].number,
                             .type = config->type,
                             .wanted = config->sources,
                             .outputs = config->sources,
                             .fit_due = true};
    self->multitap = bss_multitap_create(arena, self->channels, self->type, self->taps,
                                         bss_workers_take(arena, config->threads));
    for (size_t c = 0; c < self->channels; c++) {
        float* memory =
            bss_arena_take_raw(arena, (WINDOW + 2 * MARGIN) * self->type, sizeof(float));
        self->centred[c] = memory ? memory + MARGIN * self->type : NULL;
        self->row_of[c] = c;
    }
    *stage = (bss_stage){.state = self,
                         .history = MARGIN,
                         .reach = WINDOW + MARGIN,
                         .hop = STRIDE,
                         .capacity = self->wanted ? self->wanted : self->channels,
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}

static const bss_option options[] = {
    {"taps", BSS_OPTION_INTEGER, BSS_MULTITAP_TAPS, 1, BSS_MULTITAP_MOST_TAPS, NULL,
     "filter length in samples: at least twice the delay of the latest echo"},
    {0}};

const bss_method bss_method_echo = {
    {"echo", "a filter for each channel, for signals that arrive with echoes", options}, create};
