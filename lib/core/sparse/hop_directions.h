/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Counts sparse sources and follows their directions, as the modes among single-source points. */
#pragma once

#include "sparse/hop_points.h"

typedef struct {
    double weight;        /* behind its direction */
    double peak;          /* its usual power in its strongest cell, in the input's units */
    double concentration; /* the part of its power that is at its strongest frequency of a slice */
    size_t idle;          /* windows since it was heard */
} bss_hop_history;

/* Whether a source is on one frequency at a time. */
static inline bool bss_hop_is_narrow(const bss_hop_history* history)
{
    return history->concentration > 0.7;
}

typedef struct {
    bss_sparse_sources sources;
    bss_hop_history histories[BSS_MAX_SOURCES];
    double noise;     /* the power a sample on each channel, in the input's units */
    double explained; /* the part of the latest window's peak power that lies in known directions */

    bss_hop_points points;
    float drift_variance; /* added to each point's uncertainty while sources are being followed */
    int8_t owners[BSS_MAX_POINTS];
    float distances[BSS_MAX_POINTS];
} bss_hop_directions;

/* `whole` says that the spectrogram is all there will be, so any sources asked for must be in it.
 */
void bss_hop_directions_update(bss_hop_directions* directions, bss_spectrogram* spectrogram,
                               bool whole);
