/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Narrows a channel for as long as a neighbour's skirt reaches into it.
 *
 * The tuner's filter is wide, for the radio's error and Doppler. Here each block's spectrum is
 * followed from the edge inwards, and cut where the skirt meets the noise or a burst. That is where
 * a Wiener filter would be half way down. */
#pragma once

#include "ais/notch.h"
#include "dsp/filter_bank.h"

enum {
    BSS_AIS_FILTER_HOP = BSS_AIS_SPECTRUM_BINS / 2,   /* samples out for each block */
    BSS_AIS_FILTER_GUARD = BSS_AIS_SPECTRUM_BINS / 4, /* samples read on either side of those */
};

typedef struct {
    bss_filter_bank bank;
    float complex* spectra[BSS_AIS_MAX_ANTENNAS];
    float complex* scratch;
} bss_ais_channel_filter;

/* What a channel remembers, of its lower side and then its upper. */
typedef struct {
    int occupied[2]; /* blocks for which something has been 11 kHz out or more */
    int skipped;     /* blocks since the spectrum was last looked at */
    float energy;    /* of that block; 0 if the next must be looked at too */
} bss_ais_neighbours;

bss_ais_neighbours bss_ais_neighbours_start(void);

/* A message has come on this carrier, in radians a sample, so what is near it is no neighbour. */
void bss_ais_neighbours_hear(bss_ais_neighbours* neighbours, float carrier);

bss_ais_channel_filter bss_ais_channel_filter_take(bss_arena* arena, int antennas);

/* Appends BSS_AIS_FILTER_HOP samples to the residual, from BSS_AIS_SPECTRUM_BINS of each antenna.
 * The notch is shown their spectrum. */
void bss_ais_filter_block(const bss_ais_channel_filter* filter, float complex* const* in,
                          bss_ais_neighbours* neighbours, bss_ais_notch* notch,
                          bss_ais_residual* residual);
