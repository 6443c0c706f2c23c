/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "echo/multitap.h"

#include "base/numbers.h"
#include "echo/detection.h"
#include "echo/extraction.h"
#include "echo/refinement.h"
#include "math/assignment.h"

#include <string.h>

enum {
    HOLDOFF = 2 * BSS_MULTITAP_STRIDE, /* frames skipped while the channel stands still */
    LEAST_PASSES = 3,
    MOST_PASSES = 10
};

/* Noise assumed at an output on top of what there is. It keeps the filters from fitting the
 * window's accidents through directions that hold next to nothing. */
static const double assumed_noise = 2e-3;
/* A pass that changes no output by more than this share of its power ends a fit. */
static const double converged = 1e-3;
/* An update that changes an output by more than this share is repeated. */
static const double large_change = 0.1;
/* The filters are better if a single tap leaks this many times what they get wrong. */
static const double least_benefit = 2;
/* A noise-only output whose power grows this many times has found a new source. */
static const double onset_ratio = 4;

bss_multitap* bss_multitap_create(bss_arena* arena, size_t channels, bss_sample_type type,
                                  size_t taps, bss_workers* workers)
{
    bss_multitap* self = BSS_TAKE(arena, bss_multitap, 1);
    if (!self) {
        return NULL;
    }
    self->window = (bss_echo_window){bss_sample_kernels_select(), bss_echo_kernels_select(),
                                     .type = type, .workers = workers};
    if (type == BSS_REAL) {
        self->line_finder = bss_line_finder_take(arena, BSS_ECHO_LINE_BINS);
        self->window.line_finder = &self->line_finder;
    }
    bss_stack_create(&self->stack, arena, channels, taps);
    bss_responses_create(&self->responses, arena, channels, 2 * channels);
    self->step = bss_arena_take_raw(arena, channels * taps, sizeof(float complex));
    self->trial = bss_arena_take_raw(arena, channels * taps, sizeof(float complex));
    self->scratch = bss_echo_take_signal(arena, type);
    for (size_t i = 0; i < channels; i++) {
        self->outputs[i].filter = bss_arena_take_raw(arena, channels * taps, sizeof(float complex));
        self->initial_filters[i] =
            bss_arena_take_raw(arena, channels * taps, sizeof(float complex));
        self->proposals[i] = bss_arena_take_raw(arena, channels * taps, sizeof(float complex));
        self->signals[i] = bss_echo_take_signal(arena, type);
        self->estimates[i] = bss_echo_take_signal(arena, type);
    }
    return arena->failed ? NULL : self;
}

void bss_multitap_apply(const bss_multitap* self, const float* const* in, float* const* out,
                        size_t frames)
{
    const float complex* filters[BSS_MAX_CHANNELS];
    bss_echo_window window = self->window;
    window.frames = frames;
    for (size_t i = 0; i < self->count; i++) {
        filters[i] = self->outputs[i].filter;
    }
    bss_stack_filter(&self->stack, &window, filters, self->count, in, out);
}

static double power_of(const bss_multitap* self, const float complex* filter)
{
    return creal(bss_stack_product(&self->stack, filter, filter));
}

/* Loads the stack for the noisiest of the sources' filters, as they are at unit power. */
static bool factorise(bss_multitap* self)
{
    double gain = 0;
    for (size_t i = 0; i < self->count; i++) {
        const float complex* filter = self->outputs[i].filter;
        if (bss_multitap_is_source(self, i)) {
            gain = fmax(gain, bss_stack_noise_gain(&self->stack, filter) / power_of(self, filter));
        }
    }
    return bss_stack_factorise(&self->stack, assumed_noise / gain);
}

/* Gives each initial filter the source most like it; those left over get noise-only outputs. */
static void match_to_initial_filters(bss_multitap* self)
{
    const size_t count = self->count;
    double similarity[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS] = {0};
    bss_echo_output found[BSS_MAX_CHANNELS];
    memcpy(found, self->outputs, count * sizeof *found);
    for (size_t s = 0; s < count; s++) {
        const double power = power_of(self, self->initial_filters[s]);
        for (size_t k = 0; k < count && found[k].kind != BSS_ECHO_NOISE_ONLY; k++) {
            const double complex overlap =
                bss_stack_product(&self->stack, self->initial_filters[s], found[k].filter);
            similarity[s * count + k] = bss_clamp(bss_power(overlap) / power, 0, 1);
        }
    }
    int source_of[BSS_MAX_CHANNELS];
    bss_assign(similarity, count, count, source_of);
    for (size_t s = 0; s < count; s++) {
        self->outputs[s] = found[source_of[s]];
    }
}

/* Leaves the sources' signals in the first places, and returns how many there are. */
static size_t run_sources(bss_multitap* self, const float* const* in)
{
    size_t sources = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (bss_multitap_is_source(self, i)) {
            bss_echo_run(self, self->outputs[i].filter, in, self->signals[sources++]);
        }
    }
    return sources;
}

static void finish_outputs(bss_multitap* self, const float* const* in)
{
    for (size_t i = 0; i < self->count; i++) {
        if (bss_multitap_is_source(self, i)) {
            bss_echo_normalise(self, self->outputs[i].filter, self->initial_filters[i]);
        }
    }
    const size_t sources = run_sources(self, in);
    bss_responses_fit(&self->responses, &self->window, (const float* const*)self->signals, sources,
                      in, self->stack.channels);
    bss_matrix_zero(&self->mixing, self->stack.channels, self->count);
    for (size_t i = 0, k = 0; i < self->count; i++) {
        if (bss_multitap_is_source(self, i)) {
            bss_echo_read_mixing(self, i, k++);
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        bss_echo_output* output = &self->outputs[i];
        if (output->kind == BSS_ECHO_NOISE_ONLY) {
            bss_echo_find_remainder(self, in, sources, self->initial_filters[i], output->filter);
            output->fitted.power = power_of(self, output->filter);
            output->sinr = 0;
        }
    }
}

/* Leaves out the window's ends, where the step from the zeros around a stream would be a click.
 * False if it is too short. */
static bool measure_inside(bss_multitap* self, const float* const* in, size_t frames,
                           const float** inside)
{
    if (frames < BSS_MULTITAP_LEAST) {
        return false;
    }
    const bss_stack* stack = &self->stack;
    for (size_t c = 0; c < stack->channels; c++) {
        inside[c] = in[c] + stack->behind * self->window.type;
    }
    bss_echo_open_window(self, frames - (stack->taps - 1), self->count);
    bss_stack_measure(&self->stack, &self->window, inside);
    return true;
}

/* From the filters as they are. False, leaving them so, if there is nothing to fit. */
static bool fit_from_filters(bss_multitap* self, const float* const* in)
{
    for (size_t i = 0; i < self->count; i++) {
        memcpy(self->initial_filters[i], self->outputs[i].filter,
               self->stack.size * sizeof(float complex));
    }
    for (size_t i = 0; i < self->count; i++) {
        self->outputs[i] =
            (bss_echo_output){.kind = BSS_ECHO_GAUSSIAN, .filter = self->outputs[i].filter};
    }
    if (!factorise(self)) {
        for (size_t i = 0; i < self->count; i++) {
            self->outputs[i].kind = BSS_ECHO_NOISE_ONLY;
        }
        return false;
    }
    self->holdoff = 0;
    bss_echo_extract(self, in);
    factorise(self);
    for (int pass = 1; pass <= MOST_PASSES; pass++) {
        if (bss_echo_refine(self, in, BSS_ECHO_FITTING) < converged && pass >= LEAST_PASSES) {
            break;
        }
    }
    match_to_initial_filters(self);
    finish_outputs(self, in);
    return true;
}

/* Compares what the initial filters take in of other sources with what the filters still get wrong.
 */
static bool beats_single_tap(bss_multitap* self, const float* const* in)
{
    size_t sources = 0;
    bool non_gaussian = false;
    for (size_t i = 0; i < self->count; i++) {
        if (bss_multitap_is_source(self, i)) {
            bss_echo_run(self, self->initial_filters[i], in, self->estimates[sources++]);
            non_gaussian = non_gaussian || self->outputs[i].kind == BSS_ECHO_NON_GAUSSIAN;
        }
    }
    if (sources < self->count) {
        return non_gaussian; /* the single tap has taken an echo for a source */
    }
    bss_responses_fit(&self->responses, &self->window, (const float* const*)self->signals, sources,
                      (const float* const*)self->estimates, sources);
    double log_benefit = 0;
    for (size_t i = 0; i < sources; i++) {
        const double own = bss_responses_explained(&self->responses, i, i);
        double leak = -own;
        for (size_t k = 0; k < sources; k++) {
            leak += bss_responses_explained(&self->responses, i, k);
        }
        log_benefit +=
            log(leak / own / (self->outputs[i].misadjustment + self->outputs[i].crosstalk / 4));
    }
    return non_gaussian && log_benefit > (double)sources * log(least_benefit);
}

size_t bss_multitap_taps(const bss_multitap* self)
{
    return self->stack.taps;
}

bool bss_multitap_would_pay(bss_multitap* self, const float* const* in, size_t frames,
                            const bss_matrix* unmixing)
{
    return bss_echo_detect(self, in, frames, unmixing);
}

bool bss_multitap_fit(bss_multitap* self, const float* const* in, size_t frames,
                      const bss_matrix* unmixing)
{
    bss_stack* stack = &self->stack;
    self->count = unmixing->rows;
    stack->channels = unmixing->columns;
    stack->size = stack->channels * stack->taps;
    bss_matrix_zero(&self->mixing, stack->channels, self->count);
    for (size_t i = 0; i < self->count; i++) {
        bss_echo_output* output = &self->outputs[i];
        *output = (bss_echo_output){.kind = BSS_ECHO_NOISE_ONLY, .filter = output->filter};
        memset(output->filter, 0, stack->size * sizeof(float complex));
        for (size_t c = 0; c < stack->channels; c++) {
            output->filter[c * stack->taps + stack->behind] = (float complex)BSS_AT(unmixing, i, c);
        }
    }
    const float* inside[BSS_MAX_CHANNELS];
    return measure_inside(self, in, frames, inside) && fit_from_filters(self, inside) &&
           beats_single_tap(self, inside) && bss_multitap_would_pay(self, in, frames, unmixing);
}

void bss_multitap_refit(bss_multitap* self, const float* const* in, size_t frames)
{
    const float* inside[BSS_MAX_CHANNELS];
    if (measure_inside(self, in, frames, inside)) {
        fit_from_filters(self, inside);
    }
}

bool bss_multitap_track(bss_multitap* self, const float* const* in, size_t frames)
{
    if (self->holdoff > 0) {
        self->holdoff -= bss_min(self->holdoff, frames);
        return true;
    }
    const float* inside[BSS_MAX_CHANNELS];
    if (!measure_inside(self, in, frames, inside)) {
        return true;
    }
    double change = factorise(self) ? bss_echo_refine(self, inside, BSS_ECHO_TRACKING) : INFINITY;
    for (int pass = 1; pass < LEAST_PASSES && isfinite(change) && change > large_change; pass++) {
        change = bss_echo_refine(self, inside, BSS_ECHO_TRACKING);
    }
    bool fits = isfinite(change);
    bool moving = false;
    for (size_t i = 0; i < self->count; i++) {
        const bss_echo_output* output = &self->outputs[i];
        moving = moving || output->moving;
        if (output->kind == BSS_ECHO_NOISE_ONLY) {
            fits = fits && power_of(self, output->filter) <= onset_ratio * output->fitted.power;
        }
    }
    self->holdoff = fits && !moving ? HOLDOFF : 0;
    return fits;
}

bool bss_multitap_is_source(const bss_multitap* self, size_t output)
{
    return self->outputs[output].kind != BSS_ECHO_NOISE_ONLY;
}

double bss_multitap_sinr_db(const bss_multitap* self, size_t output)
{
    static const double widest = 1e6;
    return 10 * log10(bss_clamp(self->outputs[output].sinr, 1 / widest, widest));
}

const bss_matrix* bss_multitap_mixing(const bss_multitap* self)
{
    return &self->mixing;
}

const char* bss_multitap_doubt(const bss_multitap* self)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->outputs[i].kind == BSS_ECHO_UNRESOLVED) {
            return "two or more outputs look Gaussian, and may still be mixed";
        }
    }
    return NULL;
}
