/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/attempt.h"

#include "ais/envelope.h"

#include <sys/param.h>

enum { SHORTEST_FRAME = BSS_AIS_DATA_START + 8 * BSS_AIS_MIN_BYTES }; /* symbols */

#define FAR_CARRIER (9000 * BSS_AIS_RADIANS_PER_HERTZ) /* Doppler, from one ship to another */
#define CONVINCING_MATCH 0.5F
#define MATCH_PER_ANTENNA 0.04F /* an array can make a match out of less */
#define UNVERIFIED_MISFIT                                                                          \
    0.01F              /* of its power, that a right track leaves before it is refitted            \
                        */
#define PROGRESS 0.93F /* of the residual's power, for another pass to be worthwhile */

bss_ais_track* bss_ais_add_track(bss_ais_attempt* attempt, const bss_ais_candidate* candidate)
{
    bss_ais_track_set* set = attempt->set;
    bss_ais_track* track = set->tracks[set->count++];
    bss_ais_start_track(track, candidate, BSS_AIS_MODULATION_INDEX);
    bss_ais_measure_steering(&set->residual, track);
    bss_ais_subtract(&set->residual, track);
    attempt->best_match = fmaxf(attempt->best_match, candidate->match);
    return track;
}

bss_ais_track* bss_ais_add_fitted_track(bss_ais_attempt* attempt, const bss_ais_estimate* burst)
{
    bss_ais_track_set* set = attempt->set;
    bss_ais_track* track = set->tracks[set->count++];
    bss_ais_start_track(track, &burst->sync, burst->index);
    track->steering[0] = burst->gain;
    bss_ais_subtract(&set->residual, track);
    return track;
}

bool bss_ais_is_convincing(const bss_ais_attempt* attempt, float match)
{
    return match >=
           CONVINCING_MATCH + MATCH_PER_ANTENNA * (float)(attempt->set->residual.antennas - 1);
}

bss_ais_region bss_ais_wide_region(const bss_ais_attempt* attempt, int from, int to)
{
    const float carrier = attempt->detection.carrier;
    return (bss_ais_region){from, to, fmaxf(-BSS_AIS_MAX_CARRIER, carrier - FAR_CARRIER),
                            fminf(BSS_AIS_MAX_CARRIER, carrier + FAR_CARRIER)};
}

int bss_ais_next_onset(const bss_ais_attempt* attempt, int from)
{
    const bss_ais_track_set* set = attempt->set;
    int to = 0;
    float misfit = 0;
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        if (!track->verified) {
            to = MAX(to, bss_ais_track_end(track));
            misfit += UNVERIFIED_MISFIT * bss_ais_track_power(track, set->residual.antennas);
        }
    }
    to = MIN(to, set->residual.length - BSS_AIS_SLOT_SAMPLES - BSS_AIS_ACQUISITION_STEP);
    const int onset = bss_ais_find_onset(&set->residual, from, to, attempt->floor, misfit);
    return onset < to ? onset : 0;
}

/* Drops tracks that faded at once, or that have drifted out of the samples in hand. */
static void drop_false_tracks(bss_ais_attempt* attempt)
{
    bss_ais_track_set* set = attempt->set;
    for (int i = set->count - 1; i >= 0; i--) {
        const bss_ais_track* track = set->tracks[i];
        const bool in_reach = track->sync.start > attempt->time - 2 * BSS_AIS_LOOK_BACK &&
                              fabsf(track->sync.carrier) < (float)M_PI;
        const bool faded = track->frame_end < SHORTEST_FRAME && !track->abandoned;
        if (!track->verified && (faded || !in_reach)) {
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

/* Another pass is worthwhile if every track read as a frame, or one has just proved to be long.
 * Otherwise somebody is missing. */
static bool is_promising(const bss_ais_track_set* set)
{
    bool all_closed = true;
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        if (!track->verified && !track->abandoned && !track->closed && track->fits == 1 &&
            track->longest > BSS_AIS_ONE_SLOT_LIMIT) {
            return true;
        }
        all_closed &= track->closed;
    }
    return all_closed;
}

void bss_ais_converge(bss_ais_attempt* attempt, int passes)
{
    bss_ais_track_set* set = attempt->set;
    float before = INFINITY;
    for (int left = passes;
         (left > 0 && bss_ais_count_unverified(set)) || has_track_to_settle(set);) {
        const int found =
            bss_ais_joint_pass(attempt->joint, set, &attempt->settings, &attempt->work);
        const float power = bss_ais_residual_power(&set->residual, attempt->time,
                                                   attempt->time + BSS_AIS_SLOT_SAMPLES);
        drop_false_tracks(attempt);
        attempt->found += found;
        left = found ? passes : power < PROGRESS * before && is_promising(set) ? left - 1 : 0;
        before = found ? INFINITY : power;
    }
}
