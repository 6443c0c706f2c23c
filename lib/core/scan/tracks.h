/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The transmissions that are known, and how each window's findings continue or add to them. */
#pragma once

#include "detect/occupancy.h"
#include "scan/labels.h"
#include "scan/source.h"

enum { BSS_MOST_TRACKS = 256 };
#define BSS_STILL_ON (INT64_MAX / 2)

typedef struct {
    bool used;
    uint64_t id;
    size_t transmitter;
    bool is_stranger; /* the first with that label */
    bool is_echo;     /* then it is nulled for others, but not given out */
    uint64_t parent;  /* the id of the track that it is an echo of */
    bss_span time;    /* input samples; it ends at BSS_STILL_ON until its end has been seen */

    /* Its signature is for the antennas after their gains. */
    bss_belief belief;
    uint64_t cohort;
    double cohort_looks;
    double home_looks;  /* independent samples of it in the window */
    double learnt_from; /* and of its whole band, while it was on */
    bss_motion motion;  /* of that band */

    float* spectrum; /* power in each of the waterfall's bins; 0 outside `bins` */
    bss_span bins;
    double power; /* the spectrum's sum */

    /* In this window: the strongest finding of it, or NULL. */
    const struct bss_finding* home;
} bss_track;

/* A source, and where it was found. */
typedef struct bss_finding {
    const bss_source* source;
    bss_span bins, slice;
    int64_t skirt_of;      /* as for its band */
    bss_span time, window; /* input samples */
    int64_t resolution;    /* of `time` */
    double power;          /* summed over the bins */
    double looks;
    bss_motion motion;
} bss_finding;

typedef struct {
    size_t antennas, bins;
    bss_track* at;
    float* spectra;
    size_t count; /* places that have been used */
    bss_labels labels;
    uint64_t begun, dropped;
} bss_tracks;

bss_tracks bss_tracks_take(bss_arena* arena, size_t antennas, size_t bins);

/* Adds each track that has power in the tuned band to the sources expected there. */
void bss_tracks_expect(const bss_tracks* tracks, const bss_tuned* tuned, bss_sources* sources);

/* Takes in a window's findings, and reorders them. `block` is the samples that are now decided: a
 * transmission that ended before it stays ended, and one that starts after it is left for later. */
void bss_tracks_update(bss_tracks* tracks, bss_finding* findings, size_t count, bss_span block);

/* For when each antenna is multiplied by another factor than it was, in this ratio. */
void bss_tracks_regain(bss_tracks* tracks, const double* ratios);

/* Frees the tracks that ended by this sample. */
void bss_tracks_forget(bss_tracks* tracks, int64_t before);

double bss_track_power_in(const bss_track* track, bss_span bins);

/* The bin, with its fraction, below which this share of a track's power lies. */
double bss_track_quantile(const bss_track* track, double share);
double bss_track_centre(const bss_track* track);
/* Bins that hold 99% of its power. */
double bss_track_width(const bss_track* track);
