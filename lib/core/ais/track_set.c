/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/track_set.h"

void bss_ais_forget_track(bss_ais_track_set* set, int index)
{
    bss_ais_track* spare = set->tracks[index];
    for (set->count--; index < set->count; index++) {
        set->tracks[index] = set->tracks[index + 1];
    }
    set->tracks[set->count] = spare;
}

void bss_ais_drop_track(bss_ais_track_set* set, int index)
{
    bss_ais_restore(&set->residual, set->tracks[index]);
    bss_ais_forget_track(set, index);
}

void bss_ais_drop_unverified(bss_ais_track_set* set)
{
    for (int i = set->count - 1; i >= 0; i--) {
        if (!set->tracks[i]->verified) {
            bss_ais_drop_track(set, i);
        }
    }
}

int bss_ais_count_unverified(const bss_ais_track_set* set)
{
    int count = 0;
    for (int i = 0; i < set->count; i++) {
        count += !set->tracks[i]->verified;
    }
    return count;
}

int bss_ais_track_end(const bss_ais_track* track)
{
    return track->first + (track->fits ? track->length : BSS_AIS_SLOT_SAMPLES);
}

bool bss_ais_tracks_overlap(const bss_ais_track* a, const bss_ais_track* b, int samples)
{
    return a->first + samples < bss_ais_track_end(b) && b->first + samples < bss_ais_track_end(a);
}
