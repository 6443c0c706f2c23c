/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/resolver.h"

#include "base/numbers.h"
#include "detect/plateaus.h"
#include "scan/beats.h"
#include "scan/edges.h"
#include "scan/keying.h"
#include "scan/motion.h"

#include <stdlib.h>

/* A first pass with this many handovers has met fading, which no revision will mend. */
enum { BEYOND_REVISION = 16 };

/* The fewest independent samples from which waveforms tell sources apart. */
static const double LEAST_COHORT_LOOKS = 48;
static const double AMPLE_COHORT_LOOKS = 1000;
/* What is left of the differences between the antennas' noise, as a ratio of powers. */
static const double UNEVEN_NOISE = 1.25;

bss_resolver bss_resolver_take(bss_arena* arena, size_t antennas)
{
    return (bss_resolver){
        .changes = bss_changes_take(arena, antennas),
        .schedule = {.antennas = antennas,
                     .noise = bss_arena_take_raw(arena, BSS_MOST_SEGMENTS, sizeof(double)),
                     .entries = bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(bss_entry))},
        .reviser = bss_reviser_take(arena),
        .fitter = bss_cohort_fitter_take(arena, antennas)};
}

/* The level of the smallest eigenvalues, if two or more are as equal as noise would leave them
 * (Marchenko and Pastur); else 0. */
static double white_level(const bss_observation* seen)
{
    const size_t size = seen->covariance.rows;
    const double root = fmin(sqrt((double)size / seen->looks), 0.5);
    const double spread = UNEVEN_NOISE * pow((1 + root) / (1 - root), 2);
    double values[BSS_MAX_CHANNELS];
    bss_matrix vectors;
    bss_matrix_eigen(&seen->covariance, values, &vectors);
    double sum = 0;
    size_t count = 0;
    for (; count < size && values[size - 1 - count] < spread * values[size - 1]; count++) {
        sum += values[size - 1 - count];
    }
    return count > 1 ? sum / (double)count : 0;
}

/* Equal sources in orthogonal directions look as white. But noise fills a passband, and is
 * Gaussian. */
static bool may_be_noise(const bss_resolver* resolver, const bss_tuned* tuned, bss_span frames)
{
    const double share = (double)bss_span_length(tuned->bins) /
                         (double)(bss_slice_size(tuned->slice) * tuned->decimation);
    const bss_signals part =
        bss_signals_part(&tuned->signals, frames.first, bss_span_length(frames));
    return share > BSS_NARROWEST_PASSBAND &&
           !bss_is_steadier_than_noise(bss_direction_waveform(resolver->changes.kernels, &part,
                                                              part.count - 1, tuned->worth));
}

/* Several strangers at once may be no more than a rise of the noise. */
static void explain(const bss_resolver* resolver, const bss_tuned* tuned,
                    const bss_sources* sources, bss_span frames, const bss_observation* seen,
                    bss_mixture* mixture)
{
    const int64_t step = (int64_t)resolver->changes.step;
    bss_choose_keying(sources, frames, step, seen, mixture);
    size_t strangers = 0;
    for (size_t k = 0; k < mixture->count; k++) {
        strangers += !mixture->members[k].prior;
    }
    const double level = strangers > 1 ? white_level(seen) : 0;
    if (level > UNEVEN_NOISE * mixture->noise && may_be_noise(resolver, tuned, frames)) {
        mixture->noise = level;
        bss_choose_keying(sources, frames, step, seen, mixture);
    }
}

/* The covariance leaves strangers that begin together as blends. The first of them to key down
 * would then seem to hand over to yet another. */
static void part_strangers(bss_resolver* resolver, const bss_tuned* tuned, bss_span frames,
                           const bss_observation* seen, bss_mixture* mixture)
{
    size_t chosen[BSS_MOST_AT_ONCE];
    size_t count = 0;
    for (size_t k = 0; k < mixture->count; k++) {
        if (!mixture->members[k].prior) {
            chosen[count++] = k;
        }
    }
    if (count > 1 && mixture->count <= tuned->signals.count &&
        (double)bss_span_length(frames) * tuned->worth >= AMPLE_COHORT_LOOKS) {
        const bss_signals signals =
            bss_signals_part(&tuned->signals, frames.first, bss_span_length(frames));
        bss_cohort_fit(&resolver->fitter, &signals, tuned->worth, chosen, count, mixture);
        bss_mixture_fit(mixture, seen);
    }
}

/* Makes a source of each new member. */
static void admit(bss_sources* sources, bss_mixture* mixture, int64_t frame)
{
    for (size_t k = mixture->count; k-- > 0;) {
        bss_member* member = &mixture->members[k];
        if (!member->prior && sources->count == sources->capacity) {
            sources->dropped++;
            *member = mixture->members[--mixture->count];
        } else if (!member->prior) {
            member->source = sources->count++;
            bss_source_begin(&sources->at[member->source], frame);
        }
    }
}

static void learn(bss_sources* sources, const bss_mixture* mixture, const bss_observation* seen,
                  bss_span frames)
{
    bss_matrix inverse;
    bss_mixture_invert(mixture, seen->covariance.rows, &inverse);
    for (size_t i = 0; i < sources->count; i++) {
        sources->at[i].state = sources->at[i].state == BSS_ON ? BSS_OFF : sources->at[i].state;
    }
    for (size_t k = 0; k < mixture->count; k++) {
        const bss_member* member = &mixture->members[k];
        bss_source* source = &sources->at[member->source];
        bss_belief_update(&source->belief, member, &inverse, seen->looks);
        source->frames.first = source->state == BSS_EXPECTED ? frames.first : source->frames.first;
        source->frames.end = frames.end;
        source->state = BSS_ON;
        source->energy += member->power * (double)bss_span_length(frames);
        source->squares += member->power * member->power * (double)bss_span_length(frames);
        source->heard += (double)bss_span_length(frames);
    }
}

/* Their starts were settled in an earlier window. */
static void key_up_known(bss_sources* sources, bss_span frames)
{
    for (bss_source* source = sources->at; source < sources->at + sources->count; source++) {
        if (source->state == BSS_EXPECTED &&
            bss_span_holds(source->frames, (frames.first + frames.end) / 2)) {
            source->state = BSS_ON;
        }
    }
}

/* Of those that were on until this segment. */
static void remove_known_beats(bss_schedule* schedule, const bss_sources* sources, int64_t segment,
                               double noise, bss_observation* seen)
{
    bss_mixture known;
    known.count = 0;
    known.noise = noise;
    for (size_t i = 0; i < sources->count && known.count < BSS_MOST_AT_ONCE; i++) {
        const bss_belief* belief = &sources->at[i].belief;
        if (sources->at[i].state == BSS_ON) {
            known.members[known.count++] =
                (bss_member){.source = i, .signature = belief->signature, .power = belief->power};
        }
    }
    if (known.count < 2 || schedule->antennas < 2) {
        return;
    }
    bss_matrix inverse;
    bss_mixture_invert(&known, schedule->antennas, &inverse);
    const bss_span ahead = {schedule->changes->segments[segment].frames.first,
                            (int64_t)schedule->tuned->signals.frames};
    for (bss_member* member = known.members; member < known.members + known.count; member++) {
        double* carrier = &schedule->entries[member->source].carrier;
        if (isnan(*carrier)) {
            *carrier = bss_carrier_share(schedule->changes->kernels, schedule->tuned, ahead, member,
                                         &inverse);
        }
        member->carrier = *carrier;
    }
    bss_remove_beats(schedule->changes, schedule->tuned, segment, &known, &inverse, seen);
}

/* The first pass: each segment is explained from those before it. */
static void draft_schedule(bss_resolver* resolver, const bss_tuned* tuned, bss_sources* sources)
{
    bss_schedule* schedule = &resolver->schedule;
    for (schedule->count = 0; schedule->count < sources->count; schedule->count++) {
        const bss_source* known = &sources->at[schedule->count];
        schedule->entries[schedule->count] = (bss_entry){.carrier = NAN,
                                                         .prior = known->prior,
                                                         .prior_power = known->belief.power,
                                                         .was_on = known->state == BSS_ON};
    }
    for (int64_t i = 0; i < (int64_t)resolver->changes.count; i++) {
        const bss_span frames = resolver->changes.segments[i].frames;
        bss_observation seen;
        bss_mixture mixture;
        mixture.noise = bss_schedule_observe(schedule, i, &seen);
        key_up_known(sources, frames);
        remove_known_beats(schedule, sources, i, mixture.noise, &seen);
        explain(resolver, tuned, sources, frames, &seen, &mixture);
        if (i + 1 < (int64_t)resolver->changes.count) {
            part_strangers(resolver, tuned, frames, &seen, &mixture);
        }
        admit(sources, &mixture, frames.first);
        learn(sources, &mixture, &seen, frames);
        schedule->noise[i] = mixture.noise;
        while (schedule->count < sources->count) {
            schedule->entries[schedule->count++] = (bss_entry){.carrier = NAN};
        }
        for (size_t k = 0; k < mixture.count; k++) {
            const bss_member* member = &mixture.members[k];
            bss_entry* entry = &schedule->entries[member->source];
            entry->on = (bss_span){entry->on.end > 0 ? entry->on.first : i, i + 1};
            entry->signature = member->signature;
            entry->power = bss_source_power(&sources->at[member->source]);
        }
    }
}

/* Strangers that begin together form a cohort. */
static void form_cohorts(bss_resolver* resolver, bss_sources* sources)
{
    const bss_schedule* schedule = &resolver->schedule;
    const int64_t reach = 3 * (int64_t)resolver->changes.step / 2;
    for (size_t late = 0; late < schedule->count; late++) {
        const bss_span own = bss_schedule_frames(schedule, schedule->entries[late].on);
        for (size_t early = 0; early < late && !sources->at[late].prior; early++) {
            const bss_span other = bss_schedule_frames(schedule, schedule->entries[early].on);
            bss_source* first = &sources->at[early];
            if (!first->prior && bss_spans_meet(own, other) &&
                llabs(own.first - other.first) < reach) {
                first->cohort = first->cohort ? first->cohort : ++resolver->cohorts;
                sources->at[late].cohort = first->cohort;
            }
        }
    }
}

/* The longest run of segments within `on` in which nobody keys. */
static bss_span longest_run(const bss_schedule* schedule, bss_span on)
{
    bss_span longest = {0, 0};
    for (bss_span run = on; run.first < on.end; run = (bss_span){run.end, on.end}) {
        for (size_t i = 0; i < schedule->count; i++) {
            if (bss_span_length(schedule->entries[i].on) > 0) {
                run.end = bss_span_next_edge(schedule->entries[i].on, run.first, run.end);
            }
        }
        if (bss_span_length(bss_schedule_frames(schedule, run)) >
            bss_span_length(bss_schedule_frames(schedule, longest))) {
            longest = run;
        }
    }
    return longest;
}

/* Fits the cohort of which this source is the first, by its waveforms. */
static void part_cohort(bss_resolver* resolver, const bss_tuned* tuned, bss_sources* sources,
                        size_t index)
{
    bss_schedule* schedule = &resolver->schedule;
    const bss_source* first = &sources->at[index];
    bss_span together = schedule->entries[index].on;
    for (size_t i = index + 1; i < schedule->count; i++) {
        if (sources->at[i].cohort == first->cohort &&
            bss_spans_meet(together, schedule->entries[i].on)) {
            together = bss_span_overlap(together, schedule->entries[i].on);
        }
    }
    const bss_span run = longest_run(schedule, together);
    const bss_span frames = bss_schedule_frames(schedule, run);
    const double looks = (double)bss_span_length(frames) * tuned->worth;
    bss_mixture mixture;
    size_t chosen[BSS_MOST_AT_ONCE];
    size_t count = 0;
    bss_schedule_roster(schedule, run.first, &mixture);
    for (size_t k = 0; k < mixture.count; k++) {
        if (sources->at[mixture.members[k].source].cohort == first->cohort) {
            chosen[count++] = k;
        }
    }
    if (count < 2 || mixture.members[chosen[0]].source != index ||
        mixture.count > schedule->antennas ||
        looks < fmax(LEAST_COHORT_LOOKS, fmin(first->cohort_looks / 2, AMPLE_COHORT_LOOKS))) {
        return;
    }
    const bss_signals signals =
        bss_signals_part(&tuned->signals, frames.first, bss_span_length(frames));
    bss_cohort_fit(&resolver->fitter, &signals, tuned->worth, chosen, count, &mixture);
    for (size_t i = 0; i < count; i++) {
        const bss_member* member = &mixture.members[chosen[i]];
        bss_entry* entry = &schedule->entries[member->source];
        sources->at[member->source].cohort_looks = looks;
        *entry = (bss_entry){.signature = member->signature,
                             .power = member->power,
                             .carrier = entry->carrier,
                             .on = entry->on};
    }
    /* That fit counts the noise in with the sources. */
    for (size_t i = 0; i < count; i++) {
        bss_schedule_refit(schedule, mixture.members[chosen[i]].source);
    }
}

/* Has the sources learn again, from the schedule. */
static void follow_schedule(const bss_schedule* schedule, bss_sources* sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        bss_source* source = &sources->at[i];
        source->state = BSS_EXPECTED;
        source->heard = source->energy = source->squares = 0;
        if (schedule->entries[i].prior) {
            source->belief = *source->prior;
        }
    }
    for (int64_t i = 0; i < (int64_t)schedule->changes->count; i++) {
        bss_segment_fit fit;
        bss_schedule_fit_segment(schedule, i, &fit);
        for (bss_member* member = fit.mixture.members;
             member < fit.mixture.members + fit.mixture.count; member++) {
            const bss_entry* entry = &schedule->entries[member->source];
            member->prior =
                entry->prior || i > entry->on.first ? &sources->at[member->source].belief : NULL;
        }
        learn(sources, &fit.mixture, &fit.seen, schedule->changes->segments[i].frames);
    }
}

void bss_resolve(bss_resolver* resolver, const bss_tuned* tuned, bss_sources* sources)
{
    bss_schedule* schedule = &resolver->schedule;

    schedule->changes = &resolver->changes;
    schedule->work = &resolver->work;
    schedule->tuned = tuned;
    schedule->capacity = sources->capacity;
    draft_schedule(resolver, tuned, sources);
    if (bss_count_handovers(schedule) < BEYOND_REVISION) {
        bss_revise(&resolver->reviser, schedule);
    }
    sources->motion = bss_judge_motion(schedule);
    while (sources->count < schedule->count) {
        bss_source_begin(&sources->at[sources->count++], 0);
    }
    form_cohorts(resolver, sources);
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->at[i].cohort) {
            part_cohort(resolver, tuned, sources, i);
        }
    }
    follow_schedule(schedule, sources);
    bss_join_sources(sources, tuned, (int64_t)resolver->changes.step);
    bss_sharpen_edges(sources, tuned, (int64_t)resolver->changes.step);
}
