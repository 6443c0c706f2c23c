/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method `chaos`: the trellis tracker, or a particle smoother for maps without symbols. */
#include "chaos/filter_stage.h"
#include "kernels/samples.h"

enum { SAMPLES_PER_STEP = BSS_CHAOS_SHARED_OPTIONS, HOLD };

/* Samples read on each side of a window: enough to search from its last sample, or else for a long
 * pulse and the decoder's warm-up. */
enum { CONTEXT_STEPS = 256, CONTEXT_IF_UNKNOWN = 2048, SMOOTHER_PARTICLES = 512 };
static const double LEAST_OVERSAMPLING = 2.0;

static const bss_option options[] = {
    BSS_CHAOS_OPTION_ROWS,
    {"samples_per_step", BSS_OPTION_NUMBER, 0, 0, BSS_CLOCK_MAX_OVERSAMPLING, NULL,
     "samples for each step of the maps, which need not be a whole number; 0 finds it"},
    {"hold", BSS_OPTION_FLAG, 0, 0, 1, NULL,
     "put out each step's value, held, and not the oversampled waveform that was received"},
    {0}};

typedef struct {
    bss_chaos_tracker tracker;
    const bss_sample_kernels* kernels;
    size_t sources, window, context;
    bss_chaos_status status;
} chaos_stage;

static size_t step(void* state, const bss_window* window)
{
    chaos_stage* self = state;
    const bss_span span = bss_chaos_span_of(window, self->context);
    const size_t first = span.count - window->frames;
    const size_t frames = window->last ? window->frames : self->window;
    bss_chaos_tracker_step(&self->tracker, &span, (bss_range){first, first + frames});
    for (size_t i = 0; i < self->sources; i++) {
        /* A pulse fitted across a jump of many decades can overflow. */
        self->kernels->copy_finite(window->out[i], self->tracker.best[i] + first, frames,
                                   BSS_LARGEST_SAMPLE);
    }
    return frames;
}

static void report(void* state, bss_fields* fields)
{
    chaos_stage* self = state;
    const bss_chaos_lock* lock = &self->tracker.lock;
    bss_add_integer(fields, "sources", (int64_t)self->sources);
    bss_add_integer(fields, "delay", (int64_t)(self->window + self->context));
    bss_chaos_report_state(&self->status, self->tracker.state, self->tracker.samples_in, fields);
    bss_add_integer(fields, "locks", (int64_t)self->tracker.locks);
    if (lock->quality.state != BSS_CHAOS_SILENT) {
        bss_chaos_report_model(&self->status, &lock->model, fields);
        bss_add_number(fields, "samples_per_step", lock->clock.period);
        bss_add_number(fields, "timing",
                       lock->clock.oversampling > 1
                           ? fmod(lock->clock.phase + lock->clock.lag, lock->clock.period)
                           : 0.0);
    }
}

static bss_status create_smoother(const bss_chaos_setup* setup, bss_arena* arena, bss_stage* stage,
                                  bss_error* error)
{
    if (setup->problem.period > 1.0) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "growth, and other maps that do not fold, need one sample a step");
    }
    const bss_particle_config particles = {.proposal = BSS_PROPOSAL_EXTENDED,
                                           .count = SMOOTHER_PARTICLES,
                                           .lag = BSS_PARTICLE_MAX_LAG,
                                           .seed = setup->seed};
    return bss_filter_stage_create(setup, &particles, &(bss_known_mixture){0}, arena, stage, error);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    bss_chaos_setup setup;
    BSS_TRY(bss_chaos_read_setup("chaos", config, values, &setup, error));
    const double period = setup.problem.period = values[SAMPLES_PER_STEP].number;
    if (period != 0.0 && period != 1.0 && period < LEAST_OVERSAMPLING) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "samples_per_step must be 1, from 2 to %d, or 0 to find it, not %g",
                        BSS_CLOCK_MAX_OVERSAMPLING, period);
    }
    if (!setup.has_symbols) {
        return create_smoother(&setup, arena, stage, error);
    }
    chaos_stage* self = BSS_TAKE(arena, chaos_stage, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->sources = setup.problem.sources;
    self->window = setup.window;
    self->kernels = bss_sample_kernels_select();
    self->tracker.holds_steps = values[HOLD].number > 0.0;
    self->context = period == 0.0 ? CONTEXT_IF_UNKNOWN : (size_t)ceil(CONTEXT_STEPS * period);
    const size_t reach = self->window + self->context;
    *stage = (bss_stage){.state = self,
                         .history = self->context,
                         .reach = reach,
                         .hop = reach,
                         .capacity = self->sources,
                         .step = step,
                         .report = report};
    return bss_chaos_tracker_create(&self->tracker, &setup.problem, self->context + reach, arena,
                                    error);
}

const bss_method bss_method_chaos = {
    {"chaos", "chaotic signals on one channel, by decoding their orbits backwards in time",
     options},
    create};
