/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A channel's residual, and the bursts that are subtracted from it and may still be refitted. */
#pragma once

#include "ais/residual.h"

enum { BSS_AIS_MAX_TRACKS = 32 };

typedef struct {
    bss_ais_residual residual;
    bss_ais_track* tracks[BSS_AIS_MAX_TRACKS]; /* oldest first; those past `count` are spare */
    int count;
} bss_ais_track_set;

/* Forgets a track, and leaves the residual as it is. */
void bss_ais_forget_track(bss_ais_track_set* set, int index);
/* Forgets a track, and puts its waveform back. */
void bss_ais_drop_track(bss_ais_track_set* set, int index);
void bss_ais_drop_unverified(bss_ais_track_set* set);
int bss_ais_count_unverified(const bss_ais_track_set* set);

/* The sample after a track's last. One that is not yet decoded is taken to fill a slot. */
int bss_ais_track_end(const bss_ais_track* track);
/* Whether two tracks share more than `samples`. */
bool bss_ais_tracks_overlap(const bss_ais_track* a, const bss_ais_track* b, int samples);
