/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The SINR of sparse sources, measured on the outputs and on what they leave of the channels. */
#pragma once

#include "dsp/stft.h"
#include "math/signals.h"
#include "sparse/common.h"
#include "stream/stage.h"

typedef struct {
    bss_stft stft;
    bss_signals beams, explained, cells, residues;
    bool by_direction; /* the method has nothing else to tell sources in one cell apart by */
    /* Optional: the complex numbers that each output of the next step is made from, if they are
     * few. */
    double parameters[BSS_MAX_SOURCES];
    double signal[BSS_MAX_SOURCES], error[BSS_MAX_SOURCES]; /* energies */
    /* What is left beyond the noise where an output is on, and its variance. */
    double excess[BSS_MAX_SOURCES], chance[BSS_MAX_SOURCES];
    double sinr_db[BSS_MAX_SOURCES];
} bss_purity;

bss_purity bss_purity_take(bss_arena* arena, bss_sample_type type, bool by_direction);

/* After a step that wrote `frames` to the outputs. Each earlier step counts half as much. */
void bss_purity_measure(bss_purity* purity, const bss_sparse_sources* sources,
                        const bss_window* window, size_t frames);

/* Adds `sinr_db`, which is NaN for an output that has been silent. */
void bss_purity_report(bss_purity* purity, size_t outputs, bss_fields* fields);
