/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Whether a band is better served by the survey than by one fixed combiner for each source. */
#pragma once

#include "scan/combiner.h"

/* Some transmission of the block just decided has keyed up or down, on its own, since this sample.
 */
bool bss_band_is_keyed(const bss_band_survey* survey, int64_t since);

/* The block shows what another method is better at: an echo, an antenna that fails, or strangers
 * that begin just as others begin or end, as they seem to when a channel slips or fades. */
bool bss_band_is_disturbed(const bss_band_survey* survey, bool by_echoes);

/* The block has transmissions on different frequencies, and one of them gains clearly from being
 * filtered. That holds whenever they outnumber the antennas. */
bool bss_band_has_channels(const bss_band_survey* survey);

/* In the block. */
size_t bss_band_key_ups(const bss_band_survey* survey);

/* Whether some transmission that is worth having fades. */
bool bss_band_fades(const bss_band_survey* survey);

/* The transmissions that are worth having in the block. */
size_t bss_band_count(const bss_band_survey* survey);

/* Tracks that are on throughout the block. */
size_t bss_band_steady(const bss_band_survey* survey);

/* The fixed combiners that come nearest: sources x antennas, for these signatures of unit sources.
 */
void bss_fixed_unmixing(const bss_matrix* mixing, const bool* on, double noise,
                        bss_matrix* unmixing);
