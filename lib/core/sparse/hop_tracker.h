/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Turns one separated source's spectrogram into hops: stretches of time on one frequency. */
#pragma once

#include "sparse/spectrogram.h"

enum { BSS_MAX_OPEN_HOPS = 8 };

/* Energy over a run of bins, with its first two moments about bin 0. */
typedef struct {
    double energy, first_moment, second_moment;
} bss_hop_band;

typedef struct {
    bss_hop_band band;
    uint64_t first_centre; /* the frame of the stream at the middle of its first slice */
    size_t slices;
    double first_energy, last_energy;
} bss_hop;

typedef struct {
    bss_listener listener;
    int output;
    uint64_t end; /* no hop reaches past this frame */
    bss_hop open[BSS_MAX_OPEN_HOPS];
    size_t count;
} bss_hop_tracker;

/* Takes the next slice, and announces each hop that ended before it. Power counts if it is above
 * `threshold`, which is in the spectrogram's units. */
void bss_hop_tracker_add(bss_hop_tracker* tracker, const bss_spectrogram* spectrogram,
                         uint64_t centre, const float* real, const float* imaginary,
                         float threshold);

/* Announces the hops that are still open. */
void bss_hop_tracker_flush(bss_hop_tracker* tracker, const bss_spectrogram* spectrogram);
