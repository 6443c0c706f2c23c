/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One transmission may show in several bands: the two tones of FSK, the sidelobes of on-off keying,
 * a wide burst between narrow carriers. Its parts share a direction and a time. */
#pragma once

#include "scan/tracks.h"

/* The track must have a home in this window. */
bool bss_is_part_of(const bss_finding* part, const bss_track* track, size_t antennas);
