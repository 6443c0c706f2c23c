/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the follower's files share. */
#pragma once

#include "fading/acquisition.h"
#include "fading/dependence.h"
#include "fading/fingerprint.h"
#include "fading/follower.h"

/* What has been seen since the last review. */
typedef struct {
    size_t frames;
    double heard; /* blocks, over which the next three are summed */
    double cost, stray_power;
    double dispersions[BSS_MAX_SOURCES], best_sinr[BSS_MAX_SOURCES];
} bss_period;

typedef struct {
    double log_sinr[BSS_MAX_SOURCES], frames[BSS_MAX_SOURCES]; /* summed since the last report */
    double sinr_db[BSS_MAX_SOURCES], doppler[BSS_MAX_SOURCES], doppler_hz[BSS_MAX_SOURCES];
    bss_matrix mixing, unmixing;
    char warning[160];
} bss_follower_status;

enum { BSS_NO_PORT = -1 };

struct bss_follower {
    bss_follower_config config;
    bss_fading_surveyor surveyor;
    bss_fading_tracker *tracker, *challenger;
    bss_signals spare; /* for sources that have no port */
    size_t span;       /* frames to acquire from, and between reviews */
    bool acquiring, frozen;
    bool has_start; /* the challenger is fitted where the next stream begins */
    uint64_t acquired_at, restarts;
    uint64_t edge_at; /* where a source keys, in the span of the last acquisition */

    bss_ports ports; /* its signatures are those at the last acquisition */
    int port_of[BSS_MAX_SOURCES];
    bss_fingerprints fingerprints;

    bss_dependence dependence;
    bss_signals scratch;
    double usual_errors[BSS_MAX_SOURCES]; /* the share of each output that the model calls error */
    double excess[BSS_MAX_SOURCES];       /* the share beyond that which is seen to be */

    bss_period period;
    double usual_noise, usual_dispersions[BSS_MAX_SOURCES];
    size_t reviews_to_skip, patience; /* after a challenger has lost */
    size_t idle_periods;
    bss_follower_status status;
};

/* Makes the challenger the tracker, and gives its sources their ports. */
void bss_follower_adopt(bss_follower* self);

/* At the end of a period, with its frames: looks for trouble, and if there is any, tries afresh. */
void bss_follower_review(bss_follower* self, const bss_signals* past);

void bss_follower_report(void* state, bss_fields* fields);
