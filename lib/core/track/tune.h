/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds the band that the signals occupy, so that windows and tests go by independent samples. */
#pragma once

#include "track/workspace.h"

typedef struct {
    size_t wanted;             /* frames to wait for before tuning again; 0 if it is done */
    bss_channel_groups groups; /* as they cohere in the band */
    bss_occupancy whole;       /* before any tuning */
} bss_tuned;

/* Sets the lock's band, width and noise shape, for its live channels and alignment.  It would wait
 * for a window of `patience` frames. */
bss_tuned bss_tune(bss_workspace* work, const bss_channel_health* health, const bss_window* window,
                   size_t offset, size_t patience, bss_lock* lock);

/* Sets the noise that the outputs will carry at the full rate, for a lock that has been fitted. */
void bss_measure_wideband_noise(const bss_workspace* work, const bss_occupancy* whole,
                                bss_stretch stretch, bss_lock* lock);
