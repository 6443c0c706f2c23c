/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The modes among single-source points: where they lie, and which points are theirs. */
#pragma once

#include "sparse/hop_directions.h"

enum { BSS_HOP_UNCLAIMED = -1 }; /* an owner */
enum { BSS_HOP_SHIFTS = 4, BSS_HOP_FEWEST_POINTS = 8, BSS_HOP_FEWEST_SLICES = 4 };

/* Gates about a mode: distances (see direction.h) in units of a point's uncertainty. */
#define BSS_HOP_INNER_GATE 2.0F
#define BSS_HOP_OUTER_GATE 6.0F

/* What the points of one owner in the core of a mode amount to. */
typedef struct {
    size_t points, clean, slices;
    double power;
} bss_hop_support;

/* One step of mean shift over the points of one owner, against a past of the given weight.
 * Returns the weight of the points. */
double bss_hop_mean_shift(const bss_hop_directions* self, bss_direction* mode, int owner,
                          double past);

/* Gives `owner` the points within `reach` of a mode, unless they are nearer to their present one.
 */
void bss_hop_assign_near(bss_hop_directions* self, const bss_direction* mode, int owner,
                         float reach);

void bss_hop_assign_points(bss_hop_directions* self, float reach);

/* The densest direction among the unclaimed points. False if there are too few. */
bool bss_hop_find_mode(const bss_hop_directions* self, bss_direction* mode);

bss_hop_support bss_hop_measure_support(const bss_hop_directions* self, const bss_direction* mode,
                                        int owner);

/* Whether the points thin out between two directions, as they do between two sources and do not
 * along the smear of one. Points too uncertain to tell are left out. */
bool bss_hop_has_valley(const bss_hop_directions* self, const bss_direction* known,
                        const bss_direction* mode);

/* Two hoppers on one frequency can look like a third for a while, but then both are missing. */
bool bss_hop_is_collision(const bss_hop_directions* self, const bss_direction* mode);
