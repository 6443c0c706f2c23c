/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the receiver believes about one burst. */
#pragma once

#include "ais/waveform.h"

#include <gnuradio/bss/core/ais.h>
#include <stdbool.h>

enum {
    /* The first symbol that the ramp's unknown symbols do not touch. */
    BSS_AIS_ANCHOR = BSS_AIS_RAMP_SYMBOLS + 1,
    BSS_AIS_ANCHOR_SAMPLES = BSS_AIS_ANCHOR * BSS_AIS_OVERSAMPLING,
    BSS_AIS_KNOWN_SYMBOLS = BSS_AIS_DATA_START - BSS_AIS_ANCHOR,
    BSS_AIS_KNOWN_SAMPLES = BSS_AIS_KNOWN_SYMBOLS * BSS_AIS_OVERSAMPLING,
    BSS_AIS_SLOT_SAMPLES = BSS_AIS_SLOT_SYMBOLS * BSS_AIS_OVERSAMPLING,
    BSS_AIS_MAX_SAMPLES = BSS_AIS_MAX_SYMBOLS * BSS_AIS_OVERSAMPLING,
    BSS_AIS_ONE_SLOT_LIMIT = BSS_AIS_SLOT_SYMBOLS + 8, /* symbols, allowing for a misplaced start */
    BSS_AIS_TAIL_SYMBOLS = 12, /* after the closing flag, while the transmitter ramps down */
};

/* Where a preamble lies, and how it arrives. */
typedef struct {
    double start;  /* the sample at which symbol 0 begins */
    float carrier; /* radians a sample */
    int preamble;
    float match; /* the share of the power there that it explains, 0 to 1 */
} bss_ais_candidate;

/* A burst on one antenna, before it is decoded. */
typedef struct {
    bss_ais_candidate sync;
    float index;        /* of modulation */
    float complex gain; /* just before the anchor symbol */
} bss_ais_estimate;

/* How much worse than usual a transmitter's oscillator is. Starts as {0}. */
typedef struct {
    float phase_diffusion; /* radians squared a sample */
    bool settling;         /* its frequency, during the first milliseconds */
} bss_ais_oscillator;

typedef struct {
    bss_ais_candidate sync;
    bss_ais_oscillator oscillator;
    float index;                                  /* of modulation */
    float complex steering[BSS_AIS_MAX_ANTENNAS]; /* gains just before the anchor symbol */
    int fits;                                     /* how often these were refitted */
    bool alone; /* it seems to be a burst with nothing under it, so any length is believed */
    bool clean; /* settled, and it left only noise, so it need not join a search again */
    bool verified, repaired, collided;
    bool refined;            /* it was given a pass for its own sake after it was verified */
    bool settled;            /* verified, and its waveform is that of the verified symbols */
    bss_ais_payload payload; /* once verified */

    int8_t symbols[BSS_AIS_MAX_SYMBOLS];
    int longest;    /* symbols after which to give up waiting for a closing flag */
    int frame_end;  /* symbols to the end of the closing flag, or to where the burst faded */
    bool closed;    /* it ended in a flag */
    bool abandoned; /* the latest pass was given up before that */
    float tracked_index, tracked_carrier;

    /* What is subtracted from the antennas, times the steering. */
    int first, length;
    float complex waveform[BSS_AIS_MAX_SAMPLES];
} bss_ais_track;
