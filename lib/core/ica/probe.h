/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Holds a window of the channels up to the model, and gathers the evidence of every cue. */
#pragma once

#include "ica/density_cue.h"
#include "ica/model.h"

typedef struct {
    bool spectra; /* use differences in spectrum, as well as in density and loudness */
    bool delays;  /* look for delays between the channels */
    bss_density_settings density;
} bss_cues;

typedef struct {
    bss_cues cues;
    const bss_sample_kernels* samples;
    bss_spectral_cue spectral;
    bss_density_cue density;
    bss_signals scratch;
    bss_matrix* block_covariances;

    /* Of the last window: */
    bss_signals outputs;
    bss_matrix unmixing;
    bss_evidence evidence;
} bss_probe;

/* NULL when memory runs out. */
bss_probe* bss_probe_take(bss_arena* arena, bss_sample_type type, size_t channels,
                          size_t most_frames, bss_cues cues);

/* Measures the outputs' powers and Fisher information. The model stands for the middle of the
 * window, whose samples are `decimation` frames apart. */
void bss_probe_run(bss_probe* probe, const bss_model* model, const bss_signals* channels,
                   size_t decimation);
/* The same, but stops with false if the model's noise was read from a floor that cannot be noise.
 */
bool bss_probe_confirms_floor(bss_probe* probe, const bss_model* model, const bss_signals* channels,
                              size_t decimation);
/* Then, as far as they are needed: the evidence on leaks, and the rest of that on delays. */
void bss_probe_add_leaks(bss_probe* probe, const bss_model* model);
void bss_probe_add_slopes(bss_probe* probe, const bss_model* model);
