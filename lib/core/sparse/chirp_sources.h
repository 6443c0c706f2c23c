/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Groups the chirps of each window by transmitter, and remembers those from window to window. */
#pragma once

#include "sparse/chirp_pursuit.h"

enum { BSS_NO_SOURCE = -1 };

typedef struct {
    double weight;          /* the inverse of the uncertainty of its direction */
    double sweep_precision; /* of the sweep that the start frequency was taken from */
    bss_sweep last;         /* its latest sweep, counted from `last_frame` in the stream */
    uint64_t last_frame;
    size_t idle; /* windows since it was heard */
} bss_chirp_history;

typedef struct {
    bss_sparse_sources sources;
    double rates[BSS_MAX_SOURCES];             /* cycles a sample, a sample */
    double start_frequencies[BSS_MAX_SOURCES]; /* cycles a sample */
    bss_chirp_history histories[BSS_MAX_SOURCES];
    int owners[BSS_MAX_CHIRPS]; /* of the latest window's chirps */
} bss_chirp_sources;

/* `position` is that of the pursuit's first frame in the stream. */
void bss_chirp_sources_assign(bss_chirp_sources* sources, const bss_chirp_pursuit* pursuit,
                              uint64_t position);

/* Noise gives a real matrix imaginary parts. If every column is real to within its uncertainty, as
 * would hardly happen by chance, this drops them, which halves the error. */
void bss_chirp_sources_keep_real(const bss_chirp_sources* sources, bss_direction* columns);

/* A chirp's sweep counted from one of its frames, with a real chirp's frequency made positive. */
bss_sweep bss_chirp_sweep_at(const bss_chirp* chirp, bss_sample_type type, size_t frame);
