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

bss_ais_channel_filter bss_ais_channel_filter_take(bss_arena* arena, int antennas);

/* Appends BSS_AIS_FILTER_HOP samples to the residual, from BSS_AIS_SPECTRUM_BINS of each antenna.
 * The notch is shown their spectrum. */
void bss_ais_filter_block(const bss_ais_channel_filter* filter, float complex* const* in,
                          bss_ais_notch* notch, bss_ais_residual* residual);
