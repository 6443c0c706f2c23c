/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/resolver.h"

#include "base/numbers.h"
#include "detect/plateaus.h"
#include "scan/edges.h"
#include "scan/keying.h"

/* No model is exact, so however long a segment is, it counts for at most this many samples. */
static const double MOST_LOOKS = 400;
/* The fewest independent samples from which waveforms tell sources apart. */
static const double LEAST_COHORT_LOOKS = 48;
static const double AMPLE_COHORT_LOOKS = 1000;
/* What is left of the differences between the antennas' noise, as a ratio of powers. */
static const double UNEVEN_NOISE = 1.25;

bss_resolver bss_resolver_take(bss_arena* arena, size_t antennas)
{
    return (bss_resolver){.changes = bss_changes_take(arena, antennas),
                          .fitter = bss_cohort_fitter_take(arena, antennas)};
}

/* Returns the noise that goes with it, model error included. */
static double observe(const bss_tuned* tuned, const bss_segment* segment, bss_observation* seen)
{
    const size_t size = tuned->signals.count;
    const double frames = (double)bss_span_length(segment->frames);
    seen->looks = 1 / (1 / (frames * tuned->worth) + 1 / MOST_LOOKS);
    seen->covariance.rows = seen->covariance.columns = size;
    for (size_t i = 0; i < size * size; i++) {
        seen->covariance.at[i] = segment->sum[i] / frames;
    }
    double error = 0;
    for (size_t c = 0; c < size; c++) {
        error += BSS_MODEL_ERROR * creal(BSS_AT(&seen->covariance, c, c));
    }
    for (size_t c = 0; c < size; c++) {
        BSS_AT(&seen->covariance, c, c) += error;
    }
    return 1 + error;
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

/* Several strangers at once may be no more than a rise of the noise. Returns whether anyone keyed.
 */
static bool explain(const bss_resolver* resolver, const bss_tuned* tuned,
                    const bss_sources* sources, bss_span frames, const bss_observation* seen,
                    bss_mixture* mixture)
{
    const int64_t step = (int64_t)resolver->changes.step;
    const bool keyed = bss_choose_keying(sources, frames, step, seen, mixture);
    size_t strangers = 0;
    for (size_t k = 0; k < mixture->count; k++) {
        strangers += !mixture->members[k].prior;
    }
    const double level = strangers > 1 ? white_level(seen) : 0;
    if (level < UNEVEN_NOISE * mixture->noise || !may_be_noise(resolver, tuned, frames)) {
        return keyed;
    }
    mixture->noise = level;
    return bss_choose_keying(sources, frames, step, seen, mixture);
}

/* Makes a source of each new member. Those that begin together form a cohort. */
static void admit(bss_resolver* resolver, bss_sources* sources, bss_mixture* mixture, int64_t frame)
{
    bss_source* beginners[BSS_MOST_AT_ONCE];
    size_t count = 0;
    bool any_new = false;
    for (size_t k = mixture->count; k-- > 0;) {
        bss_member* member = &mixture->members[k];
        if (!member->prior && sources->count == sources->capacity) {
            resolver->dropped++;
            *member = mixture->members[--mixture->count];
            continue;
        }
        if (!member->prior) {
            member->source = sources->count++;
            bss_source_begin(&sources->at[member->source], frame);
            any_new = true;
        }
        bss_source* source = &sources->at[member->source];
        if (!member->prior || source->belief.seen < 1.5 * BSS_CHANGE_RESOLUTION) {
            beginners[count++] = source;
        }
    }
    resolver->cohorts += any_new;
    for (size_t i = 0; any_new && count > 1 && i < count; i++) {
        beginners[i]->cohort = resolver->cohorts;
        beginners[i]->cohort_looks = 0;
    }
}

/* Refits each cohort from `run`, the frames for which the same sources have been on. */
static void part_cohorts(bss_resolver* resolver, const bss_tuned* tuned, bss_span run,
                         bss_sources* sources, bss_mixture* mixture, const bss_observation* seen)
{
    const double looks = (double)bss_span_length(run) * tuned->worth;
    const bss_signals signals = bss_signals_part(&tuned->signals, run.first, bss_span_length(run));
    bool refit = false;
    for (size_t k = 0; k < mixture->count && mixture->count <= signals.count; k++) {
        const bss_source* first = &sources->at[mixture->members[k].source];
        size_t chosen[BSS_MOST_AT_ONCE];
        size_t count = 0;
        for (size_t other = 0; other < mixture->count && first->cohort; other++) {
            if (sources->at[mixture->members[other].source].cohort == first->cohort) {
                chosen[count++] = other;
            }
        }
        if (count < 2 || chosen[0] != k || looks < LEAST_COHORT_LOOKS ||
            looks < fmin(first->cohort_looks / 2, AMPLE_COHORT_LOOKS)) {
            continue;
        }
        bss_cohort_fit(&resolver->fitter, &signals, tuned->worth, chosen, count, mixture);
        for (size_t i = 0; i < count; i++) {
            bss_member* member = &mixture->members[chosen[i]];
            sources->at[member->source].cohort_looks = looks;
            member->prior = NULL;
        }
        refit = true;
    }
    if (refit) {
        bss_mixture_fit(mixture, seen);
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

void bss_resolve(bss_resolver* resolver, const bss_tuned* tuned, bss_sources* sources)
{
    bss_changes* changes = &resolver->changes;
    bss_changes_find(changes, &tuned->signals, tuned->worth);
    bss_span run = {0, 0};
    int64_t fitted = 0; /* the run's length when its cohorts were last fitted */
    for (size_t i = 0; i < changes->count; i++) {
        const bss_span frames = changes->segments[i].frames;
        bss_observation seen;
        bss_mixture mixture;
        mixture.noise = observe(tuned, &changes->segments[i], &seen);
        if (explain(resolver, tuned, sources, frames, &seen, &mixture)) {
            run.first = frames.first;
            fitted = 0;
        }
        run.end = frames.end;
        admit(resolver, sources, &mixture, frames.first);
        if (bss_span_length(run) > 2 * fitted || i + 1 == changes->count) {
            part_cohorts(resolver, tuned, run, sources, &mixture, &seen);
            fitted = bss_span_length(run);
        }
        learn(sources, &mixture, &seen, frames);
    }
    bss_join_sources(sources, tuned, (int64_t)changes->step);
    bss_sharpen_edges(sources, tuned, (int64_t)changes->step);
}
