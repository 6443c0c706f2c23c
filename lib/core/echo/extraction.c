/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds sources one at a time. Whatever the earlier ones explain is taken out of every step, so
 * that none can be found twice (after Tugnait, IEEE Trans. Signal Processing 45(3), 1997). */
#include "echo/extraction.h"

#include "base/numbers.h"

#include <string.h>

enum { MOST_STEPS = 20, STEPS_TO_DETECT = 5 };

/* A step that adds less than this share to the kurtosis ends the ascent. */
static const double least_relative_gain = 0.01;
/* An ascent that still looks Gaussian after STEPS_TO_DETECT ends when a step adds less than this.
 */
static const double least_progress = 0.01;
/* Holds back the steps from a start that is nearly Gaussian. */
static const double least_curvature = 0.1;
/* A peak that the earlier sources explain more of than this is one of them. */
static const double most_crosstalk = 0.3;
/* Any kurtosis below this is taken for Gaussian. */
static const double least_kurtosis = 0.2;
/* Maximising finds kurtosis even in noise: up to these times sqrt(weights / frames). */
static const double chance_below = 3, chance_above = 8;
/* A Gaussian remainder is a source if it is this far above the noise, */
static const double least_snr = 3;
/* and more than an imperfect deflation leaves of its row. */
static const double least_remainder = 0.01;

typedef struct {
    bss_multitap* self;
    const float* const* in;
    size_t found;        /* the first outputs and signals are the sources so far */
    size_t non_gaussian; /* and the first of those are not Gaussian */
    double noise;        /* in a channel */
    size_t start_of[BSS_MAX_CHANNELS];
} search;

static void deflate_and_project(bss_multitap* self, size_t sources, float complex* filter)
{
    bss_deflate(&self->responses, &self->window, (const float* const*)self->signals, sources,
                self->estimates[0], self->scratch);
    bss_stack_project(&self->stack, &self->window, (const float* const*)self->estimates, 1,
                      &filter);
}

void bss_echo_find_remainder(bss_multitap* self, const float* const* in, size_t sources,
                             const float complex* start, float complex* remainder)
{
    enum { ROUNDS = 2 };
    memcpy(remainder, start, self->stack.size * sizeof *start);
    for (int round = 0; round < ROUNDS && sources > 0; round++) {
        bss_echo_run(self, remainder, in, self->estimates[0]);
        deflate_and_project(self, sources, remainder);
    }
}

static bss_kurtosis measure(const search* s, const float complex* filter)
{
    bss_multitap* self = s->self;
    bss_echo_run(self, filter, s->in, self->signals[s->found]);
    return bss_kurtosis_score(&self->window, self->signals[s->found], self->estimates[0],
                              self->scratch);
}

static bool is_non_gaussian(const bss_multitap* self, const bss_kurtosis* measured)
{
    const double real_spread = self->window.type == BSS_REAL ? 1.5 : 1;
    const double chance =
        real_spread * sqrt((double)self->stack.size / (double)self->window.frames);
    if (measured->kurtosis < 0) {
        return -measured->kurtosis > fmax(least_kurtosis, chance_below * chance);
    }
    /* One click, spread over the filter's length, is no source. */
    return measured->kurtosis > fmax(BSS_BURSTY_KURTOSIS, chance_above * chance) &&
           measured->support > (double)self->stack.taps;
}

/* The Newton step from a filter of unit power, whose score is the first estimate. */
static void find_step(const search* s, const float complex* filter, double curvature,
                      float complex* step)
{
    const bss_stack* stack = &s->self->stack;
    deflate_and_project(s->self, s->non_gaussian, step);
    const double along = creal(bss_stack_product(stack, step, filter));
    for (size_t i = 0; i < stack->size; i++) {
        step[i] = (float complex)((step[i] - along * filter[i]) / curvature);
    }
}

/* Newton ascent from a filter to a peak of kurtosis: a negative one unless the start is plainly
 * bursty, because the edges of any linear modulation's band can be filtered into a positive one. */
static bss_kurtosis maximise_kurtosis(const search* s, float complex* filter)
{
    bss_multitap* self = s->self;
    if (!bss_echo_normalise(self, filter, filter)) {
        return (bss_kurtosis){0};
    }
    bss_kurtosis now = measure(s, filter);
    const double sign = now.kurtosis > BSS_BURSTY_KURTOSIS ? 1 : -1;
    float step_size = 1;
    for (int count = 1; count <= MOST_STEPS; count++) {
        const double objective = sign * now.kurtosis;
        if (step_size == 1) {
            find_step(s, filter, sign * fmax(objective, least_curvature), self->step);
        }
        for (size_t i = 0; i < self->stack.size; i++) {
            self->trial[i] = filter[i] + step_size * self->step[i];
        }
        bss_echo_normalise(self, self->trial, self->trial);
        const bss_kurtosis tried = measure(s, self->trial);
        const double gained = sign * tried.kurtosis - objective;
        const bool at_peak = fabs(gained) < least_relative_gain * objective;
        step_size = gained > 0 ? 1 : step_size / 2;
        if (gained > 0) {
            memcpy(filter, self->trial, self->stack.size * sizeof *filter);
            now = tried;
        }
        if (is_non_gaussian(self, &now) ? at_peak
                                        : count >= STEPS_TO_DETECT && gained < least_progress) {
            break;
        }
    }
    return now;
}

/* Deflation cannot reach the frequencies that an earlier source's filter has shut out. */
static bool is_known(const search* s, const float complex* filter)
{
    bss_multitap* self = s->self;
    const float* signals[BSS_MAX_CHANNELS];
    memcpy(signals, self->signals, s->non_gaussian * sizeof *signals);
    signals[s->non_gaussian] = self->scratch;
    bss_echo_run(self, filter, s->in, self->scratch);
    bss_responses_fit(&self->responses, &self->window, signals, s->non_gaussian + 1, NULL, 0);
    return bss_responses_crosstalk(&self->responses, s->non_gaussian) > most_crosstalk;
}

/* The start whose remainder stands highest above the noise. Leaves that remainder in `filter`. */
static double best_remainder(search* s, float complex* filter)
{
    bss_multitap* self = s->self;
    float complex* remainder = self->proposals[0];
    double best = -1;
    for (size_t i = 0; i < self->count; i++) {
        bss_echo_find_remainder(self, s->in, s->found, self->initial_filters[i], remainder);
        const double floor =
            least_snr * s->noise * bss_stack_noise_gain(&self->stack, remainder) +
            least_remainder * creal(bss_stack_product(&self->stack, self->initial_filters[i],
                                                      self->initial_filters[i]));
        const double objective =
            bss_clamp(creal(bss_stack_product(&self->stack, remainder, remainder)) / floor, 0, 1e9);
        if (objective > best) {
            best = objective;
            s->start_of[s->found] = i;
            memcpy(filter, remainder, self->stack.size * sizeof *filter);
        }
    }
    return best;
}

/* The Gaussian outputs so far may hold this source too, and so are dropped. */
static void keep_non_gaussian(search* s, const float complex* filter)
{
    bss_multitap* self = s->self;
    s->found = s->non_gaussian++;
    bss_echo_output* output = &self->outputs[s->found];
    memcpy(output->filter, filter, self->stack.size * sizeof *filter);
    output->kind = BSS_ECHO_NON_GAUSSIAN;
    output->fitted = measure(s, filter);
    s->found++;
    /* Sources that fill the band pass for a noise floor. */
    s->noise =
        fmin(s->noise, output->fitted.noise_bound / bss_stack_noise_gain(&self->stack, filter));
}

/* A remainder that leads to no kurtosis is kept as a Gaussian source, and the search goes on
 * beneath it: that is how a signal is found under a jammer. */
static bool find_next(search* s)
{
    bss_multitap* self = s->self;
    bss_echo_output* output = &self->outputs[s->found];
    float complex* candidate = self->proposals[0];
    const double objective = best_remainder(s, output->filter);
    memcpy(candidate, output->filter, self->stack.size * sizeof *candidate);
    const bss_kurtosis peak = maximise_kurtosis(s, candidate);
    if (is_non_gaussian(self, &peak) && !is_known(s, candidate)) {
        keep_non_gaussian(s, candidate);
        return true;
    }
    if (objective < 1 || !bss_echo_normalise(self, output->filter, output->filter)) {
        return false;
    }
    output->kind = BSS_ECHO_GAUSSIAN;
    output->fitted = measure(s, output->filter);
    s->found++;
    return true;
}

void bss_echo_extract(bss_multitap* self, const float* const* in)
{
    search s = {.self = self, .in = in, .noise = bss_stack_noise_floor(&self->stack)};
    while (s.found < self->count && find_next(&s)) {
    }
    /* Taps cannot tell Gaussian sources apart, so several stay as apart as their starts were. */
    for (size_t i = s.non_gaussian; i < s.found && s.found > s.non_gaussian + 1; i++) {
        bss_echo_output* output = &self->outputs[i];
        bss_echo_find_remainder(self, in, s.non_gaussian, self->initial_filters[s.start_of[i]],
                                output->filter);
        bss_echo_normalise(self, output->filter, output->filter);
        output->kind = BSS_ECHO_UNRESOLVED;
    }
    for (size_t i = s.found; i < self->count; i++) {
        self->outputs[i].kind = BSS_ECHO_NOISE_ONLY;
    }
}
