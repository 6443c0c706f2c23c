/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/resolver.h"

#include "ais/envelope.h"
#include "ais/greedy_search.h"
#include "ais/onset_search.h"
#include "base/numbers.h"

enum {
    LONE_BEAM = 16,
    SETTLING_BEAM = 32, /* for tracks whose frames are known */
    TRIALS = 48,        /* of repaired frames, for one detection */
    LONE_PASSES = 2,
    ARRAY_EFFORT = 2, /* times as many hypotheses: an array's collisions hold more bursts */
    MASKED_SHARE = 6, /* one in so many hypotheses is by onset, under a much stronger burst */
    LONE_REACH = 128, /* samples either side of a detection */
    SHORTEST_BURST = 104 * BSS_AIS_OVERSAMPLING,
    SHORT_BURST = 120 * BSS_AIS_OVERSAMPLING, /* from the anchor of one with 72 bits */
    WELL_INTO_DATA = 80 * BSS_AIS_OVERSAMPLING,
};

#define NEAR_CARRIER (600 * BSS_AIS_RADIANS_PER_HERTZ) /* the detection's own error */
#define SURE_DETECTION 1.3F /* worth a wide search even if no preamble is at its carrier */
#define ROUGH_MISFIT 0.2F   /* the most of its power that a roughly fitted burst leaves */
/* Of the power over the floor, or over that just before. Steady interference has 1, and a burst at
 * an Eb/N0 of 3 dB has 1.6. */
#define BURST_RISE 1.4F
#define MASKING 5.0F /* a ratio of powers */
#define CLEAR_RISE 4.0F
#define INTERRUPTION 3.0F   /* of the residual's power, as a second burst begins */
#define DEBT_MATCH 0.4F     /* that a preamble needs while the budget is spent */
#define SEEN_SHARE 0.2F     /* of a failed search's work is charged, if it was surely a collision */
#define OVERDRAFT 10e3F     /* of the budget, for a burst that is clearly there */
#define LEAST_SEARCH 2.5e3F /* of the budget: enough for two bursts */

/* What a lone burst is tried as, when an ordinary transmitter does not explain it. The diffusions
 * are linewidths from 6 to 150 Hz. */
static const bss_ais_oscillator faulty_oscillators[] = {
    {6e-3F, true}, {1e-3F, true}, {2.5e-2F, true}, {3e-3F, false}, {1.2e-2F, false}};

struct bss_ais_resolver {
    bss_ais_acquisition* acquisition;
    bss_ais_joint* joint;
    bss_ais_onset_search* onset_search;
};

bss_ais_resolver* bss_ais_resolver_create(bss_arena* arena)
{
    bss_ais_resolver* resolver = BSS_TAKE(arena, bss_ais_resolver, 1);
    if (resolver) {
        resolver->acquisition = bss_ais_acquisition_create(arena);
        resolver->joint = bss_ais_joint_create(arena);
        resolver->onset_search = bss_ais_onset_search_create(arena);
    }
    return resolver;
}

static float power_at_detection(const bss_ais_attempt* attempt)
{
    const int from = attempt->time + BSS_AIS_DETECTOR_HOP;
    return bss_ais_residual_power(&attempt->set->residual, from, from + BSS_AIS_KNOWN_SAMPLES);
}

/* A burst keeps the power up for longer than what is left of another's preamble does. */
static bool has_risen(const bss_ais_attempt* attempt)
{
    const float later =
        bss_ais_residual_power(&attempt->set->residual, attempt->time + SHORTEST_BURST / 2,
                               attempt->time + SHORTEST_BURST);
    return fminf(power_at_detection(attempt), later) > BURST_RISE * attempt->floor;
}

/* A burst verified at the first pass was subtracted with rough parameters. If it is strong, what
 * that left may be all that there is to the detection. Returns whether there was such a burst. */
static bool refine_rough_tracks(bss_ais_attempt* attempt)
{
    const bss_ais_track_set* set = attempt->set;
    const float power = power_at_detection(attempt);
    bool rough = false;
    for (int i = 0; i < set->count && power > BURST_RISE * attempt->floor; i++) {
        bss_ais_track* track = set->tracks[i];
        if (!track->refined && !track->clean &&
            track->first < attempt->time + BSS_AIS_DETECTOR_WINDOW &&
            attempt->time < bss_ais_track_end(track) &&
            power < ROUGH_MISFIT * bss_ais_track_power(track, set->residual.antennas) +
                        attempt->floor) {
            track->settled = false;
            track->refined = rough = true;
        }
    }
    /* A freer phase would follow a weaker burst under this one. */
    attempt->settings.phase_diffusion = BSS_AIS_LEAST_DIFFUSION;
    bss_ais_converge(attempt, 0);
    attempt->settings.phase_diffusion = BSS_AIS_USUAL_DIFFUSION;
    return rough;
}

static bool acquire_lone_burst(bss_ais_attempt* attempt, bss_ais_candidate* candidate)
{
    const float carrier = attempt->detection.carrier;
    const bss_ais_region region = {attempt->time - LONE_REACH, attempt->time + LONE_REACH,
                                   carrier - NEAR_CARRIER, carrier + NEAR_CARRIER};
    return bss_ais_acquire(attempt->acquisition, &attempt->set->residual, region, 1, candidate,
                           &attempt->work);
}

static bss_ais_track* add_lone_track(bss_ais_attempt* attempt, const bss_ais_candidate* candidate)
{
    bss_ais_track* track = bss_ais_add_track(attempt, candidate);
    track->alone = attempt->constant_envelope;
    attempt->settings.beam = LONE_BEAM;
    attempt->settings.may_abandon = false;
    return track;
}

/* Returns the burst as it was first taken to be. If it fails, its track is left in hand. */
static bss_ais_estimate try_lone_burst(bss_ais_attempt* attempt, const bss_ais_candidate* candidate,
                                       bool may_abandon)
{
    const bss_ais_track* track = add_lone_track(attempt, candidate);
    const bss_ais_estimate burst = {*candidate, track->index, track->steering[0]};
    attempt->settings.may_abandon = may_abandon;
    bss_ais_converge(attempt, LONE_PASSES);
    return burst;
}

static void try_faulty_oscillators(bss_ais_attempt* attempt, const bss_ais_candidate* candidate,
                                   const bss_ais_budget* budget)
{
    bss_ais_drop_unverified(attempt->set);
    const bool clear = power_at_detection(attempt) > CLEAR_RISE * attempt->floor &&
                       bss_ais_is_convincing(attempt, candidate->match);
    const size_t count =
        budget->lone > (clear ? -OVERDRAFT : 0) ? BSS_COUNT(faulty_oscillators) : clear;
    for (size_t i = 0; i < count && !attempt->found; i++) {
        add_lone_track(attempt, candidate)->oscillator = faulty_oscillators[i];
        bss_ais_converge(attempt, LONE_PASSES);
        bss_ais_drop_unverified(attempt->set);
    }
}

/* Whether the lone track in hand holds well into its data, and then another burst begins. */
static bool is_interrupted(const bss_ais_attempt* attempt, const bss_ais_candidate* candidate)
{
    const int first = (int)candidate->start;
    const int onset = bss_ais_next_onset(attempt, first);
    return onset > first + WELL_INTO_DATA &&
           bss_ais_power_step(&attempt->set->residual, onset) > INTERRUPTION;
}

void bss_ais_confirm(bss_ais_resolver* resolver, const bss_ais_residual* residual,
                     bss_ais_track* track)
{
    const bss_ais_payload before = track->payload;
    const bool repaired = track->repaired;
    bss_ais_track_set alone = {*residual, {track}, 1};
    track->verified = track->settled = false;
    track->longest = track->frame_end + BSS_AIS_FLAG_SYMBOLS;
    bss_ais_pass_settings settings = {.beam = LONE_BEAM,
                                      .phase_diffusion = BSS_AIS_USUAL_DIFFUSION};
    bss_ais_work work = 0;
    bss_ais_joint_pass(resolver->joint, &alone, &settings, &work);
    track->payload = track->verified ? track->payload : before;
    track->repaired = repaired;
}

static bool has_collided(const bss_ais_track_set* set)
{
    for (int i = 0; i < set->count; i++) {
        if (set->tracks[i]->collided) {
            return true;
        }
    }
    return false;
}

/* Whether a much stronger burst lies over the detection. Following that one has bent the weaker
 * preamble out of shape, and hidden its onset. */
static bool is_masked(const bss_ais_attempt* attempt)
{
    const bss_ais_track_set* set = attempt->set;
    float strongest = 0;
    float sought = power_at_detection(attempt);
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        const float power = bss_ais_track_power(track, set->residual.antennas);
        if (!track->verified) {
            sought += power;
        } else if (!track->clean && attempt->time < bss_ais_track_end(track) &&
                   track->first < attempt->time + BSS_AIS_LOOK_BACK) {
            strongest = fmaxf(strongest, power);
        }
    }
    return strongest > MASKING * sought;
}

/* `lone` is NULL if no preamble was found. */
static bss_ais_outcome search_collision(bss_ais_resolver* resolver, bss_ais_attempt* attempt,
                                        const bss_ais_estimate* lone, int effort,
                                        bss_ais_budget* budget)
{
    /* An array resolves more bursts, each at a greater cost. */
    const int antennas = attempt->set->residual.antennas;
    const float scale = (float)(antennas * antennas);
    const bool masked = is_masked(attempt);
    const bss_ais_work before = attempt->work;
    attempt->most_work = before + scale * budget->collision;
    bool cut_short = false;
    if (antennas == 1) {
        attempt->settings.may_abandon = true;
        cut_short = bss_ais_search_onsets(resolver->onset_search, attempt, lone,
                                          masked ? effort / MASKED_SHARE : effort);
    }
    if (antennas > 1 || (masked && !attempt->found)) {
        attempt->settings.may_abandon = false;
        cut_short =
            bss_ais_search_greedily(attempt, antennas > 1 ? ARRAY_EFFORT * effort : effort / 2);
    }
    bss_ais_drop_unverified(attempt->set);
    const float share = attempt->collision_seen && !attempt->constant_envelope ? SEEN_SHARE : 1;
    bss_ais_settle_collision(budget, share * (attempt->work - before) / scale,
                             attempt->found > 0 && has_collided(attempt->set));
    attempt->work = before;
    return (bss_ais_outcome){.searched = effort > 0, .cut_short = cut_short};
}

static bss_ais_outcome explain(bss_ais_resolver* resolver, bss_ais_attempt* attempt, int effort,
                               bss_ais_budget* budget)
{
    const bss_ais_residual* residual = &attempt->set->residual;
    const bool risen = has_risen(attempt);
    const int before = attempt->time - BSS_AIS_LOOK_BACK;
    attempt->sudden =
        risen && power_at_detection(attempt) >
                     CLEAR_RISE * bss_ais_residual_power(residual, before, before + LONE_REACH);
    /* An array can null what is much stronger than a burst. */
    const bool may_search = (risen || residual->antennas > 1) && budget->collision > LEAST_SEARCH;
    bss_ais_candidate candidate;
    if (!acquire_lone_burst(attempt, &candidate) ||
        (budget->lone <= 0 && candidate.match < DEBT_MATCH)) {
        return may_search && attempt->detection.strength > SURE_DETECTION
                   ? search_collision(resolver, attempt, NULL, effort, budget)
                   : (bss_ais_outcome){0};
    }
    const int first = (int)candidate.start + BSS_AIS_ANCHOR_SAMPLES;
    attempt->constant_envelope =
        risen && bss_ais_envelope_is_constant(residual, first, first + SHORT_BURST, attempt->floor);
    const bool hasty = ((may_search && effort > 0) || budget->lone <= -OVERDRAFT) &&
                       residual->antennas == 1 && !attempt->constant_envelope;
    const bss_ais_estimate lone = try_lone_burst(attempt, &candidate, hasty);
    const bool faulty = !attempt->found && attempt->constant_envelope;
    const bool interrupted = faulty && is_interrupted(attempt, &candidate);
    if (faulty && !interrupted) {
        try_faulty_oscillators(attempt, &candidate, budget);
    }
    bss_ais_outcome outcome = {0};
    if (!attempt->found && may_search) {
        outcome = search_collision(resolver, attempt, &lone, effort, budget);
    }
    if (interrupted) {
        try_faulty_oscillators(attempt, &candidate, budget);
    } else if (hasty && !attempt->found &&
               budget->lone > 0) { /* what lies under it may not be AIS */
        try_lone_burst(attempt, &candidate, false);
    }
    return outcome;
}

bss_ais_outcome bss_ais_resolve(bss_ais_resolver* resolver, bss_ais_track_set* set, int time,
                                bss_ais_detection detection, int effort, bss_ais_budget* budget)
{
    if (set->count == BSS_AIS_MAX_TRACKS ||
        (budget->lone <= 0 &&
         bss_ais_power_step(&set->residual, time + BSS_AIS_DETECTOR_HOP / 2) < BURST_RISE)) {
        return (bss_ais_outcome){0};
    }
    const float floor = bss_ais_noise_floor(&set->residual, time);
    bss_ais_attempt attempt = {resolver->acquisition,
                               resolver->joint,
                               set,
                               time,
                               detection,
                               {SETTLING_BEAM, BSS_AIS_USUAL_DIFFUSION, TRIALS, floor, false},
                               .floor = floor};
    if (refine_rough_tracks(&attempt)) {
        return (bss_ais_outcome){.changed = true};
    }
    bss_ais_outcome outcome = explain(resolver, &attempt, effort, budget);
    bss_ais_drop_unverified(set);
    bss_ais_settle_lone(budget, attempt.work + BSS_AIS_CANDIDATE_WORK, attempt.found > 0);
    outcome.changed = attempt.found > 0;
    return outcome;
}
