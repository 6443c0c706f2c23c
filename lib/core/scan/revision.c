/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/revision.h"

#include "base/numbers.h"
#include "scan/keying.h"
#include "scan/pairing.h"

#include <string.h>

enum { MOST_SWEEPS = 3 };
enum { MOST_ROUNDS = 6 };
/* So that no scene can stall a stream. Only the densest traffic needs it all. */
enum { LEAST_WORK = 8192, WORK_A_FRAME = 24 };
enum { PLAIN_ROUNDS = 3 };
static const double STRONG_CARRIER = 0.5; /* of its source's power */
static const double SETTLED = 0.5;        /* nats gained by a round of refits */
/* A trial is given up once it is behind by this many times what its last round gained. */
static const double PATIENCE = 4;
/* Shares of a key-up's price that a cut, or a stranger in one segment, must promise to save. */
static const double PROMISING = 0.5;
static const double WORTH_A_LOOK = 0.33;
/* Nats. A source that is missed by more, even once its heir has been refitted, is real. */
static const double INDISPENSABLE = 100;
/* A source may take over another that is this many independent samples away. */
static const double HEIRS_REACH = 256;

bss_reviser bss_reviser_take(bss_arena* arena)
{
    return (bss_reviser){.rival = bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(bss_entry)),
                         .kept = bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(bss_entry)),
                         .costs = bss_arena_take_raw(arena, BSS_MOST_SEGMENTS, sizeof(double)),
                         .trial_costs =
                             bss_arena_take_raw(arena, BSS_MOST_SEGMENTS, sizeof(double))};
}

/* The schedule, while it differs from the kept one in these segments. */
typedef struct {
    bss_reviser* reviser;
    bss_schedule* schedule;
    bss_span touched;
} trial;

static bool may_go_on(const bss_reviser* reviser, const bss_schedule* schedule)
{
    return *schedule->work < reviser->most_work;
}

static void refit(trial* self, size_t index)
{
    const bss_entry* entry = &self->schedule->entries[index];
    self->touched = bss_span_hull(self->touched, entry->on);
    bss_schedule_refit(self->schedule, index);
    bss_schedule_retime(self->schedule, index);
    self->touched = bss_span_hull(self->touched, entry->on);
}

/* Nats by which the trial is dearer. */
static double excess(const trial* self)
{
    bss_reviser* reviser = self->reviser;
    const bss_schedule* schedule = self->schedule;
    double sum = 0;
    for (int64_t segment = self->touched.first; segment < self->touched.end; segment++) {
        bss_segment_fit fit;
        reviser->trial_costs[segment] = bss_schedule_fit_segment(schedule, segment, &fit);
        sum += reviser->trial_costs[segment] - reviser->costs[segment];
    }
    for (size_t i = 0; i < schedule->count; i++) {
        sum += bss_schedule_price(schedule, &schedule->entries[i]) -
               (i < reviser->kept_count ? bss_schedule_price(schedule, &reviser->kept[i]) : 0);
    }
    return sum;
}

/* After excess(). */
static bool conclude(const trial* self, bool keep)
{
    bss_reviser* reviser = self->reviser;
    bss_schedule* schedule = self->schedule;
    if (keep) {
        reviser->kept_count = schedule->count;
        reviser->changed = bss_span_hull(reviser->changed, self->touched);
        memcpy(reviser->kept, schedule->entries, schedule->count * sizeof(bss_entry));
        memcpy(reviser->costs + self->touched.first, reviser->trial_costs + self->touched.first,
               bss_span_length(self->touched) * sizeof(double));
    } else {
        schedule->count = reviser->kept_count;
        memcpy(schedule->entries, reviser->kept, schedule->count * sizeof(bss_entry));
    }
    return keep;
}

/* Refits all that are on where the trial has changed something, the newest first, so that the
 * others are not bent to explain it. Returns whether the trial was kept. */
static bool settle(trial* self)
{
    const bss_schedule* schedule = self->schedule;
    const bss_span changed = bss_span_widened(self->touched, 1);
    double now = excess(self);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (size_t i = schedule->count; i-- > 0;) {
            if (bss_spans_meet(schedule->entries[i].on, changed) &&
                may_go_on(self->reviser, schedule)) {
                refit(self, i);
            }
        }
        const double gained = now - excess(self);
        now -= gained;
        if (!(fabs(gained) > SETTLED) || now > PATIENCE * fabs(gained)) {
            break;
        }
    }
    return conclude(self, now < 0);
}

/* The one nearest in direction, of those that are near in time; or NULL. */
static bss_entry* heir_of(const bss_schedule* schedule, const bss_entry* entry)
{
    const bss_span near = bss_span_widened(bss_schedule_frames(schedule, entry->on),
                                           (int64_t)(HEIRS_REACH / schedule->tuned->worth));
    bss_entry* heir = NULL;
    double least = INFINITY;
    for (bss_entry* other = schedule->entries; other < schedule->entries + schedule->count;
         other++) {
        if (other != entry && bss_spans_meet(near, bss_schedule_frames(schedule, other->on))) {
            const double distance =
                schedule->antennas > 1
                    ? bss_signature_distance(&entry->signature, &other->signature,
                                             schedule->antennas)
                    : fabs(log(entry->power / other->power));
            heir = distance < least ? other : heir;
            least = fmin(least, distance);
        }
    }
    return heir;
}

/* As far as the two were on together, the heir becomes their principal component. */
static void inherit_power(const bss_schedule* schedule, bss_entry* heir, const bss_entry* entry)
{
    const bss_span own = bss_schedule_frames(schedule, heir->on);
    const bss_span shared = bss_span_overlap(own, bss_schedule_frames(schedule, entry->on));
    const double power =
        entry->power * (double)bss_span_length(shared) / (double)bss_span_length(own);
    const double complex along =
        bss_signature_inner(&entry->signature, &heir->signature, schedule->antennas);
    for (size_t c = 0; c < schedule->antennas; c++) {
        heir->signature.at[c] =
            heir->power * heir->signature.at[c] + power * along * entry->signature.at[c];
    }
    heir->power = sqrt(bss_signature_normalise(&heir->signature, schedule->antennas));
}

/* A carrier that keys up beside another takes its signature from one phase of their beat, and beats
 * and departures then hide the error. Without them, it averages out over the overlap. */
static void average_over_beats(trial* self)
{
    bss_schedule* schedule = self->schedule;
    const bss_span changed = self->touched;
    schedule->is_plain = true;
    for (int round = 0; round < PLAIN_ROUNDS; round++) {
        for (size_t i = schedule->count; i-- > 0;) {
            if (schedule->entries[i].carrier > STRONG_CARRIER &&
                bss_spans_meet(schedule->entries[i].on, changed)) {
                self->touched = bss_span_hull(self->touched, schedule->entries[i].on);
                bss_schedule_refit(schedule, i);
            }
        }
    }
    schedule->is_plain = false;
}

static void try_averaging(bss_reviser* reviser, bss_schedule* schedule, bss_span segments)
{
    size_t carriers = 0;
    for (size_t i = 0; i < schedule->count; i++) {
        carriers += schedule->entries[i].carrier > STRONG_CARRIER &&
                    bss_spans_meet(segments, schedule->entries[i].on);
    }
    if (carriers > 1) {
        trial self = {reviser, schedule, segments};
        average_over_beats(&self);
        settle(&self);
    }
}

static bool try_without(bss_reviser* reviser, bss_schedule* schedule, size_t index, bool bequeath)
{
    bss_entry* entry = &schedule->entries[index];
    bss_entry* heir = bss_span_length(entry->on) > 0 ? heir_of(schedule, entry) : NULL;
    if (!heir) {
        return false;
    }
    const bss_span hull = bss_span_hull(heir->on, entry->on);
    if (bequeath && bss_span_length(hull) == bss_span_length(heir->on)) {
        return false;
    }
    trial self = {reviser, schedule,
                  bequeath || bss_spans_meet(heir->on, entry->on) ? hull : entry->on};
    inherit_power(schedule, heir, entry);
    entry->on.end = entry->on.first;
    if (bequeath) {
        heir->on = hull;
        heir->carrier = fmax(heir->carrier, entry->carrier);
    }
    if (entry->carrier > STRONG_CARRIER && schedule->antennas > 1) {
        average_over_beats(&self);
    }
    if (bss_spans_meet(heir->on, self.touched)) {
        refit(&self, (size_t)(heir - schedule->entries));
    }
    return excess(&self) < INDISPENSABLE ? settle(&self) : conclude(&self, false);
}

static bool try_cut(bss_reviser* reviser, bss_schedule* schedule, size_t index)
{
    bss_entry* head = &schedule->entries[index];
    int64_t cut = 0;
    if (schedule->count == schedule->capacity || bss_span_length(head->on) < 2 ||
        bss_schedule_best_cut(schedule, index, &cut) <
            PROMISING * (bss_key_up_price(schedule->antennas, true))) {
        return false;
    }
    trial self = {reviser, schedule, head->on};
    schedule->entries[schedule->count++] = (bss_entry){.signature = head->signature,
                                                       .power = head->power,
                                                       .carrier = head->carrier,
                                                       .on = {cut, head->on.end}};
    head->on.end = cut;
    bss_schedule_refit(schedule, index);
    bss_schedule_refit(schedule, schedule->count - 1);
    return settle(&self);
}

/* Only among others: the first pass has missed none that is alone. */
static bool try_stranger(bss_reviser* reviser, bss_schedule* schedule, int64_t segment)
{
    const double price = bss_key_up_price(schedule->antennas, true);
    bss_segment_fit fit; /* for its covariance without beats */
    bss_mixture mixture;
    bss_schedule_fit_segment(schedule, segment, &fit);
    bss_schedule_roster(schedule, segment, &mixture);
    if (schedule->count == schedule->capacity || mixture.count == 0 ||
        mixture.count == BSS_MOST_AT_ONCE ||
        bss_mixture_grow(&mixture, &fit.seen) < WORTH_A_LOOK * price) {
        return false;
    }
    const bss_member* stranger = &mixture.members[--mixture.count];
    if (!bss_adds_a_dimension(&mixture, stranger, schedule->antennas)) {
        return false;
    }
    trial self = {reviser, schedule, {segment, segment + 1}};
    schedule->entries[schedule->count++] =
        (bss_entry){.signature = stranger->signature, .power = stranger->power, .on = self.touched};
    refit(&self, schedule->count - 1);
    bss_schedule_measure_carrier(schedule, schedule->count - 1);
    return excess(&self) < (1 - WORTH_A_LOOK) * price ? settle(&self) : conclude(&self, false);
}

static double total_cost(const bss_reviser* reviser, const bss_schedule* schedule)
{
    double cost = 0;
    for (size_t segment = 0; segment < schedule->changes->count; segment++) {
        cost += reviser->costs[segment];
    }
    for (size_t i = 0; i < schedule->count; i++) {
        cost += bss_schedule_price(schedule, &schedule->entries[i]);
    }
    return cost;
}

/* Revises a draft of these segments. Returns what the whole schedule then costs. */
static double revise_draft(bss_reviser* reviser, bss_schedule* schedule, bss_span drafted)
{
    const int64_t segments = (int64_t)schedule->changes->count;
    trial all = {reviser, schedule, {0, segments}};
    for (size_t i = 0; i < schedule->count; i++) {
        if (bss_spans_meet(drafted, schedule->entries[i].on)) {
            bss_schedule_measure_carrier(schedule, i);
        }
    }
    excess(&all);
    conclude(&all, true);
    all.touched = drafted;
    settle(&all);
    try_averaging(reviser, schedule, drafted);
    for (int sweep = 0; sweep < MOST_SWEEPS && segments > 1; sweep++) {
        const bss_span due = sweep == 0 ? all.touched : reviser->changed;
        reviser->changed = (bss_span){segments, 0};
        for (size_t i = schedule->count; i-- > 0;) {
            if (bss_spans_meet(due, schedule->entries[i].on) && may_go_on(reviser, schedule) &&
                !try_without(reviser, schedule, i, true)) {
                try_without(reviser, schedule, i, false);
            }
        }
        for (size_t i = 0; i < schedule->count; i++) {
            if (bss_spans_meet(due, schedule->entries[i].on) && may_go_on(reviser, schedule)) {
                try_cut(reviser, schedule, i);
            }
        }
        for (int64_t segment = due.first; segment < due.end && may_go_on(reviser, schedule);
             segment++) {
            try_stranger(reviser, schedule, segment);
        }
    }
    return total_cost(reviser, schedule);
}

/* Returns the lower of the two drafts' costs. */
static double try_pairing(bss_reviser* reviser, bss_schedule* schedule, bss_span crowd, double cost)
{
    const size_t count = schedule->count;
    memcpy(reviser->rival, schedule->entries, count * sizeof(bss_entry));
    const double paired =
        bss_pair_edges(schedule, crowd) ? revise_draft(reviser, schedule, crowd) : INFINITY;
    if (paired < cost - 2 * SETTLED) {
        return paired;
    }
    schedule->count = count;
    memcpy(schedule->entries, reviser->rival, count * sizeof(bss_entry));
    return cost;
}

void bss_revise(bss_reviser* reviser, bss_schedule* schedule)
{
    const int64_t segments = (int64_t)schedule->changes->count;
    memset(reviser->costs, 0, (size_t)segments * sizeof(double));
    reviser->kept_count = 0;
    *schedule->work = 0;
    reviser->most_work = LEAST_WORK + WORK_A_FRAME * schedule->tuned->signals.frames /
                                          bss_max(schedule->antennas / 4, 1);
    double cost = revise_draft(reviser, schedule, (bss_span){0, segments});
    for (bss_span crowd = bss_next_crowd(schedule, 0);
         crowd.first < segments && may_go_on(reviser, schedule);
         crowd = bss_next_crowd(schedule, crowd.end)) {
        cost = try_pairing(reviser, schedule, crowd, cost);
    }
}
