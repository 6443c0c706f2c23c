/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Space-frequency adaptive processing: nulls, bin by bin, the directions that stand above the
 * noise.
 *
 * Each bin has weights of its own, so the channels' filters may differ. */
#pragma once

#include "canceller/kernels.h"
#include "canceller/stretch.h"

typedef struct bss_nuller bss_nuller;

/* In up to `most_bins` bins. `threshold` is a
 * jammer's power over the noise's, on one channel. NULL if the arena fails. */
bss_nuller* bss_nuller_take(bss_arena* arena, const bss_padded_stretch* stretch, size_t most_bins,
                            double threshold);

/* Aims the nulls for a new stretch. Returns the most jammers in one bin. */
size_t bss_find_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch);

/* Takes a new stretch instead, and leaves the nulls where they are. */
void bss_keep_nulls(bss_nuller* nuller, const bss_padded_stretch* stretch);

/* Moves the jammers from each output's channel to stretch->nulled. */
void bss_null_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch);

/* With them goes some noise: an upper bound on it in each zone. */
const float* bss_nulled_noise(const bss_nuller* nuller, size_t output);
