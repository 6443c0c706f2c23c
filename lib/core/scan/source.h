/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One band tuned for one window, and the sources found in it. */
#pragma once

#include "scan/mixture.h"

enum {
    BSS_ENVELOPE_POINTS = 256,
    BSS_SPECTRUM_POINTS = 128,
    BSS_MOST_FINDINGS = 512,
    BSS_NO_TRACK = -1
};

/* The SNR at which an echo cannot fail to show as one. */
#define BSS_CLEARLY_HEARD 30.0

typedef struct {
    bss_signals signals; /* with noise of unit power */
    double worth;        /* independent samples in each frame */
    bss_span bins, slice;
    bss_span looked_at; /* all the bins that the survey searches */
    double unit;        /* the power in a waterfall's cell that stands for 1 here */
    int64_t origin;     /* the input sample at frame 0 */
    int64_t decimation;
    int64_t undecided; /* the first frame that has not been given out */
} bss_tuned;

/* A source's power at single instants. They are multiples of a power of two of input samples, so
 * that sources in different bands have instants in common. */
typedef struct {
    int64_t first, spacing; /* input samples */
    size_t count;           /* 0 if it is too brief */
    float at[BSS_ENVELOPE_POINTS];
    double kurtosis; /* E|s|^4 / (E|s|^2)^2, without the noise; NaN with no instants */
    bool is_line;    /* it is steady, and little but a carrier */
} bss_envelope;

typedef enum { BSS_EXPECTED, BSS_ON, BSS_OFF } bss_source_state;

typedef struct bss_source {
    bss_source_state state;
    bss_span frames; /* in which it is on, or is expected to be */
    bss_belief belief;
    const bss_belief* prior;       /* what earlier windows made of it, or NULL */
    double heard, energy, squares; /* over its frames, the sums of 1, its power, and that squared */

    /* Sources that began together, and were told apart by their waveforms, share a number. */
    uint64_t cohort;
    double cohort_looks; /* independent samples from which they were */

    bss_envelope envelope;

    /* Power in a waterfall's cell, at even steps across the slice. */
    float spectrum[BSS_SPECTRUM_POINTS];
    int track;    /* the known transmission that it continues, whose spectrum it starts with */
    double share; /* of that one's power, in this band */
    bool given;   /* that one is no echo */
    bool lasts;   /* and the last window had it on at the first undecided frame */
    const struct bss_source* echo_of; /* or NULL */
} bss_source;

/* Whether fixed signatures explain a band, or only a chain of them, each handing over to the next.
 */
typedef enum { BSS_STILL, BSS_MAY_MOVE, BSS_MOVES } bss_motion;

typedef struct {
    bss_source* at;
    size_t count, capacity;
    bss_motion motion;
    size_t dropped; /* for which there was no room */
} bss_sources;

static inline double bss_source_power(const bss_source* source)
{
    return source->heard > 0 ? source->energy / source->heard : source->belief.power;
}

static inline size_t bss_spectrum_points(bss_span slice)
{
    const size_t bins = (size_t)bss_slice_size(slice);
    return bins < BSS_SPECTRUM_POINTS ? bins : BSS_SPECTRUM_POINTS;
}

/* The sources that are on at any time in `frames`, at their mean powers. */
void bss_sources_mixture(const bss_sources* sources, bss_span frames, bss_mixture* mixture);

/* A stranger that is first heard at this frame. Its belief is still to be set. */
void bss_source_begin(bss_source* source, int64_t frame);
