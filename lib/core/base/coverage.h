/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include <stdint.h>

/* Where aligned channels are not to be trusted. All is 0 for channels that come as they are. */
typedef struct {
    /* The frames that every channel has, where some are padded with zeros. The end is 0 until it
     * is known. */
    uint64_t first, end;
    /* Cycles a sample at each edge of the band, in which a drifting delay makes the gain swing. */
    double edge;
} bss_coverage;
