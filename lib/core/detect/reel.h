/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Raw samples by their place in the stream, in a ring or in a plain window. */
#pragma once

#include "detect/span.h"
#include "math/signals.h"

typedef struct {
    bss_signals ring; /* complex; sample t is at (t - origin) modulo its length */
    int64_t origin;
    bss_span known; /* all else reads as zero */
} bss_reel;

/* `count` samples of one antenna from `first` on: where they lie if they can be, else in `room`. */
const float complex* bss_reel_read(const bss_reel* reel, size_t antenna, int64_t first,
                                   size_t count, float complex* room);
