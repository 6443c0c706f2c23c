/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Cancels steady carriers inside a channel.
 *
 * A carrier is a line that stands out of the spectrum for longer than any burst lasts. Its
 * amplitude is measured in overlapping segments, followed by a Kalman filter, and subtracted. That
 * makes a notch at most 50 Hz wide, which takes 1% of a burst's energy; a steady carrier is
 * predicted through a burst, which then loses less. */
#pragma once

#include "ais/residual.h"

enum {
    BSS_AIS_SPECTRUM_BINS = 512, /* of 75 Hz */
    BSS_AIS_NOTCH_HOP = 512,     /* samples: half a segment */
    BSS_AIS_MAX_CARRIERS = 6,
};

typedef struct {
    int bin;
    bool started;
    double frequency; /* radians a sample */
    int position;     /* the residual's sample up to which it has been subtracted */
    /* The second half of the last segment: its tapered carrier, and each antenna's amplitude. */
    float complex tail[BSS_AIS_NOTCH_HOP];
    float complex amplitudes[BSS_AIS_MAX_ANTENNAS];
    float variance, diffusion; /* of those amplitudes' error, and what a hop adds to it */
} bss_ais_carrier;

/* Starts as {0}. */
typedef struct {
    float prominence[BSS_AIS_SPECTRUM_BINS]; /* each bin over its neighbours, on average */
    int ages[BSS_AIS_SPECTRUM_BINS];         /* blocks for which it has been a line */
    bool undecided; /* some line has lasted a while, but is not yet a carrier */
    bss_ais_carrier carriers[BSS_AIS_MAX_CARRIERS];
    int count;
} bss_ais_notch;

/* Takes a power spectrum, lowest frequency first, that stands for so many blocks. Flattens the
 * carriers in it.
 */
void bss_ais_notch_watch(bss_ais_notch* notch, float* power, int blocks);

/* Samples more that a decoder should wait for, because a line may yet prove to be a carrier. */
int bss_ais_notch_delay(const bss_ais_notch* notch);

/* Subtracts the carriers from all but the last segment of the residual; a new one, from sample
 * `from` on. */
void bss_ais_notch_subtract(bss_ais_notch* notch, bss_ais_residual* residual, int from);

/* The residual has dropped its first `count` samples. */
void bss_ais_notch_shift(bss_ais_notch* notch, int count);
