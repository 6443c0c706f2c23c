/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "band": the survey's transmissions, each back on a port at the full rate. */
#pragma once

#include "scan/renderer.h"

typedef struct {
    double rate; /* 0 if unknown */
    bss_listener listener;

    bss_band_survey survey;
    bss_renderer renderer;
    bss_switchboard board;
    bss_followed followed;

    bool started;
    uint64_t origin; /* where the survey's sample 0 is in the stream */
    int64_t lead_in; /* the survey's samples before the first output */
    bool selective;  /* a band has been set */
    bool yields;     /* to the steady model, in place of a block that is disturbed */
    bool yielded;
    bool may_fade;      /* by what the last survey for `auto` showed */
    double unfollowed;  /* the offset of the last transmission that faded with no lane */
    int64_t warn_until; /* of that */

    uint64_t resumes_at; /* in the stream, after that */
    int64_t last_needed; /* the end of the last block that fixed combiners would not have served */

    bss_matrix mixing, unmixing;

    double sinr_db[BSS_MAX_SOURCES], doppler[BSS_MAX_SOURCES], doppler_hz[BSS_MAX_SOURCES],
        offsets[BSS_MAX_SOURCES], bandwidths[BSS_MAX_SOURCES];
    char warning[256];
} bss_band_method;

/* NULL when memory runs out. */
bss_band_method* bss_band_method_take(const bss_separator_config* config, bss_arena* arena,
                                      bss_stage* stage);

/* Begins a survey for the stream from `position` on, and from `history` frames before if it can. */
void bss_band_method_begin(bss_band_method* self, uint64_t position, size_t history);

/* The window's samples, as the survey counts them. */
bss_reel bss_band_method_reel(bss_band_method* self, const bss_window* window);

void bss_band_method_ports(const bss_band_method* self, bss_ports* ports);
