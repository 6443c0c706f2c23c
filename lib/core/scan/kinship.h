/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One transmission may show in several bands: the two tones of FSK, the sidelobes of on-off keying,
 * a wide burst between narrow carriers. Its parts share a direction and a time. */
#pragma once

#include "scan/tracks.h"

/* `bins` and `power` are those of all that is known to belong with `home`. */
bool bss_is_part_of(const bss_finding* part, const bss_finding* home, bss_span bins, double power,
                    size_t antennas);

/* Whether two neighbouring bands are one channel: most of the energy of either comes from
 * transmissions that are in both. The upper one's findings follow the lower one's. */
bool bss_one_channel(const bss_finding* findings, size_t lower, size_t upper, size_t antennas);
