/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Wide FSK leaves a gap between its tones, and so shows as two bands. They are known for one signal
 * because their powers vary, but not their sum. */
#pragma once

#include "detect/occupancy.h"

/* Joins each such pair, and all that lies between. Returns how many bands are left. */
size_t bss_join_tones(const bss_occupancy* occupancy, const bss_waterfall* waterfall,
                      const bss_floor* floor, bss_span rows, bss_occupied_band* bands,
                      size_t count);
