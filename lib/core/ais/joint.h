/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One pass over the bursts in question: decode them jointly, subtract, verify and refit. */
#pragma once

#include "ais/track_set.h"
#include "ais/trellis.h"

typedef struct bss_ais_joint bss_ais_joint;

typedef struct {
    int beam;
    float phase_diffusion; /* see bss_ais_search */
    int trials;            /* of repaired frames that may still fail their CRC; counted down */
    float floor;           /* the noise's power, or 0 if it is not known */
    bool may_abandon;      /* a search on one antenna that leaves much unexplained */
} bss_ais_pass_settings;

bss_ais_joint* bss_ais_joint_create(bss_arena* arena);

/* Works on the tracks that are not settled, of which there must be one, and on the settled ones
 * that overlap them. Returns how many it verified. */
int bss_ais_joint_pass(bss_ais_joint* joint, bss_ais_track_set* set,
                       bss_ais_pass_settings* settings, bss_ais_work* work);
