/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Joint sequence detection of overlapping bursts.
 *
 * A beam search (the M-algorithm, with a threshold) over the symbols of every burst at once, in
 * the order in which they begin. Each survivor follows each burst's gain, frequency and modulation
 * index by itself: per-survivor processing. */
#pragma once

#include "ais/budget.h"
#include "ais/lattice.h"

enum { BSS_AIS_MAX_SPAN = 16384 }; /* samples in one search */

typedef struct bss_ais_trellis bss_ais_trellis;

/* Samples [0, length) of each antenna, whitened so that the noise has unit density where the
 * bursts are. Sample 0 is sample `origin` of the tracks' time. */
typedef struct {
    const float complex* samples[BSS_AIS_MAX_ANTENNAS];
    int antennas, origin, length;
    float noise_power; /* per sample and antenna; below 1 if the noise is narrow */
    bss_ais_track* tracks[BSS_AIS_MAX_USERS];
    float complex steering[BSS_AIS_MAX_USERS][BSS_AIS_MAX_ANTENNAS]; /* whitened too */
    int users;
    int beam;
    float phase_diffusion; /* how fast a carrier's phase may stray: radians squared a sample */
    /* An error of this power, in a sample of an antenna, is noise. A search is abandoned once the
     * error stays well above both it and what a burst can be decoded in. */
    float tolerated_error;
} bss_ais_search;

bss_ais_trellis* bss_ais_trellis_create(bss_arena* arena);

/* Sets each track's symbols, length, waveform and tracked values. A verified track keeps the
 * symbols of its frame. */
bss_ais_work bss_ais_trellis_search(bss_ais_trellis* trellis, const bss_ais_search* search);

/* The record of the latest search. */
const bss_ais_lattice* bss_ais_trellis_lattice(const bss_ais_trellis* trellis);
