/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/pairing.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "scan/keying.h"

enum { MOST_EDGES = 32 }; /* of each kind */
enum { FEWEST_SEGMENTS = 3 };
/* More key-ups than this, for each source of the first draft, are pulses or on-off keying. */
enum { MOST_UPS_AN_ENTRY = 2 };

/* A segment of fewer independent samples is one step long, and holds an edge within it. */
static const double STEADY_LOOKS = 1.25 * BSS_CHANGE_RESOLUTION;
/* Of a key-up's price: a source has two edges with which to pay it. */
static const double CLEAR_EDGE = 0.5;
/* Two edges are a pair if they differ by less than this share of their energy, in deviations. */
static const double MOST_MISMATCH = 0.22;
/* An entry continues a known source within this squared sine, to which each squared neper between
 * their powers adds half as much. */
static const double NEAR_KNOWN = 0.1;

typedef struct {
    int64_t before, after; /* the steady segments on either side */
    bss_member term;
    double gain; /* nats: how clearly it shows */
    bool is_paired;
} edge;

typedef struct {
    edge at[MOST_EDGES];
    size_t count;
} edges;

bss_span bss_next_crowd(const bss_schedule* schedule, int64_t from)
{
    const int64_t segments = (int64_t)schedule->changes->count;
    bss_span run = {from, from};
    bool overlaps = false;
    for (; run.end < segments && schedule->antennas > 1; run.end++) {
        size_t count = 0;
        for (size_t i = 0; i < schedule->count; i++) {
            count += bss_span_holds(schedule->entries[i].on, run.end);
        }
        if (count == 0 && overlaps && bss_span_length(run) >= FEWEST_SEGMENTS) {
            break;
        }
        run.first = count > 0 ? run.first : run.end + 1;
        overlaps = count > 1 || (overlaps && count > 0);
    }
    return overlaps && bss_span_length(run) >= FEWEST_SEGMENTS ? run
                                                               : (bss_span){segments, segments};
}

/* Beside the crowd there is only noise, and that is known all but exactly. */
static void observe(const bss_schedule* schedule, bss_span crowd, int64_t segment,
                    bss_observation* seen)
{
    if (bss_span_holds(crowd, segment)) {
        bss_schedule_observe(schedule, segment, seen);
    } else {
        bss_matrix_identity(&seen->covariance, schedule->antennas);
        seen->looks = 1e6;
    }
}

/* Adds what the one observation has beyond the other, if that shows. False if there is no room. */
static bool add_edge(const bss_observation* more, const bss_observation* less, edge next,
                     edges* found)
{
    const size_t size = more->covariance.rows;
    bss_matrix inverse;
    bss_matrix_copy(&inverse, &less->covariance);
    if (!bss_cholesky_invert(size, inverse.at) || found->count == MOST_EDGES) {
        return false;
    }
    const double ratio = bss_principal_excess(&more->covariance, &inverse, &next.term);
    const double looks = more->looks + less->looks;
    next.gain = looks * log((more->looks * ratio + less->looks) / looks) - more->looks * log(ratio);
    found->at[found->count] = next;
    found->count += next.gain > CLEAR_EDGE * bss_key_up_price(size, true);
    return true;
}

/* The window's own ends are no edges. */
static bool find_edges(const bss_schedule* schedule, bss_span crowd, edges* ups, edges* downs)
{
    const bss_span known = bss_span_overlap(bss_span_widened(crowd, 1),
                                            (bss_span){0, (int64_t)schedule->changes->count});
    edge next = {.before = -1};
    ups->count = downs->count = 0;
    for (next.after = known.first; next.after < known.end; next.after++) {
        bss_observation before;
        bss_observation after;
        observe(schedule, crowd, next.before, &before);
        observe(schedule, crowd, next.after, &after);
        if (after.looks < STEADY_LOOKS) {
            continue;
        }
        if (next.before >= 0 &&
            !(add_edge(&after, &before, next, ups) && add_edge(&before, &after, next, downs))) {
            return false;
        }
        next.before = next.after;
    }
    return true;
}

/* The energy of the difference of two edges' terms, as a share of theirs. Each covariance errs by
 * itself over the root of its looks, so the terms are whitened by the sum of those errors. */
static double mismatch(const bss_schedule* schedule, bss_span crowd, const edge* up,
                       const edge* down)
{
    const size_t size = schedule->antennas;
    const int64_t segments[] = {up->before, up->after, down->before, down->after};
    bss_matrix error;
    bss_matrix_zero(&error, size, size);
    for (size_t i = 0; i < BSS_COUNT(segments); i++) {
        bss_observation seen;
        observe(schedule, crowd, segments[i], &seen);
        for (size_t entry = 0; entry < size * size; entry++) {
            error.at[entry] += seen.covariance.at[entry] / (2 * sqrt(seen.looks));
        }
    }
    if (up->after > down->before || !bss_cholesky_invert(size, error.at)) {
        return INFINITY;
    }
    bss_signature white;
    const double fall = down->term.power * bss_quadratic(&error, &down->term.signature, &white);
    const double rise = up->term.power * bss_quadratic(&error, &up->term.signature, &white);
    const double shared = up->term.power * down->term.power *
                          bss_power(bss_signature_inner(&down->term.signature, &white, size));
    const double energy = rise * rise + fall * fall + 2; /* with the error's own */
    return 1 - 2 * shared / energy;
}

static void add_entry(bss_schedule* schedule, const edge* seen, bss_span on)
{
    schedule->entries[schedule->count++] =
        (bss_entry){.signature = seen->term.signature, .power = seen->term.power, .on = on};
}

/* The closest first. */
static void add_pairs(bss_schedule* schedule, bss_span crowd, edges* ups, edges* downs)
{
    double table[MOST_EDGES * MOST_EDGES];
    const size_t count = ups->count * downs->count;
    for (size_t i = 0; i < count; i++) {
        table[i] =
            mismatch(schedule, crowd, &ups->at[i / downs->count], &downs->at[i % downs->count]);
    }
    for (;;) {
        edge* up = NULL;
        edge* down = NULL;
        double least = MOST_MISMATCH;
        for (size_t i = 0; i < count; i++) {
            if (table[i] < least && !ups->at[i / downs->count].is_paired &&
                !downs->at[i % downs->count].is_paired) {
                least = table[i];
                up = &ups->at[i / downs->count];
                down = &downs->at[i % downs->count];
            }
        }
        if (!up) {
            return;
        }
        up->is_paired = down->is_paired = true;
        add_entry(schedule, up->gain > down->gain ? up : down,
                  (bss_span){up->after, down->before + 1});
    }
}

/* Their other edges lie beyond the window, or are hidden and left for the revision to find. */
static void add_singles(bss_schedule* schedule, bss_span crowd, const edges* ups,
                        const edges* downs)
{
    const bool goes_on = crowd.end == (int64_t)schedule->changes->count;
    for (const edge* up = ups->at; up < ups->at + ups->count; up++) {
        if (!up->is_paired && up->after < crowd.end) {
            add_entry(schedule, up, (bss_span){up->after, goes_on ? crowd.end : up->after + 1});
        }
    }
    for (const edge* down = downs->at; down < downs->at + downs->count; down++) {
        if (!down->is_paired && down->before >= crowd.first) {
            add_entry(schedule, down,
                      (bss_span){crowd.first == 0 ? 0 : down->before, down->before + 1});
        }
    }
}

/* A known source takes over from the new entry that is nearest to it, of those that begin by then.
 * With none, it has no edge in the window, or one that is hidden. */
static void reclaim(bss_schedule* schedule, bss_entry* known, bss_span crowd, bss_entry* first_new)
{
    bss_entry* nearest = NULL;
    double least = NEAR_KNOWN;
    for (bss_entry* entry = first_new; entry < schedule->entries + schedule->count; entry++) {
        const double distance = bss_signature_distance(&known->prior->signature, &entry->signature,
                                                       schedule->antennas) +
                                NEAR_KNOWN / 2 * pow(log(entry->power / known->prior_power), 2);
        if (bss_span_length(entry->on) > 0 && entry->on.first <= known->on.first + 1 &&
            distance < least) {
            nearest = entry;
            least = distance;
        }
    }
    if (nearest) {
        known->on.end = nearest->on.end;
        nearest->on.end = nearest->on.first;
    } else if (known->on.end < crowd.end) {
        known->on.end = known->on.first + 1;
    }
}

bool bss_pair_edges(bss_schedule* schedule, bss_span crowd)
{
    edges ups;
    edges downs;
    size_t drafted = 0;
    for (size_t i = 0; i < schedule->count; i++) {
        drafted += bss_spans_meet(schedule->entries[i].on, crowd);
    }
    if (!find_edges(schedule, crowd, &ups, &downs) || ups.count > MOST_UPS_AN_ENTRY * drafted ||
        schedule->count + ups.count + downs.count >= schedule->capacity) {
        return false;
    }
    bss_entry* first_new = schedule->entries + schedule->count;
    add_pairs(schedule, crowd, &ups, &downs);
    add_singles(schedule, crowd, &ups, &downs);
    for (bss_entry* old = schedule->entries; old < first_new; old++) {
        const bool has_edges = bss_span_length(old->on) < (int64_t)schedule->changes->count;
        if (bss_spans_meet(old->on, crowd) && old->prior) {
            reclaim(schedule, old, crowd, first_new);
        } else if (bss_spans_meet(old->on, crowd) && has_edges) {
            old->on.end = old->on.first;
        }
    }
    return true;
}
