/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Space-frequency adaptive processing: nulls, bin by bin, the directions that stand above the
 * noise.
 *
 * Each bin has weights of its own, so the channels' filters may differ. */
#pragma once

#include "canceller/kernels.h"
#include "canceller/stretch.h"

typedef struct bss_nuller bss_nuller;

/* For stretches of up to `most_frames`, in up to `most_bins` bins. `threshold` is a jammer's power
 * over the noise's, on one channel. NULL if the arena fails. */
bss_nuller* bss_nuller_take(bss_arena* arena, size_t channels, size_t most_frames, size_t most_bins,
                            double threshold);

/* Returns the most jammers in one bin. */
size_t bss_find_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch);

/* Moves the jammers just found from a channel to stretch->nulled. With them goes some noise, of
 * which `noise` gets an upper bound in each zone. */
void bss_null_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch, size_t channel,
                      float noise[BSS_ZONES]);
