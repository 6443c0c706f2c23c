/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/resolver.h"

#include "ais/acquisition.h"
#include "ais/frame.h"
#include "ais/joint.h"
#include "base/numbers.h"

#include <sys/param.h>

enum {
    LONE_BEAM = 16,
    FIRST_BEAM = 32,
    WIDE_BEAM = 64,
    TRIALS = 48, /* of repaired frames, for one detection */
    LONE_PASSES = 2,
    MOST_PASSES = 4,      /* on one hypothesis, unless they verify something */
    ARRAY_EFFORT = 2,     /* times as many hypotheses: an array's collisions hold more bursts */
    DOUBTFUL_EFFORT = 3,  /* while nothing has looked much like a preamble */
    RESTART_ROUNDS = 3,   /* after which all hypotheses are dropped, not just the worst */
    STEADY_ROUND = 1,     /* the one that lets phases stray least */
    LONE_ROUNDS = 2,      /* of other loop settings, when there is nobody else to blame */
    LONE_LOOK_BACK = 160, /* samples */
    SEARCH_AHEAD = 700,   /* samples, unless a track reaches further */
    SHORTEST_FRAME = BSS_AIS_DATA_START + 8 * BSS_AIS_MIN_BYTES,
};

#define NEAR_CARRIER (600 * BSS_AIS_RADIANS_PER_HERTZ) /* the detection's own error */
#define FAR_CARRIER (9000 * BSS_AIS_RADIANS_PER_HERTZ) /* Doppler, from one ship to another */
#define SURE_DETECTION 1.3F /* worth a wide search even if no preamble is at its carrier */
#define CONVINCING_MATCH 0.5F
#define MATCH_PER_ANTENNA 0.04F
#define LIKELY_MATCH 0.3F
#define REPEAT_DISCOUNT 0.8F /* on a candidate's match, each time it has been tried */
#define PROGRESS 0.93F       /* of the residual's power, for another pass to be worthwhile */

struct bss_ais_resolver {
    bss_ais_acquisition* acquisition;
    bss_ais_joint* joint;

    /* The detection in hand. */
    bss_ais_track_set* set;
    int time, found, round;
    bss_ais_pass_settings settings;
    bss_ais_candidate hypotheses[ARRAY_EFFORT * BSS_AIS_MAX_EFFORT + 1];
    int hypothesis_count;
    float best_match;
};

bss_ais_resolver* bss_ais_resolver_create(bss_arena* arena)
{
    bss_ais_resolver* resolver = BSS_TAKE(arena, bss_ais_resolver, 1);
    if (resolver) {
        resolver->acquisition = bss_ais_acquisition_create(arena);
        resolver->joint = bss_ais_joint_create(arena);
    }
    return resolver;
}

/* An array can make a match out of less. */
static bool is_convincing(const bss_ais_resolver* self, float match)
{
    return match >=
           CONVINCING_MATCH + MATCH_PER_ANTENNA * (float)(self->set->residual.antennas - 1);
}

/* Each round lets the carriers' phases stray at another pace. */
static void begin_round(bss_ais_resolver* self, int round)
{
    const float diffusions[] = {2e-4F, 5e-5F, 8e-4F}; /* radians squared a sample */
    self->round = round;
    self->settings.phase_diffusion = diffusions[round % BSS_COUNT(diffusions)];
    self->settings.beam = round < 2 ? FIRST_BEAM : WIDE_BEAM;
}

static void add_hypothesis(bss_ais_resolver* self, const bss_ais_candidate* candidate)
{
    bss_ais_track* track = self->set->tracks[self->set->count++];
    bss_ais_start_track(&self->set->residual, candidate, track);
    bss_ais_subtract(&self->set->residual, track);
    self->hypotheses[self->hypothesis_count++] = *candidate;
    self->best_match = fmaxf(self->best_match, candidate->match);
}

/* Drops hypotheses that faded at once, or that have drifted out of the samples in hand. */
static void drop_false_tracks(bss_ais_resolver* self)
{
    bss_ais_track_set* set = self->set;
    for (int i = set->count - 1; i >= 0; i--) {
        const bss_ais_track* track = set->tracks[i];
        const bool in_reach = track->sync.start > self->time - 2 * BSS_AIS_LOOK_BACK &&
                              fabsf(track->sync.carrier) < (float)M_PI;
        if (!track->verified && (track->frame_end < SHORTEST_FRAME || !in_reach)) {
            bss_ais_drop_track(set, i);
        }
    }
}

static bool has_track_to_settle(const bss_ais_track_set* set)
{
    for (int i = 0; i < set->count; i++) {
        if (set->tracks[i]->verified && !set->tracks[i]->settled) {
            return true;
        }
    }
    return false;
}

/* Another pass is worthwhile if every hypothesis read as a frame, or one has just proved to be
 * long. Otherwise somebody is missing. */
static bool is_promising(const bss_ais_track_set* set)
{
    bool all_closed = true;
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        if (!track->verified && track->fits == 1 && track->longest > BSS_AIS_ONE_SLOT_LIMIT) {
            return true;
        }
        all_closed &= track->closed;
    }
    return all_closed;
}

/* Decodes and refits for as long as that explains more. */
static void converge(bss_ais_resolver* self, int passes)
{
    bss_ais_track_set* set = self->set;
    float before = INFINITY;
    for (int left = passes;
         (left > 0 && bss_ais_count_unverified(set)) || has_track_to_settle(set);) {
        const int found = bss_ais_joint_pass(self->joint, set, &self->settings);
        const float power =
            bss_ais_residual_power(&set->residual, self->time, self->time + BSS_AIS_SLOT_SAMPLES);
        drop_false_tracks(self);
        self->found += found;
        left = found ? passes : power < PROGRESS * before && is_promising(set) ? left - 1 : 0;
        before = found ? INFINITY : power;
    }
}

/* A burst verified at the first pass was subtracted with rough parameters. If it is strong, what
 * that left may be all that there is to the detection. Returns whether there was such a burst. */
static bool refine_rough_tracks(bss_ais_resolver* self)
{
    bool rough = false;
    for (int i = 0; i < self->set->count; i++) {
        bss_ais_track* track = self->set->tracks[i];
        if (!track->refined && track->fits == 1 &&
            track->first < self->time + BSS_AIS_DETECTOR_WINDOW &&
            self->time < bss_ais_track_end(track)) {
            track->settled = false;
            track->refined = rough = true;
        }
    }
    begin_round(self, STEADY_ROUND); /* or the burst's phase would follow a weaker one under it */
    converge(self, 0);
    begin_round(self, 0);
    return rough;
}

static bool try_lone_burst(bss_ais_resolver* self, bss_ais_detection detection)
{
    const bss_ais_region region = {self->time - LONE_LOOK_BACK, self->time,
                                   detection.carrier - NEAR_CARRIER,
                                   detection.carrier + NEAR_CARRIER};
    bss_ais_candidate candidate;
    if (!bss_ais_acquire(self->acquisition, &self->set->residual, region, 1, &candidate)) {
        return false;
    }
    add_hypothesis(self, &candidate);
    self->settings.beam = LONE_BEAM;
    converge(self, LONE_PASSES);
    self->settings.beam = FIRST_BEAM;
    return true;
}

/* How little a track has to show for the passes spent on it. */
static int failure_score(const bss_ais_track* track)
{
    int8_t preamble[BSS_AIS_DATA_START];
    bss_ais_preamble(track->sync.preamble, preamble);
    int score = track->fits + (track->closed ? 0 : 4);
    for (int k = BSS_AIS_ANCHOR; k < BSS_AIS_DATA_START; k++) {
        score += preamble[k] == track->symbols[k] ? 0 : 2;
    }
    return score;
}

static void drop_worst_hypothesis(bss_ais_resolver* self)
{
    bss_ais_track_set* set = self->set;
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

/* Wherever a burst could start that harms the one that raised the detection. */
static bss_ais_region wide_region(const bss_ais_resolver* self, bss_ais_detection detection)
{
    const bss_ais_track_set* set = self->set;
    int to = self->time + SEARCH_AHEAD;
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        if (!track->verified && track->first < self->time + BSS_AIS_LOOK_BACK &&
            is_convincing(self, track->sync.match)) {
            to = MAX(to, track->first +
                             (track->frame_end - BSS_AIS_RAMP_SYMBOLS) * BSS_AIS_OVERSAMPLING);
        }
    }
    return (bss_ais_region){
        self->time - BSS_AIS_LOOK_BACK,
        MIN(to, set->residual.length - BSS_AIS_SLOT_SAMPLES - BSS_AIS_ACQUISITION_STEP),
        fmaxf(-BSS_AIS_MAX_CARRIER, detection.carrier - FAR_CARRIER),
        fminf(BSS_AIS_MAX_CARRIER, detection.carrier + FAR_CARRIER),
    };
}

/* The best preamble in the residual, its match discounted for each time that it has been tried.
 * The match is 0 if there is none. */
static bss_ais_candidate next_candidate(bss_ais_resolver* self, bss_ais_detection detection)
{
    bss_ais_candidate candidate[BSS_AIS_MAX_CANDIDATES];
    const int count =
        bss_ais_acquire(self->acquisition, &self->set->residual, wide_region(self, detection),
                        BSS_AIS_MAX_CANDIDATES, candidate);
    bss_ais_candidate best = {0};
    for (int i = 0; i < count; i++) {
        for (int g = 0; g < self->hypothesis_count; g++) {
            candidate[i].match *=
                bss_ais_same_candidate(&candidate[i], &self->hypotheses[g]) ? REPEAT_DISCOUNT : 1;
        }
        best = candidate[i].match > best.match ? candidate[i] : best;
    }
    return best;
}

/* How many unknown bursts may be decoded together. A doubtful one more mostly does harm. */
static int most_unverified(const bss_ais_resolver* self, const bss_ais_candidate* newcomer)
{
    const int antennas = self->set->residual.antennas;
    const int usual = antennas == 1 ? 2 : antennas + 2;
    const bool next_slot = newcomer->start > self->time + SEARCH_AHEAD;
    const int extra =
        next_slot && newcomer->match > LIKELY_MATCH ? 2 : is_convincing(self, newcomer->match);
    return MIN(BSS_AIS_MAX_USERS, usual + extra);
}

/* Bursts that start well after the detection will raise their own. */
static bool is_explained(const bss_ais_resolver* self)
{
    for (int i = 0; i < self->set->count; i++) {
        const bss_ais_track* track = self->set->tracks[i];
        if (!track->verified && track->first < self->time + BSS_AIS_LOOK_BACK) {
            return false;
        }
    }
    return true;
}

/* Returns whether it stopped for want of effort. */
static bool try_collisions(bss_ais_resolver* self, bss_ais_detection detection, int effort)
{
    bss_ais_track_set* set = self->set;
    const int hypotheses = set->residual.antennas > 1 ? ARRAY_EFFORT * effort : effort;
    for (int hypothesis = 0; hypothesis < hypotheses; hypothesis++) {
        if (hypothesis >= DOUBTFUL_EFFORT && !is_convincing(self, self->best_match)) {
            return false;
        }
        bss_ais_candidate candidate = next_candidate(self, detection);
        if (bss_ais_count_unverified(set) >= most_unverified(self, &candidate)) {
            drop_worst_hypothesis(self);
            candidate = next_candidate(self, detection);
        }
        if (candidate.match > 0 && set->count < BSS_AIS_MAX_TRACKS) {
            add_hypothesis(self, &candidate);
        } else {
            if (!bss_ais_count_unverified(set) || self->round >= LONE_ROUNDS) {
                return false;
            }
            begin_round(self, self->round + 1);
        }
        const int found = self->found;
        converge(self, bss_ais_count_unverified(set) == 1 ? 1 : MOST_PASSES);
        if (self->found > found && is_explained(self)) {
            return false;
        }
    }
    return is_convincing(self, self->best_match);
}

void bss_ais_confirm(bss_ais_resolver* resolver, const bss_ais_residual* residual,
                     bss_ais_track* track)
{
    const bss_ais_payload before = track->payload;
    const bool repaired = track->repaired;
    bss_ais_track_set alone = {*residual, {track}, 1};
    track->verified = track->settled = false;
    track->longest = track->frame_end + BSS_AIS_FLAG_SYMBOLS;
    begin_round(resolver, 0);
    resolver->settings.trials = 0;
    bss_ais_joint_pass(resolver->joint, &alone, &resolver->settings);
    track->payload = track->verified ? track->payload : before;
    track->repaired = repaired;
}

bss_ais_outcome bss_ais_resolve(bss_ais_resolver* resolver, bss_ais_track_set* set, int time,
                                bss_ais_detection detection, int effort, bss_ais_budget* budget)
{
    (void)budget;
    bss_ais_outcome outcome = {0};
    if (set->count == BSS_AIS_MAX_TRACKS) {
        return outcome;
    }
    resolver->set = set;
    resolver->time = time;
    resolver->found = resolver->hypothesis_count = 0;
    resolver->best_match = 0;
    resolver->settings.trials = TRIALS;
    begin_round(resolver, 0);
    if (refine_rough_tracks(resolver)) {
        return (bss_ais_outcome){.changed = true};
    }
    const bool acquired = try_lone_burst(resolver, detection);
    if (!resolver->found && (acquired || detection.strength > SURE_DETECTION)) {
        outcome.cut_short = try_collisions(resolver, detection, effort);
        outcome.searched = effort > 0;
    }
    bss_ais_drop_unverified(set);
    outcome.changed = resolver->found > 0;
    return outcome;
}
