/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on one detection: what the searches for a lone burst and for a collision share. */
#pragma once

#include "ais/acquisition.h"
#include "ais/detector.h"
#include "ais/joint.h"

enum {
    BSS_AIS_MAX_EFFORT = 100,
    BSS_AIS_LOOK_BACK = 256, /* samples before a detection at which a burst may be found to start */
    /* Samples that must follow a detection: a collision with the longest burst. */
    BSS_AIS_LOOK_AHEAD = BSS_AIS_MAX_SAMPLES + BSS_AIS_SLOT_SAMPLES,
};

/* How fast a carrier's phase may stray, in radians squared a sample: a linewidth of 1 Hz. */
#define BSS_AIS_USUAL_DIFFUSION 2e-4F
#define BSS_AIS_LEAST_DIFFUSION 5e-5F

typedef struct {
    bss_ais_acquisition* acquisition;
    bss_ais_joint* joint;

    bss_ais_track_set* set;
    int time; /* the detector's window */
    bss_ais_detection detection;
    bss_ais_pass_settings settings;
    float floor;            /* the noise's power */
    float best_match;       /* of any preamble tried */
    bool constant_envelope; /* so that the burst seems to be alone, at least at first */
    bool sudden;            /* the power leaps at the detection, as where bursts begin */
    bool collision_seen;    /* so that even a search that fails was not wasted on interference */
    int found;              /* tracks verified */
    bss_ais_work work, most_work;
} bss_ais_attempt;

/* The set must have room. */
bss_ais_track* bss_ais_add_track(bss_ais_attempt* attempt, const bss_ais_candidate* candidate);

/* The same on one antenna, for a burst whose gain and index are known too. */
bss_ais_track* bss_ais_add_fitted_track(bss_ais_attempt* attempt, const bss_ais_estimate* burst);

/* Decodes and refits for as long as that explains more, but at most `passes` times since the last
 * that verified a track. Leaves every verified track settled. */
void bss_ais_converge(bss_ais_attempt* attempt, int passes);

/* From sample `from` on, where the unverified tracks stop explaining the signal; 0 if they never
 * do. */
int bss_ais_next_onset(const bss_ais_attempt* attempt, int from);

/* Whether a preamble's match leaves little doubt that it is one. */
bool bss_ais_is_convincing(const bss_ais_attempt* attempt, float match);

/* Starts in samples [from, to), and every carrier that Doppler allows beside the detection's. */
bss_ais_region bss_ais_wide_region(const bss_ais_attempt* attempt, int from, int to);
