/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps the latest input, surveys it, and hands on each step with the bands that it showed.
 *
 * The survey needs nothing but the input, so other threads can do it a batch of steps ahead. */
#pragma once

#include "base/workers.h"
#include "psk/survey.h"

/* Called on the caller's thread, when the history has moved on by a step. */
typedef void (*bss_psk_advance)(void* state, bss_psk_bands* bands, bool last);

typedef struct {
    bss_psk_history history;
    bss_psk_advance advance;
    void* state;
    bss_workers* workers;

    bss_psk_survey surveys[BSS_PSK_SCALES];
    bss_psk_bands* seen[BSS_PSK_SCALES]; /* a ring, by step */
    uint64_t surveyed, written;          /* samples */
    double floor;                        /* the latest */
} bss_psk_intake;

/* With more than one thread, steps are handed on up to BSS_PSK_LEAD samples later. */
bss_psk_intake bss_psk_intake_take(bss_arena* arena, bss_sample_type type, size_t antennas,
                                   size_t threads, bss_psk_advance advance, void* state);

void bss_psk_intake_add(bss_psk_intake* intake, const float* const* antennas, size_t from,
                        size_t end);

/* Hands on all that is left, and forgets it. */
void bss_psk_intake_flush(bss_psk_intake* intake);

/* Forgets the input, and goes on at that sample. */
void bss_psk_intake_restart(bss_psk_intake* intake, uint64_t sample);
