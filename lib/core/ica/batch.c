/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/batch.h"

#include "base/numbers.h"
#include "base/status.h"
#include "ica/white.h"
#include "whiten/subspace.h"

enum { HOP_FRAMES = 2048, STREAM_FRAMES = 65536, MOST_VALUES = 1 << 23 };

typedef struct {
    bss_batch_method method;
    bss_subspace_estimator estimator;
    bss_signals white;
    size_t channels, wanted, outputs;
    bool fitted, ambiguous;
    bss_batch_outcome outcome;
    bss_subspace subspace;
    bss_matrix unmixing, mixing;
} batch;

bss_status bss_check_determined(const bss_separator_config* config, bss_error* error)
{
    if (config->sources <= config->channels) {
        return BSS_OK;
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "%s cannot separate %zu sources with %zu channels; for more sources than "
                    "channels try psk, hop or frft",
                    config->method, config->sources, config->channels);
}

size_t bss_batch_frames(const bss_separator_config* config, double window)
{
    const size_t usual =
        config->length ? MOST_VALUES / (config->channels * config->type) : STREAM_FRAMES;
    const size_t frames = window > 0 ? (size_t)window : usual;
    return config->length ? bss_min(frames, config->length) : frames;
}

/* Whether two or more complex sources each keep to one line, as BPSK does at 0 Hz. Two such in
 * quadrature have a constant modulus, which deceives a method that looks at moduli alone. */
static bool modulus_is_ambiguous(const batch* self, const bss_signals* white)
{
    static const double one_source_and_chance = 1.2; /* each such source adds up to 1 */
    bss_matrix pseudo;
    bss_pseudo_covariance(self->estimator.products, white, &pseudo);
    return white->type == BSS_COMPLEX && bss_matrix_power(&pseudo) > one_source_and_chance;
}

/* Leaves the stage unfitted if the window holds no source. */
static void fit(batch* self, const bss_signals* channels)
{
    bss_matrix separation;
    self->subspace =
        bss_estimate_subspace(&self->estimator, channels, BSS_JUDGED_FRAMES,
                              (bss_count_prior){self->wanted, .exactly = self->wanted > 0});
    const size_t sources = self->subspace.sources;
    self->fitted = sources > 0;
    self->outputs = bss_max(self->wanted, sources);
    bss_subspace_whitening(&self->subspace, sources, &self->unmixing);
    if (self->fitted) {
        const bss_signals white = bss_signals_mix(self->estimator.samples, &self->unmixing,
                                                  channels, self->subspace.means, &self->white);
        self->ambiguous = self->method.by_moduli && modulus_is_ambiguous(self, &white);
        self->outcome = self->method.fit(self->method.state, &white, &separation);
        if (bss_matrix_is_finite(&separation)) {
            bss_matrix_multiply(&self->unmixing, &separation, &self->unmixing);
        }
    }
    for (size_t i = sources * self->channels; i < self->outputs * self->channels; i++) {
        self->unmixing.at[i] = 0;
    }
    self->unmixing.rows = self->outputs;
    bss_matrix_pseudo_invert(&self->mixing, &self->unmixing);
}

static size_t need(const void* state)
{
    const batch* self = state;
    return self->fitted ? HOP_FRAMES : self->white.frames;
}

static size_t step(void* state, const bss_window* window)
{
    batch* self = state;
    const bss_sample_type type = self->white.type;
    bss_signals in = bss_signals_view(type, window->in, self->channels, window->frames);
    const bss_signals out = bss_signals_view(type, (const float* const*)window->out,
                                             self->wanted ? self->wanted : self->channels, 0);
    if (!self->fitted) {
        fit(self, &in);
    }
    /* An empty window passes whole, so that the next is a fresh one. */
    in.frames = self->fitted ? bss_min(in.frames, HOP_FRAMES) : in.frames;
    return bss_signals_mix(self->estimator.samples, &self->unmixing, &in, self->subspace.means,
                           &out)
        .frames;
}

static size_t outputs(const void* state)
{
    return ((const batch*)state)->outputs;
}

static void report(void* state, bss_fields* fields)
{
    const batch* self = state;
    bss_add_integer(fields, "sources", self->fitted ? (int64_t)self->outputs : 0);
    if (!self->fitted) {
        bss_add_text(fields, "warning", "no source stands out from the noise");
        return;
    }
    bss_add_number(fields, "noise", self->subspace.noise);
    bss_add_matrix(fields, "mixing", self->mixing.at, self->channels, self->outputs);
    bss_add_matrix(fields, "unmixing", self->unmixing.at, self->outputs, self->channels);
    bss_add_integer(fields, "iterations", (int64_t)self->outcome.iterations);
    if (self->ambiguous) {
        bss_add_text(fields, "warning",
                     "this method can confuse signals such as BPSK that share a carrier: use auto");
    } else if (!self->outcome.settled) {
        bss_add_text(fields, "warning", "the fit stopped before it had settled");
    }
    if (self->method.report) {
        self->method.report(self->method.state, fields);
    }
}

bss_status bss_batch_create(const bss_separator_config* config, double window,
                            const bss_batch_method* method, bss_arena* arena, bss_stage* stage,
                            bss_error* error)
{
    BSS_TRY(bss_check_determined(config, error));
    batch* self = BSS_TAKE(arena, batch, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    const size_t frames = bss_batch_frames(config, window);
    self->method = *method;
    self->channels = config->channels;
    self->wanted = self->outputs = config->sources;
    self->estimator = bss_subspace_estimator_take(arena, config->type, config->channels);
    self->white = bss_signals_take(arena, config->type, config->channels, frames);
    *stage = (bss_stage){.state = self,
                         .reach = bss_max(frames, HOP_FRAMES),
                         .hop = bss_max(frames, HOP_FRAMES),
                         .capacity = config->sources ? config->sources : config->channels,
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}
