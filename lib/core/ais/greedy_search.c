/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/greedy_search.h"

#include "ais/frame.h"
#include "base/numbers.h"

#include <sys/param.h>

enum {
    FIRST_BEAM = 32,
    WIDE_BEAM = 64,
    MOST_PASSES = 4,     /* on one hypothesis, unless they verify something */
    DOUBTFUL_EFFORT = 3, /* while neither a preamble nor the power shows a burst */
    RESTART_ROUNDS = 3,  /* after which all tracks are dropped, not just the worst */
    LONE_ROUNDS = 2,     /* of other loop settings, when there is nobody else to blame */
    SEARCH_AHEAD = 700,  /* samples, unless a track reaches further */
};

#define LIKELY_MATCH 0.3F
#define REPEAT_DISCOUNT 0.8F /* on a candidate's match, each time it has been tried */

typedef struct {
    bss_ais_attempt* attempt;
    int round;
    bss_ais_candidate tried[BSS_AIS_MOST_GREEDY_TRIES];
    int tried_count;
} greedy_search;

/* Each round lets the carriers' phases stray at another pace. */
static void begin_round(greedy_search* self, int round)
{
    const float diffusions[] = {BSS_AIS_USUAL_DIFFUSION, BSS_AIS_LEAST_DIFFUSION,
                                4 * BSS_AIS_USUAL_DIFFUSION};
    self->round = round;
    self->attempt->settings.phase_diffusion = diffusions[round % BSS_COUNT(diffusions)];
    self->attempt->settings.beam = round < 2 ? FIRST_BEAM : WIDE_BEAM;
}

/* How little a track has to show for the passes spent on it. */
static int failure_score(const bss_ais_track* track)
{
    return track->fits + (track->closed ? 0 : 4) +
           2 * bss_ais_preamble_errors(track->symbols, track->sync.preamble, BSS_AIS_ANCHOR);
}

static void drop_worst_track(greedy_search* self)
{
    bss_ais_track_set* set = self->attempt->set;
    begin_round(self, self->round + 1);
    if (self->round % RESTART_ROUNDS == 0) {
        bss_ais_drop_unverified(set);
        return;
    }
    int worst = 0;
    for (int i = 0, highest = -1; i < set->count; i++) {
        if (!set->tracks[i]->verified && failure_score(set->tracks[i]) > highest) {
            highest = failure_score(set->tracks[i]);
            worst = i;
        }
    }
    bss_ais_drop_track(set, worst);
}

/* Wherever a burst could start that harms the one that was detected. */
static bss_ais_region search_region(const bss_ais_attempt* attempt)
{
    const bss_ais_track_set* set = attempt->set;
    int to = attempt->time + SEARCH_AHEAD;
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        if (!track->verified && track->first < attempt->time + BSS_AIS_LOOK_BACK &&
            bss_ais_is_convincing(attempt, track->sync.match)) {
            to = MAX(to, track->first +
                             (track->frame_end - BSS_AIS_RAMP_SYMBOLS) * BSS_AIS_OVERSAMPLING);
        }
    }
    return bss_ais_wide_region(
        attempt, attempt->time - BSS_AIS_LOOK_BACK,
        MIN(to, set->residual.length - BSS_AIS_SLOT_SAMPLES - BSS_AIS_ACQUISITION_STEP));
}

/* The best preamble in the residual, its match discounted for each time that it has been tried.
 * The match is 0 if there is none. */
static bss_ais_candidate next_candidate(greedy_search* self)
{
    bss_ais_attempt* attempt = self->attempt;
    bss_ais_candidate candidates[BSS_AIS_MAX_CANDIDATES];
    const int count =
        bss_ais_acquire(attempt->acquisition, &attempt->set->residual, search_region(attempt),
                        BSS_AIS_MAX_CANDIDATES, candidates, &attempt->work);
    bss_ais_candidate best = {0};
    for (int i = 0; i < count; i++) {
        for (int t = 0; t < self->tried_count; t++) {
            candidates[i].match *=
                bss_ais_same_candidate(&candidates[i], &self->tried[t]) ? REPEAT_DISCOUNT : 1;
        }
        best = candidates[i].match > best.match ? candidates[i] : best;
    }
    return best;
}

/* How many unknown bursts may be decoded together. A doubtful one more mostly does harm. */
static int most_unverified(const bss_ais_attempt* attempt, const bss_ais_candidate* newcomer)
{
    const int antennas = attempt->set->residual.antennas;
    const bool next_slot = newcomer->start > attempt->time + SEARCH_AHEAD;
    const int extra = next_slot && newcomer->match > LIKELY_MATCH
                          ? 2
                          : bss_ais_is_convincing(attempt, newcomer->match);
    return MIN(BSS_AIS_MAX_USERS, (antennas == 1 ? 2 : antennas + 2) + extra);
}

/* Bursts that start well after the detection will have their own. */
static bool is_explained(const bss_ais_attempt* attempt)
{
    for (int i = 0; i < attempt->set->count; i++) {
        const bss_ais_track* track = attempt->set->tracks[i];
        if (!track->verified && track->first < attempt->time + BSS_AIS_LOOK_BACK) {
            return false;
        }
    }
    return true;
}

static bool is_doubtful(const bss_ais_attempt* attempt)
{
    return !attempt->sudden && !bss_ais_is_convincing(attempt, attempt->best_match);
}

bool bss_ais_search_greedily(bss_ais_attempt* attempt, int most_tries)
{
    bss_ais_track_set* set = attempt->set;
    greedy_search self = {.attempt = attempt};
    begin_round(&self, 0);
    for (int tries = 0; tries < most_tries; tries++) {
        if ((tries >= DOUBTFUL_EFFORT && is_doubtful(attempt)) ||
            attempt->work > attempt->most_work) {
            return false;
        }
        bss_ais_candidate candidate = next_candidate(&self);
        if (bss_ais_count_unverified(set) >= most_unverified(attempt, &candidate)) {
            drop_worst_track(&self);
            candidate = next_candidate(&self);
        }
        if (candidate.match > 0 && set->count < BSS_AIS_MAX_TRACKS) {
            bss_ais_add_track(attempt, &candidate);
            self.tried[self.tried_count++] = candidate;
        } else {
            if (!bss_ais_count_unverified(set) || self.round >= LONE_ROUNDS) {
                return false;
            }
            begin_round(&self, self.round + 1);
        }
        const int found = attempt->found;
        bss_ais_converge(attempt, bss_ais_count_unverified(set) == 1 ? 1 : MOST_PASSES);
        if (attempt->found > found && is_explained(attempt)) {
            return false;
        }
    }
    return !is_doubtful(attempt);
}
