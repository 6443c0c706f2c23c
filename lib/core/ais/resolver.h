/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Explains the signal around a detection as a set of bursts: a search over hypotheses at who is
 * there. */
#pragma once

#include "ais/attempt.h"

typedef struct bss_ais_resolver bss_ais_resolver;

typedef struct {
    bool changed;   /* the residual: a burst was found, or subtracted better */
    bool searched;  /* the slot after the detection too, so that more detections there would be
                       futile */
    bool cut_short; /* there was a burst, and more to try, when the effort ran out */
} bss_ais_outcome;

/* One resolver can serve several channels. */
bss_ais_resolver* bss_ais_resolver_create(bss_arena* arena);

/* A frame that passed its CRC in a collision may have done so by chance. Decodes a settled track
 * afresh, now that the others are subtracted, and takes the new payload if that passes too. The
 * track is then only fit to be posted. */
void bss_ais_confirm(bss_ais_resolver* resolver, const bss_ais_residual* residual,
                     bss_ais_track* track);

/* The detection came from the window at sample `time`. `effort` is how many more hypotheses may be
 * made if a lone burst does not explain it. Leaves only settled tracks. */
bss_ais_outcome bss_ais_resolve(bss_ais_resolver* resolver, bss_ais_track_set* set, int time,
                                bss_ais_detection detection, int effort, bss_ais_budget* budget);
