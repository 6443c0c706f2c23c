/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What engine.c shares with handover.c. */
#pragma once

#include "track/engine.h"

struct bss_engine {
    bool has_held;
    double found_at; /* the frame by which a lost channel was back in line; else 0 */
    uint64_t reviewed, next_review, review_backoff; /* for `auto` */
    uint64_t served;                                /* the acquisition that gave the last output */
    size_t served_outputs;
    bss_supervisor supervisor;
    bss_listener listener;
    bool aligned_channels;
    uint64_t position;
    bss_status_values values;
    bss_phase announced_phase;
    uint64_t announced_relocks;

    /* Outputs x live channels, and what it was made for. */
    bss_matrix combiner;
    uint64_t revision;
    bool present[BSS_MAX_CHANNELS];
};

/* Lets a channel whose clock has drifted far slip against the others. */
bool bss_engine_has_slipped(bss_supervisor* supervisor, const bss_window* window);
/* For when the model cannot follow the channels. Returns whether their alignment has jumped. */
bool bss_engine_calibrate(bss_supervisor* supervisor, const bss_window* window, size_t block);
