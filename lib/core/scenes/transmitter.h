/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A waveform on its carrier. */
#pragma once

#include "scenes/waveform.h"

typedef struct {
    bss_wave wave;
    const bss_scene_kernels* kernels;
    bss_sample_type type;
    double amplitude;
    double frequency; /* cycles a sample */
    double turns;     /* the carrier's phase at the next piece */
    bool keyed;
    double clock, duration, interval; /* frames: since key-up, until key-down, until the next */
    float complex* baseband;
    float complex* carrier; /* one piece of it, from phase 0 */
} bss_transmitter;

bss_status bss_transmitter_create(bss_transmitter* self, const bss_signal* signal,
                                  bss_sample_type type, bss_random random, bss_arena* arena,
                                  bss_error* error);

bss_status bss_transmitter_set_amplitude(bss_transmitter* self, double amplitude, bss_error* error);
bss_status bss_transmitter_set_frequency(bss_transmitter* self, double frequency, bss_error* error);

/* The next BSS_SCENE_PIECE frames. */
void bss_transmit(bss_transmitter* self, float* out);
