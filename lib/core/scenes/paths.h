/* SPDX-License-Identifier: GPL-3.0-or-later */
/* All that a channel's settings decide: the paths from each source to each antenna. */
#pragma once

#include "scenes/mixing.h"

#include <gnuradio/bss/core/channel.h>

enum { BSS_MAX_ECHO_DELAY = 1024, BSS_DELAY_TAPS = 32 };

/* The streams of one seed. Source i draws from BSS_FIRST_SOURCE_LANE + i. */
enum { BSS_MATRIX_LANE, BSS_DRIFT_LANE, BSS_ECHO_LANE, BSS_NOISE_LANE, BSS_FIRST_SOURCE_LANE };
enum { BSS_SCATTERING_LANE = BSS_FIRST_SOURCE_LANE + BSS_MAX_SOURCES };

typedef struct {
    bss_matrix mixing;
    bss_matrix quarter_turn;
    bss_turning turning;
    double drift;   /* radians a sample */
    double doppler; /* cycles a sample; 0 if nothing fades */
    double steady;  /* the share of the power that does not */
    double noise;   /* its power on each channel */
    double powers[BSS_MAX_SOURCES];

    bool direct; /* no delays and no echoes */
    double delays[BSS_MAX_CHANNELS];
    /* For the fraction of each delay, in order of time: tap BSS_DELAY_TAPS / 2 is the present. */
    float delay_taps[BSS_MAX_CHANNELS][BSS_DELAY_TAPS];

    bool echoes;
    bss_matrix echo_gains; /* relative to the direct ray */
    size_t echo_delays[BSS_MAX_CHANNELS][BSS_MAX_SOURCES];
} bss_paths;

bss_status bss_lay_paths(bss_paths* paths, const bss_channel_config* config, double longest_delay,
                         bss_error* error);
