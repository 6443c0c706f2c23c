/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Signals whose spectra have gaps, and so show as several bands. */
#pragma once

#include "detect/occupancy.h"

/* Joins a carrier to two wide bands that mirror each other about it, as the sidebands of AM do.
 * Returns how many bands are left. */
size_t bss_join_sidebands(const bss_occupancy* occupancy, const bss_floor* floor,
                          bss_occupied_band* bands, size_t count);

/* The same for the sidelobes of sharp keying, on either side of their signal. Each side becomes one
 * band, with `skirt_of` set. */
size_t bss_join_skirts(const bss_occupancy* occupancy, const bss_floor* floor,
                       bss_occupied_band* bands, size_t count);

/* The same for the tones of wide FSK, and all between them. Their powers vary, but not their sum.
 */
size_t bss_join_tones(const bss_occupancy* occupancy, const bss_waterfall* waterfall,
                      const bss_floor* floor, bss_span rows, bss_occupied_band* bands,
                      size_t count);
