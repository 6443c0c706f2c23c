/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The stage behind `auto`, `kde` and the aligner: a supervisor, and outputs made from its lock. */
#pragma once

#include "array/aligned_buffer.h"
#include "separator/candidate.h"
#include "track/status.h"

typedef struct {
    size_t channels;
    bss_sample_type type;
    size_t sources;    /* 0 counts them */
    bool exactly;      /* model no more sources than that, even if more are there */
    uint64_t length;   /* 0 if unknown */
    double rate;       /* frames a second; 0 if unknown */
    size_t first_span; /* tuned samples to learn from before the first output; 0 is automatic */
    size_t most_delay; /* 0 leaves the channels as they come */
    size_t taps;       /* for echoes; 1 for none */
    size_t threads;    /* the most to use */
    bool spectra;
    bss_density_settings density;
    bool aligned_channels; /* put those out, in place of the sources */
    bss_listener listener;
} bss_engine_config;

typedef struct bss_engine bss_engine;

/* NULL when memory runs out. */
bss_engine* bss_engine_create(const bss_engine_config* config, bss_arena* arena, bss_stage* stage);
