/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The stage of a textbook method: whiten the first window, fit it once, and apply the result. */
#pragma once

#include "math/signals.h"
#include "separator/method.h"

/* A row for the method's option table; its value goes to bss_batch_create(). */
#define BSS_WINDOW_OPTION                                                                          \
    {                                                                                              \
        "window", BSS_OPTION_INTEGER, 0, 0, 1 << 24, NULL,                                         \
            "samples to fit; 0 takes a whole recording (up to 2^23 values in all), or 65536 of a " \
            "stream"                                                                               \
    }

typedef struct {
    size_t iterations;
    bool settled;
} bss_batch_outcome;

typedef struct {
    void* state;
    /* Finds the square `separation` that makes the whitened signals independent. There are at most
     * as many of them as channels, and at least one. */
    bss_batch_outcome (*fit)(void* state, const bss_signals* white, bss_matrix* separation);
    void (*report)(void* state, bss_fields* fields); /* may be NULL */
    bool by_moduli;                                  /* it sees no more of complex signals */
} bss_batch_method;

/* The frames that a fit will see at most, given the option's value. */
size_t bss_batch_frames(const bss_separator_config* config, double window);

bss_status bss_batch_create(const bss_separator_config* config, double window,
                            const bss_batch_method* method, bss_arena* arena, bss_stage* stage,
                            bss_error* error);

/* Refuses more sources than channels, which no linear combiner can separate. */
bss_status bss_check_determined(const bss_separator_config* config, bss_error* error);
