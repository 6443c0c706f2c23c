/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/acquire.h"

#include "chaos/pulse.h"
#include "chaos/smoother.h"

enum {
    FIRST_FIT_STEPS = 512,
    LAST_FIT_STEPS = 2048,
    PHASES = 12, /* tried in each step: the nearest leaves errors below -22 dB */
    RETIMINGS = 4,
    EQUALISINGS = 2,
    LEAST_TIMED_STEPS = 32
};

static const double SHORTLIST_MARGIN = 0.7; /* nats a step behind the best of the shortlist */
static const double LEAST_GAIN_FOR_TIMING =
    -0.2;                                  /* nats a step; a search of noise gives about -0.5 */
static const double MOST_NOISE_RISE = 2.0; /* on widening a fit, beyond which the stream changed */

bss_status bss_chaos_receiver_create(bss_chaos_receiver* receiver, const bss_chaos_problem* problem,
                                     size_t capacity, bss_arena* arena, bss_error* error)
{
    *receiver = (bss_chaos_receiver){
        .period = problem->period,
        .decoder = bss_chaos_decoder_take(arena),
        .search = bss_arena_take_raw(arena, 1, sizeof(bss_chaos_search)),
        .sampler = bss_step_sampler_take(arena, capacity),
        .finder = problem->period == 0.0 ? bss_period_finder_take(arena) : (bss_line_finder){0},
        .path = bss_chaos_path_take(arena, capacity + BSS_CLOCK_SPARE)};
    if (arena->failed) {
        return bss_out_of_memory(error);
    }
    bss_chaos_search_start(receiver->search, problem);
    const bss_chaos_model blank =
        bss_chaos_model_of(problem->maps, problem->attractors, problem->map_count);
    if (problem->map_count > 0 &&
        !bss_chaos_decoder_prepare(receiver->decoder, &blank, BSS_TRELLIS_COARSE)) {
        return bss_fail(
            error, BSS_BAD_ARGUMENT,
            "these maps have too many branches: the product of their degrees must be at most %d",
            BSS_TRELLIS_MAX_FAN_IN);
    }
    return BSS_OK;
}

bool bss_chaos_is_better(bss_chaos_quality a, bss_chaos_quality b)
{
    return a.coding_gain > b.coding_gain || b.state == BSS_CHAOS_SILENT;
}

/* Up to `steps` steps of the range, as nearly centred on `middle` as it allows. */
static bss_range stretch_of(bss_range range, double middle, size_t steps, double period)
{
    const size_t length = bss_min(range.end - range.first, (size_t)((double)steps * period));
    const size_t first = (size_t)bss_clamp(middle - 0.5 * (double)length, (double)range.first,
                                           (double)(range.end - length));
    return (bss_range){first, first + length};
}

static void fit_model(bss_chaos_receiver* receiver, const bss_span* span, bss_range stretch,
                      bss_chaos_lock* lock)
{
    bss_clock_read(receiver->sampler, &lock->clock, span, stretch, &receiver->path);
    bss_smoother_fit(receiver->decoder, &lock->model, &receiver->path);
    lock->quality = bss_chaos_assess(&lock->model, &receiver->path);
}

static void fit_with_timing(bss_chaos_receiver* receiver, const bss_span* span, bss_range stretch,
                            bss_chaos_lock* lock)
{
    bss_chaos_path* path = &receiver->path;
    for (size_t round = 0; lock->clock.oversampling > 1 && round < RETIMINGS; round++) {
        bss_clock_read(receiver->sampler, &lock->clock, span, stretch, path);
        lock->model = bss_smoother_pass(receiver->decoder, &lock->model, path, BSS_PASS_ROUGH);
        if (!bss_clock_retime(receiver->sampler, &lock->clock, path, (bss_range){0, path->steps})) {
            break;
        }
    }
    fit_model(receiver, span, stretch, lock);
}

static void learn_pulse(bss_chaos_receiver* receiver, const bss_span* span, bss_range stretch,
                        bss_chaos_lock* lock)
{
    bss_chaos_path* path = &receiver->path;
    bss_clock_read(receiver->sampler, &lock->clock, span, stretch, path);
    bss_smoother_pass(receiver->decoder, &lock->model, path, BSS_PASS_FIT);
    bss_clock_snap(receiver->sampler, &lock->clock, span);
    for (size_t round = 0; round < EQUALISINGS; round++) {
        bss_clock_fit_equaliser(receiver->sampler, &lock->clock, path);
        fit_model(receiver, span, stretch, lock);
    }
    bss_clock_fit_pulse(receiver->sampler, &lock->clock, &lock->model, path);
}

/* Widens a first fit as far as the stream stays the same. */
static void complete(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                     double middle, bss_chaos_lock* lock)
{
    bss_range stretch = stretch_of(range, middle, FIRST_FIT_STEPS, lock->clock.period);
    const bss_range wide = stretch_of(range, middle, LAST_FIT_STEPS, lock->clock.period);
    if (wide.end - wide.first > stretch.end - stretch.first &&
        lock->quality.coding_gain > LEAST_GAIN_FOR_TIMING) {
        bss_chaos_lock widened = *lock;
        fit_with_timing(receiver, span, wide, &widened);
        if (widened.model.noise < MOST_NOISE_RISE * lock->model.noise) {
            *lock = widened;
            stretch = wide;
        }
    }
    if (lock->clock.oversampling > 1) {
        learn_pulse(receiver, span, stretch, lock);
    }
}

void bss_chaos_refine(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                      bss_chaos_lock* lock)
{
    const double middle = (double)range.end;
    bss_clock_start(&lock->clock, lock->clock.period, lock->clock.phase + lock->clock.lag);
    fit_with_timing(receiver, span, stretch_of(range, middle, FIRST_FIT_STEPS, lock->clock.period),
                    lock);
    complete(receiver, span, range, middle, lock);
}

static void search_phases(bss_chaos_receiver* receiver, const bss_span* span, bss_range stretch,
                          double period, bss_step_clock* clock)
{
    receiver->search->listed = 0;
    const double middle =
        (double)span->position + floor(0.5 * (double)(stretch.first + stretch.end));
    for (size_t phase = 0; phase < (period == 1.0 ? 1 : PHASES); phase++) {
        bss_clock_start(clock, period, middle + period * (double)phase / PHASES);
        bss_clock_read(receiver->sampler, clock, span, stretch, &receiver->path);
        bss_chaos_search_run(receiver->search, receiver->decoder, &receiver->path, clock->phase);
    }
}

/* Searches at one period around one place, and keeps the result in `best` if it is better. */
static void try_period(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                       double middle, double period, bss_chaos_lock* best)
{
    const bss_chaos_search* search = receiver->search;
    const bss_range stretch = stretch_of(range, middle, FIRST_FIT_STEPS, period);
    bss_chaos_lock found = {.quality = {BSS_CHAOS_SILENT, -INFINITY}};
    bss_chaos_lock trial;
    search_phases(receiver, span, stretch_of(range, middle, BSS_SEARCH_STEPS, period), period,
                  &trial.clock);
    for (const bss_search_entry* entry = search->shortlist;
         entry < search->shortlist + search->listed; entry++) {
        const bool is_noise =
            entry->coding_gain < LEAST_GAIN_FOR_TIMING && best->quality.state != BSS_CHAOS_SILENT;
        if (is_noise || entry->coding_gain < search->shortlist[0].coding_gain - SHORTLIST_MARGIN) {
            break;
        }
        trial.model = entry->model;
        bss_clock_start(&trial.clock, period, entry->phase);
        fit_with_timing(receiver, span, stretch, &trial);
        if (bss_chaos_is_better(trial.quality, found.quality)) {
            found = trial;
        }
    }
    if (found.quality.state != BSS_CHAOS_SILENT &&
        bss_chaos_is_better(found.quality, best->quality)) {
        complete(receiver, span, range, middle, &found);
        *best = found;
    }
}

/* The signal may fill only a part of a long range. The end matters most to what follows. */
static const double PLACES[] = {1.0, 0.0, 0.5, 0.75, 0.25};

/* A range holds fewer places worth trying, the longer the period. */
static bool is_worth_trying(bss_range range, size_t place, double period)
{
    return (double)(range.end - range.first) >= 2.0 * FIRST_FIT_STEPS * period * (double)place;
}

static void try_place(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                      size_t place, bss_chaos_lock* best)
{
    const double middle = (double)range.first + PLACES[place] * (double)(range.end - range.first);
    const double stated = fmax(receiver->period, 1.0);
    if (!is_worth_trying(range, place, stated)) {
        return;
    }
    try_period(receiver, span, range, middle, stated, best);
    if (receiver->period != 0.0 || bss_chaos_is_settled(best->quality.state)) {
        return;
    }
    const bss_range near = stretch_of(range, middle, BSS_PERIOD_SAMPLES, 1.0);
    double periods[BSS_MAX_PERIOD_GUESSES];
    const size_t count = bss_guess_periods(&receiver->finder, span->samples + near.first,
                                           near.end - near.first, periods);
    for (size_t k = 0; k < count && !bss_chaos_is_settled(best->quality.state); k++) {
        const bool has_steps = (double)(range.end - range.first) >= LEAST_TIMED_STEPS * periods[k];
        if (has_steps && is_worth_trying(range, place, periods[k])) {
            try_period(receiver, span, range, middle, periods[k], best);
        }
    }
}

void bss_chaos_acquire(bss_chaos_receiver* receiver, const bss_span* span, bss_range range,
                       bss_chaos_lock* lock)
{
    lock->quality = (bss_chaos_quality){BSS_CHAOS_SILENT, -INFINITY};
    for (size_t place = 0; place < BSS_COUNT(PLACES) && !bss_chaos_is_settled(lock->quality.state);
         place++) {
        try_place(receiver, span, range, place, lock);
    }
    if (lock->quality.state != BSS_CHAOS_SILENT) {
        bss_chaos_order_repeated_maps(&lock->model);
    }
}
