/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/tracker.h"

#include "chaos/pulse.h"
#include "chaos/smoother.h"

#include <string.h>

enum {
    CHUNK_STEPS = 32, /* over which a residual is judged */
    CONTEXT_STEPS = 64,
    JUDGED_STEPS = 1024,
    REFINING_STEPS = 4096,
    STEPS_BETWEEN_REFININGS = 8 * REFINING_STEPS,
    LEAST_ASSESSED_STEPS = 256,
    LEAST_SEARCHED_SAMPLES = 128,
    MOST_SEARCHES = 3,   /* in one window */
    LONGEST_BACKOFF = 64 /* windows between searches */
};

static const double POWER_CHANGE = 1.5; /* a ratio that ends the pause */

bss_status bss_chaos_tracker_create(bss_chaos_tracker* tracker, const bss_chaos_problem* problem,
                                    size_t capacity, bss_arena* arena, bss_error* error)
{
    tracker->states = bss_arena_take_raw(arena, capacity, sizeof(uint8_t));
    tracker->errors = bss_arena_take_raw(arena, capacity, sizeof(float));
    for (size_t i = 0; i < problem->sources; i++) {
        tracker->best[i] = bss_arena_take_raw(arena, capacity, sizeof(float));
        tracker->trial[i] = bss_arena_take_raw(arena, capacity, sizeof(float));
    }
    return bss_chaos_receiver_create(&tracker->receiver, problem, capacity, arena, error);
}

static size_t length_of(bss_range range)
{
    return range.end - range.first;
}

/* The last chunk takes the remainder too. */
static bss_range chunk_from(size_t first, size_t count)
{
    return (bss_range){first, first + 2 * CHUNK_STEPS > count ? count : first + CHUNK_STEPS};
}

static double error_of(const bss_chaos_path* path, bss_range steps)
{
    return bss_mean_square(path->residual + steps.first, length_of(steps));
}

static bss_range longest_tracked(const bss_chaos_path* path, double lost_level)
{
    bss_range longest = {0, 0};
    size_t first = 0;
    for (bss_range chunk = {0, 0}; chunk.end < path->steps;) {
        chunk = chunk_from(chunk.end, path->steps);
        if (!(error_of(path, chunk) < lost_level)) {
            first = chunk.end;
        } else if (chunk.end - first > length_of(longest)) {
            longest = (bss_range){first, chunk.end};
        }
    }
    return longest;
}

static bss_chaos_quality assess_tracked(const bss_chaos_model* model, const bss_chaos_path* path,
                                        bss_range followed)
{
    if (length_of(followed) == 0) {
        return (bss_chaos_quality){BSS_CHAOS_NO_FIT, -INFINITY};
    }
    const size_t steps = bss_min(length_of(followed), JUDGED_STEPS);
    const bss_chaos_path judged = bss_chaos_path_slice(path, followed.end - steps, steps);
    bss_chaos_model measured = *model;
    measured.noise = fmax(bss_mean_square(judged.residual, steps),
                          BSS_CHAOS_LEAST_NOISE * bss_chaos_signal_power(model));
    bss_chaos_quality quality = bss_chaos_assess(&measured, &judged);
    quality.state = quality.state == BSS_CHAOS_SILENT ? BSS_CHAOS_NO_FIT : quality.state;
    return quality;
}

/* Gives each chunk of the body to this lock if it explains it better than the locks before.
 * Returns the end of the last chunk that it explains well. */
static size_t take_chunks(bss_chaos_tracker* tracker, const bss_chaos_lock* lock, bss_range body)
{
    const bss_chaos_path* path = &tracker->receiver.path;
    const double lost_level = bss_chaos_lost_level(&lock->model);
    size_t held_until = 0;
    for (bss_range chunk = {0, 0}; chunk.end < path->steps;) {
        chunk = chunk_from(chunk.end, path->steps);
        const double error = error_of(path, chunk);
        const uint8_t state = error < lost_level ? lock->quality.state : BSS_CHAOS_NO_FIT;
        const bss_range samples = bss_clock_samples_of(tracker->receiver.sampler, chunk);
        const size_t first = bss_max(samples.first, body.first);
        const size_t end = bss_min(samples.end, body.end);
        held_until = state > BSS_CHAOS_NO_FIT ? samples.end : held_until;
        for (size_t n = first; n < end; n++) {
            const uint8_t before = tracker->states[n];
            if (before != BSS_CHAOS_SILENT &&
                (state > before || (state == before && error < tracker->errors[n]))) {
                tracker->states[n] = state;
                tracker->errors[n] = (float)error;
                for (size_t i = 0; i < lock->model.sources; i++) {
                    tracker->best[i][n] = tracker->trial[i][n];
                }
            }
        }
    }
    return held_until;
}

static bss_range with_context(const bss_step_clock* clock, const bss_span* span, bss_range body)
{
    const size_t context =
        (size_t)(clock->period * (double)(CONTEXT_STEPS + bss_clock_pulse_reach(clock)));
    const size_t end = bss_min(body.end + context, span->count);
    const size_t length =
        bss_max(end - body.first + context, (size_t)(clock->period * LEAST_ASSESSED_STEPS));
    return (bss_range){end - bss_min(length, end), end};
}

/* Parameters drift slowly, and refining them takes a pass of its own: it is done now and then. */
static void refine_maps(bss_chaos_tracker* tracker, bss_chaos_lock* lock, bss_range followed)
{
    tracker->unrefined_steps += length_of(followed);
    if (tracker->unrefined_steps >= STEPS_BETWEEN_REFININGS) {
        const size_t steps = bss_min(length_of(followed), REFINING_STEPS);
        bss_chaos_path latest =
            bss_chaos_path_slice(&tracker->receiver.path, followed.end - steps, steps);
        lock->model =
            bss_smoother_pass(tracker->receiver.decoder, &lock->model, &latest, BSS_PASS_REFINE);
        tracker->unrefined_steps = 0;
    }
}

/* Decodes the body under a lock, offers the result, and updates the lock from it. */
static size_t follow(bss_chaos_tracker* tracker, const bss_span* span, bss_range body,
                     bss_chaos_lock* lock)
{
    bss_chaos_receiver* receiver = &tracker->receiver;
    bss_chaos_path* path = &receiver->path;
    bss_clock_read(receiver->sampler, &lock->clock, span, with_context(&lock->clock, span, body),
                   path);
    const bss_chaos_model improved =
        bss_smoother_pass(receiver->decoder, &lock->model, path, BSS_PASS_TRACK);
    const bss_range followed = longest_tracked(path, bss_chaos_lost_level(&lock->model));
    lock->quality = assess_tracked(&lock->model, path, followed);
    const bool is_whole_stream = length_of(body) == span->count;
    if (is_whole_stream && path->steps <= BSS_LANE_MAX_STEPS) {
        bss_smoother_average(receiver->decoder, &lock->model, path);
    }
    if (tracker->holds_steps) {
        for (size_t i = 0; i < lock->model.sources; i++) {
            bss_clock_hold(receiver->sampler, path, i, body, tracker->trial[i]);
        }
    } else {
        bss_clock_render(receiver->sampler, &lock->clock, &lock->model, path, span, body,
                         tracker->trial);
    }
    const size_t held_until = take_chunks(tracker, lock, body);
    if (lock->quality.state > BSS_CHAOS_NO_FIT) {
        lock->model = improved;
        bss_clock_retime(receiver->sampler, &lock->clock, path, followed);
        refine_maps(tracker, lock, followed);
    }
    return held_until;
}

/* Where the input stands still, the outputs are zero. The rest awaits an explanation. */
static void clear_body(bss_chaos_tracker* tracker, const bss_span* span, bss_range body)
{
    const size_t least_silence = bss_min(4 * BSS_CLOCK_MAX_OVERSAMPLING, span->count);
    memset(tracker->states, BSS_CHAOS_NO_FIT, span->count);
    for (size_t first = 0, end = 1; first < span->count; first = end++) {
        while (end < span->count && span->samples[end] == span->samples[first]) {
            end++;
        }
        if (end - first >= least_silence) {
            memset(tracker->states + first, BSS_CHAOS_SILENT, end - first);
        }
    }
    for (size_t n = body.first; n < body.end; n++) {
        tracker->errors[n] = INFINITY;
    }
    for (size_t i = 0; i < tracker->receiver.search->sources; i++) {
        memset(tracker->best[i] + body.first, 0, length_of(body) * sizeof(float));
    }
}

static bool is_open(uint8_t state)
{
    return state != BSS_CHAOS_SILENT && !bss_chaos_is_settled(state);
}

/* A gap that reaches the end of the body runs on into the look-ahead. */
static bss_range longest_gap(const bss_chaos_tracker* tracker, const bss_span* span, bss_range body)
{
    bss_range longest = {0, 0};
    for (bss_range gap = {body.first, body.first}; gap.first < body.end; gap.first = ++gap.end) {
        while (gap.end < span->count && is_open(tracker->states[gap.end])) {
            gap.end++;
        }
        longest = length_of(gap) > length_of(longest) ? gap : longest;
    }
    return longest;
}

/* A lock that still holds somewhere is given up only for one with a coding gain. */
static bool search_gap(bss_chaos_tracker* tracker, const bss_span* span, bss_range gap,
                       bss_chaos_lock* rival)
{
    if (tracker->locks > 0) {
        *rival = tracker->lock;
        bss_chaos_refine(&tracker->receiver, span, gap, rival);
        if (bss_chaos_is_settled(rival->quality.state)) {
            return true;
        }
    }
    bss_chaos_acquire(&tracker->receiver, span, gap, rival);
    return rival->quality.state > BSS_CHAOS_NO_FIT ||
           (rival->quality.state == BSS_CHAOS_NO_FIT && tracker->locks == 0 &&
            bss_chaos_is_better(rival->quality, tracker->lock.quality));
}

/* Returns false if a gap is left that a search could not fill. */
static bool fill_gaps(bss_chaos_tracker* tracker, const bss_span* span, bss_range body,
                      size_t held_until)
{
    for (size_t search = 0; search < MOST_SEARCHES; search++) {
        const bss_range gap = longest_gap(tracker, span, body);
        if (length_of(gap) < bss_min(LEAST_SEARCHED_SAMPLES, span->count)) {
            return true;
        }
        bss_chaos_lock rival;
        if (!search_gap(tracker, span, gap, &rival)) {
            return false;
        }
        const bool settled = bss_chaos_is_settled(rival.quality.state);
        if (!settled && held_until == 0) {
            clear_body(tracker, span, body); /* two guesses may differ in sign: keep them apart */
        }
        const size_t rival_until = follow(tracker, span, body, &rival);
        if (rival_until >= held_until || (settled && gap.end >= held_until)) {
            tracker->lock = rival;
            held_until = rival_until;
        }
        if (!settled) {
            return false;
        }
        tracker->locks++;
    }
    return false;
}

static void count_states(bss_chaos_tracker* tracker, bss_range body)
{
    size_t counts[BSS_CHAOS_LOCKED + 1] = {0};
    for (size_t state = 0; state <= BSS_CHAOS_LOCKED; state++) {
        for (size_t n = body.first; n < body.end; n++) {
            counts[state] += tracker->states[n] == state;
        }
        tracker->samples_in[state] += counts[state];
        tracker->state =
            state == 0 || counts[state] >= counts[tracker->state] ? state : tracker->state;
    }
}

void bss_chaos_tracker_step(bss_chaos_tracker* tracker, const bss_span* span, bss_range body)
{
    const bss_chaos_decoder* decoder = tracker->receiver.decoder;
    const uint64_t work_before = decoder->work;
    clear_body(tracker, span, body);
    const bool has_model = tracker->lock.quality.state != BSS_CHAOS_SILENT;
    const size_t held_until = has_model ? follow(tracker, span, body, &tracker->lock) : 0;

    /* On a stream that fits nothing, searches are spaced so that they cost as much as tracking. */
    const double tracking = (double)(decoder->work - work_before);
    const double power = bss_moments_of(span->samples, span->count).variance;
    const bool has_changed = power > POWER_CHANGE * tracker->power_at_search ||
                             power * POWER_CHANGE < tracker->power_at_search;
    tracker->search_work = fmin(tracker->search_work - tracking, LONGEST_BACKOFF * tracking);
    if (tracker->search_work <= 0.0 || has_changed) {
        const bool filled = fill_gaps(tracker, span, body, held_until);
        tracker->search_work = filled ? 0.0 : (double)(decoder->work - work_before) - tracking;
        tracker->power_at_search = power;
    }
    count_states(tracker, body);
}
