/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tidies the sources that a pass over the segments has left. `step` is the shortest segment. */
#pragma once

#include "scan/source.h"

/* Joins the parts of a source that pauses, fades or moves, and drops clicks and no-shows. */
void bss_join_sources(bss_sources* sources, const bss_tuned* tuned, int64_t step);

/* One antenna has no directions, so there the spectra must show that two sources are one
 * transmitter at two levels. Returns whether any were joined; their spectra must then be measured
 * again. */
bool bss_join_by_spectrum(bss_sources* sources, const bss_tuned* tuned);

/* Nor can it give out a source that a stronger one covers nearly all the time. That is then held
 * back as the stronger one's echo. */
void bss_hold_back_covered(bss_sources* sources, const bss_tuned* tuned);

/* Moves each start and end from a segment's boundary to its likeliest frame. */
void bss_sharpen_edges(bss_sources* sources, const bss_tuned* tuned, int64_t step);
