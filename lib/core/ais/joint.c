/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/joint.h"

#include "ais/envelope.h"
#include "ais/fields.h"
#include "ais/refit.h"
#include "ais/verify.h"
#include "base/numbers.h"

#include <limits.h>
#include <sys/param.h>

enum {
    TRIALS_A_PASS = 24,
    /* Ramps may overlap in neighbouring slots, and that is no collision. */
    COLLISION_SAMPLES = (BSS_AIS_RAMP_SYMBOLS + BSS_AIS_TAIL_SYMBOLS) * BSS_AIS_OVERSAMPLING,
};

/* The power of whitened noise: less if it is all in the bursts' band, more if it avoids it. */
#define LEAST_NOISE_POWER 0.3
#define MOST_NOISE_POWER 1.3
#define USUAL_NOISE_POWER 0.7F

#define LOUDEST_FLOORS 2.0F
#define LOUDEST_MISFIT 0.002F /* of the bursts' power */

#define TWIN_CARRIER (500 * BSS_AIS_RADIANS_PER_HERTZ)
#define TOLERATED_FLOORS 1.5F /* allowing for the floor's own error */

struct bss_ais_joint {
    bss_ais_trellis* trellis;
    float complex* white; /* a row of BSS_AIS_MAX_SPAN for each antenna */
    bss_ais_search search;
    int unsettled; /* the first users of the search */
};

bss_ais_joint* bss_ais_joint_create(bss_arena* arena)
{
    bss_ais_joint* joint = BSS_TAKE(arena, bss_ais_joint, 1);
    if (joint) {
        joint->trellis = bss_ais_trellis_create(arena);
        joint->white = bss_arena_take_raw(arena, (size_t)BSS_AIS_MAX_ANTENNAS * BSS_AIS_MAX_SPAN,
                                          sizeof *joint->white);
    }
    return joint;
}

/* Settled bursts join in because their gains, and the symbols of their ramps, are still free. */
static void choose_users(bss_ais_joint* joint, const bss_ais_track_set* set)
{
    bss_ais_search* search = &joint->search;
    search->users = 0;
    for (int i = 0; i < set->count && search->users < BSS_AIS_MAX_USERS; i++) {
        if (!set->tracks[i]->settled) {
            search->tracks[search->users++] = set->tracks[i];
        }
    }
    joint->unsettled = search->users;
    for (int i = 0; i < set->count && search->users < BSS_AIS_MAX_USERS; i++) {
        bool near = false;
        for (int u = 0; u < joint->unsettled; u++) {
            near |= bss_ais_tracks_overlap(set->tracks[i], search->tracks[u], COLLISION_SAMPLES);
        }
        if (set->tracks[i]->settled && !set->tracks[i]->clean && near) {
            search->tracks[search->users++] = set->tracks[i];
        }
    }
}

/* The noise is what the tracks leave: of a new track, only the preamble is explained so far. */
static bss_ais_whitening measure_noise(bss_ais_joint* joint, const bss_ais_residual* residual)
{
    bss_ais_search* search = &joint->search;
    const bool fresh = search->tracks[joint->unsettled - 1]->fits == 0;
    const int first_user = fresh ? joint->unsettled - 1 : 0;
    int from = INT_MAX;
    int to = 0;
    float carrier = 0;
    for (int u = first_user; u < joint->unsettled; u++) {
        const bss_ais_track* track = search->tracks[u];
        from = MIN(from, track->first + BSS_AIS_ANCHOR_SAMPLES);
        to = MAX(to, track->first + track->length);
        carrier += track->sync.carrier / (float)(joint->unsettled - first_user);
    }
    const int length = MIN(MAX(to - from, BSS_AIS_KNOWN_SAMPLES), BSS_AIS_MAX_SPAN);
    const bss_ais_whitening whitening =
        bss_ais_whitening_of(residual, from, from + length, BSS_AIS_OVERSAMPLING, carrier);
    bss_ais_whiten(&whitening, residual, from, length, joint->white, length);
    const int count = length * residual->antennas;
    const float power = crealf(bss_inner_product(joint->white, joint->white, count)) / (float)count;
    search->noise_power = (float)bss_clamp(power, LEAST_NOISE_POWER, MOST_NOISE_POWER);
    return whitening;
}

/* What the tracks have yet to explain would pass for noise. The decoder raises its own level where
 * it must, but never lowers it far. */
static void limit_noise(bss_ais_search* search, float floor, bss_ais_whitening* whitening)
{
    float loudest = LOUDEST_FLOORS * floor;
    for (int u = 0; u < search->users; u++) {
        loudest += LOUDEST_MISFIT * bss_ais_track_power(search->tracks[u], 1);
    }
    if ((float)bss_power(whitening->matrix[0][0]) * loudest < 1) {
        whitening->matrix[0][0] = 1 / sqrtf(loudest);
        search->noise_power = USUAL_NOISE_POWER;
    }
}

static void restore_and_whiten(bss_ais_joint* joint, bss_ais_residual* residual,
                               const bss_ais_whitening* whitening)
{
    bss_ais_search* search = &joint->search;
    search->origin = INT_MAX;
    for (int u = 0; u < search->users; u++) {
        bss_ais_restore(residual, search->tracks[u]);
        bss_ais_whiten_vector(whitening, search->tracks[u]->steering, search->steering[u]);
        search->origin =
            MIN(search->origin, (int)search->tracks[u]->sync.start - BSS_AIS_OVERSAMPLING);
    }
    search->antennas = residual->antennas;
    search->length = MIN(BSS_AIS_MAX_SPAN, residual->length - search->origin);
    bss_ais_whiten(whitening, residual, search->origin, search->length, joint->white,
                   search->length);
    for (int m = 0; m < search->antennas; m++) {
        search->samples[m] = joint->white + m * search->length;
    }
}

static bool verify(bss_ais_joint* joint, int user, bss_ais_pass_settings* settings)
{
    const int granted = MIN(settings->trials, TRIALS_A_PASS);
    int left = granted;
    const bool verified = bss_ais_verify(bss_ais_trellis_lattice(joint->trellis), user,
                                         joint->search.tracks[user], &left);
    settings->trials -= granted - left;
    return verified;
}

static void mark_collisions(const bss_ais_track_set* set, bss_ais_track* track)
{
    for (int i = 0; i < set->count; i++) {
        bss_ais_track* other = set->tracks[i];
        if (other->verified && !bss_ais_same_payload(&track->payload, &other->payload) &&
            bss_ais_tracks_overlap(track, other, COLLISION_SAMPLES)) {
            track->collided = other->collided = true;
        }
    }
}

/* An unverified track in the same place may be holding a part of this one's gain. */
static bool has_twin(const bss_ais_search* search, const bss_ais_track* track)
{
    for (int u = 0; u < search->users; u++) {
        const bss_ais_track* other = search->tracks[u];
        if (!other->verified &&
            fabs(other->sync.start - track->sync.start) < BSS_AIS_KNOWN_SAMPLES &&
            fabsf(other->sync.carrier - track->sync.carrier) < TWIN_CARRIER) {
            return true;
        }
    }
    return false;
}

int bss_ais_joint_pass(bss_ais_joint* joint, bss_ais_track_set* set,
                       bss_ais_pass_settings* settings, bss_ais_work* work)
{
    bss_ais_search* search = &joint->search;
    search->beam = settings->beam;
    search->phase_diffusion = settings->phase_diffusion;
    choose_users(joint, set);
    bss_ais_whitening whitening = measure_noise(joint, &set->residual);
    if (set->residual.antennas == 1 && settings->floor > 0) {
        limit_noise(search, settings->floor, &whitening);
    }
    restore_and_whiten(joint, &set->residual, &whitening);
    search->tolerated_error =
        settings->may_abandon && search->antennas == 1
            ? TOLERATED_FLOORS * settings->floor * (float)bss_power(whitening.matrix[0][0])
            : INFINITY;
    *work += bss_ais_trellis_search(joint->trellis, search);

    int found = 0;
    for (int u = 0; u < search->users; u++) {
        bss_ais_subtract(&set->residual, search->tracks[u]);
    }
    for (int u = 0; u < search->users; u++) {
        bss_ais_track* track = search->tracks[u];
        const bool newly =
            !track->verified && (track->closed || !track->abandoned) && verify(joint, u, settings);
        bss_ais_refit(&set->residual, track);
        track->settled = track->verified && !(newly && track->repaired);
        if (newly) {
            mark_collisions(set, track);
            found++;
        }
    }
    for (int u = 0; u < search->users; u++) {
        bss_ais_track* track = search->tracks[u];
        track->clean = track->settled && !has_twin(search, track) &&
                       bss_ais_is_quiet(&set->residual, track->first, bss_ais_track_end(track),
                                        settings->floor);
    }
    return found;
}
