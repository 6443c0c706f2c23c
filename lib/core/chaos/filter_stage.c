/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/filter_stage.h"

#include "chaos/likelihood_fit.h"

#include <string.h>

enum { CONTEXT = 512, SMOOTHER_LEAD_IN = 64, WINDOWS_BETWEEN_FITS = 8 };

typedef struct {
    bss_chaos_setup setup;
    bss_known_mixture known;
    bss_particles particles;
    bss_chaos_model model;
    bool has_model;
    bool is_running; /* the particles stand at the window's start */

    bss_chaos_tracker* tracker; /* estimates the model if the maps have symbols, */
    bss_particles fitter;       /* and this if they have none */
    bss_chaos_path scratch;
    size_t windows_until_fit;

    bss_chaos_state state;
    uint64_t samples_in[BSS_CHAOS_LOCKED + 1];
    bss_chaos_status status;
} filter_stage;

static bool is_all_known(const bss_known_mixture* known)
{
    return known->has_gains && known->noise > 0.0;
}

static void apply_known(filter_stage* self)
{
    bss_chaos_model* model = &self->model;
    if (self->known.has_gains) {
        memcpy(model->gain, self->known.gain, sizeof model->gain);
        model->level += self->known.offset - bss_chaos_offset(model);
    }
    model->noise = self->known.noise > 0.0 ? self->known.noise : model->noise;
}

static void estimate_by_decoding(filter_stage* self, const bss_span* span, bss_range body)
{
    const uint64_t locks = self->tracker->locks;
    bss_chaos_tracker_step(self->tracker, span, body);
    self->state = self->tracker->state;
    self->has_model = self->tracker->lock.quality.state != BSS_CHAOS_SILENT;
    if (self->has_model) {
        self->model = self->tracker->lock.model;
        /* A new search may have picked other maps. */
        self->is_running &=
            self->setup.problem.map_count > 0 || (locks > 0 && locks == self->tracker->locks);
    }
}

static void estimate_by_likelihood(filter_stage* self, const bss_span* span, bss_range body)
{
    const size_t steps = bss_min(span->count, BSS_LIKELIHOOD_STEPS);
    const size_t first = bss_min(body.first, span->count - steps);
    const int64_t step = (int64_t)(span->position + first);
    bss_chaos_path path = bss_chaos_path_slice(&self->scratch, 0, steps);
    memcpy(path.mixture, span->samples + first, steps * sizeof(float));
    if (!(bss_moments_of(path.mixture, steps).variance > 0.0)) {
        self->state = BSS_CHAOS_SILENT;
        return;
    }
    const bool was_settled = bss_chaos_is_settled(self->state);
    self->state = self->has_model
                      ? bss_likelihood_assess(&self->fitter, &self->model, &path, step).state
                      : BSS_CHAOS_NO_FIT;
    self->windows_until_fit -= self->windows_until_fit > 0;
    if (self->state == BSS_CHAOS_NO_FIT && (was_settled || self->windows_until_fit == 0)) {
        bss_likelihood_fit(&self->fitter, &self->model, &path, step);
        self->state = bss_likelihood_assess(&self->fitter, &self->model, &path, step).state;
        self->has_model = true;
        self->windows_until_fit = WINDOWS_BETWEEN_FITS;
    }
}

/* A smoother looks past the body, so it starts afresh a little before each one. */
static void smooth(filter_stage* self, const bss_span* span, bss_range body, float* const* out)
{
    bss_particles* particles = &self->particles;
    const size_t lead_in = bss_min(body.first, SMOOTHER_LEAD_IN);
    const size_t first = body.first - lead_in;
    const size_t end = bss_min(body.end + particles->config.lag, span->count);
    bss_particles_restart(particles, &self->model, (int64_t)(span->position + first));
    particles->kernels->run(particles, span->samples + first, end - first, self->scratch.orbit);
    for (size_t i = 0; i < particles->sources; i++) {
        memcpy(out[i], self->scratch.orbit[i] + lead_in, (body.end - body.first) * sizeof(float));
    }
}

static size_t step(void* state, const bss_window* window)
{
    filter_stage* self = state;
    bss_particles* particles = &self->particles;
    const size_t frames = bss_min(window->frames, self->setup.window);
    const bss_span span = bss_chaos_span_of(window, CONTEXT);
    const bss_range body = {span.count - window->frames, span.count - window->frames + frames};
    if (self->tracker) {
        estimate_by_decoding(self, &span, body);
    } else if (!is_all_known(&self->known)) {
        estimate_by_likelihood(self, &span, body);
    }
    self->samples_in[self->state] += frames;
    apply_known(self);
    if (!self->has_model) {
        for (size_t i = 0; i < particles->sources; i++) {
            memset(window->out[i], 0, frames * sizeof(float));
        }
    } else if (particles->config.lag > 0) {
        smooth(self, &span, body, window->out);
    } else {
        if (!self->is_running) {
            bss_particles_restart(particles, &self->model, (int64_t)window->position);
        }
        particles->kernels->run(particles, window->in[0], frames, window->out);
    }
    self->is_running = self->has_model;
    return frames;
}

static size_t delay_of(const filter_stage* self)
{
    return self->setup.window + (is_all_known(&self->known) ? self->particles.config.lag : CONTEXT);
}

static void report(void* state, bss_fields* fields)
{
    filter_stage* self = state;
    bss_add_integer(fields, "sources", (int64_t)self->setup.problem.sources);
    bss_add_integer(fields, "delay", (int64_t)delay_of(self));
    if (!is_all_known(&self->known)) {
        bss_chaos_report_state(&self->status, self->state, self->samples_in, fields);
    } else if (bss_chaos_has_repeated_maps(&self->model)) {
        bss_add_text(fields, "warning", bss_chaos_state_warning(BSS_CHAOS_INSEPARABLE));
    }
    if (self->has_model) {
        bss_chaos_report_model(&self->status, &self->model, fields);
    }
}

bss_status bss_filter_stage_create(const bss_chaos_setup* setup, const bss_particle_config* config,
                                   const bss_known_mixture* known, bss_arena* arena,
                                   bss_stage* stage, bss_error* error)
{
    const bss_chaos_problem* problem = &setup->problem;
    const size_t capacity = setup->window + 2 * (size_t)CONTEXT;
    filter_stage* self = BSS_TAKE(arena, filter_stage, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->setup = *setup;
    self->known = *known;
    self->model = bss_chaos_model_of(problem->maps, problem->attractors, problem->sources);
    self->has_model = is_all_known(known);
    apply_known(self);
    bss_particles_create(&self->particles, config, problem->sources, arena);
    *stage = (bss_stage){.state = self,
                         .history = CONTEXT,
                         .reach = delay_of(self),
                         .hop = setup->window,
                         .capacity = problem->sources,
                         .step = step,
                         .report = report};
    if (setup->has_symbols && !is_all_known(known)) {
        self->tracker = BSS_TAKE(arena, bss_chaos_tracker, 1);
        return self->tracker
                   ? bss_chaos_tracker_create(self->tracker, problem, capacity, arena, error)
                   : bss_out_of_memory(error);
    }
    self->scratch = bss_chaos_path_take(arena, capacity);
    if (!is_all_known(known)) {
        const bss_particle_config fitting = {.proposal = BSS_PROPOSAL_EXTENDED,
                                             .count = BSS_LIKELIHOOD_PARTICLES,
                                             .seed = setup->seed};
        bss_particles_create(&self->fitter, &fitting, problem->sources, arena);
    }
    return BSS_OK;
}
