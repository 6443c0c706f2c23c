/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Watches a channel for training bits, cheaply: they show as three spectral lines 2400 Hz apart. */
#pragma once

#include "ais/residual.h"
#include "base/arena.h"

enum {
    BSS_AIS_DETECTOR_WINDOW = 96, /* samples: the training bits' length */
    BSS_AIS_DETECTOR_HOP = 48,
};

#define BSS_AIS_MAX_CARRIER (14400 * BSS_AIS_RADIANS_PER_HERTZ)

typedef struct bss_ais_detector bss_ais_detector;

typedef struct {
    float strength; /* above 1, noise is unlikely to be the cause */
    float carrier;  /* radians a sample */
} bss_ais_detection;

bss_ais_detector* bss_ais_detector_create(bss_arena* arena);

/* Whether the window at sample `first` is louder than the quiet before it, which is far cheaper to
 * see than its spectrum. `quiet` is the caller's, starts at 0, and follows the windows in turn. */
bool bss_ais_squelch_opens(const bss_ais_residual* residual, int first, float* quiet);

/* Looks at the window that starts at sample `first`. */
bss_ais_detection bss_ais_detect(bss_ais_detector* detector, const bss_ais_residual* residual,
                                 int first);
