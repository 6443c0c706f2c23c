/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A simulated radio channel: x = A s + noise, with drift, fading, delays and echoes on request. */
#pragma once

#include <gnuradio/bss/core/options.h>
#include <gnuradio/bss/core/stream.h>

BSS_BEGIN_API

#define BSS_MAX_CHANNEL_DELAY (1 << 20) /* samples */

typedef struct bss_channel bss_channel;

/* What the pointers hold is read during the call only. Each may be NULL. */
typedef struct {
    size_t sources;  /* 1 to BSS_MAX_SOURCES */
    size_t channels; /* 1 to BSS_MAX_CHANNELS */
    bss_sample_type type;
    uint64_t seed;               /* decides the matrix, the echoes and the noise */
    const double* matrix;        /* channels x sources pairs (re, im), row by row; NULL draws one */
    const double* delays;        /* one for each channel, in samples, whole or not */
    const double* powers;        /* of each source, which snr_db refers to; NULL means 1 */
    const bss_setting* settings; /* for bss_channel_options() */
    size_t setting_count;
} bss_channel_config;

/* Ends with a NULL name. */
const bss_option* bss_channel_options(void);

bss_status bss_channel_create(const bss_channel_config* config, bss_channel** channel,
                              bss_error* error);

/* The stream that does the work, from sources to channels. Destroying it destroys the channel.
 * Its status has "mixing" (as it stands, without echoes), "noise" (a power), "delays" and "powers";
 * and while it drifts, "drift" and "quarter_turn". */
bss_stream* bss_channel_stream(const bss_channel* channel);

/* Takes new settings from the next window on, or fails and changes nothing. The sizes and the type
 * must stay, and no delay may pass the longest first one by more than 4096 samples. */
bss_status bss_channel_update(bss_channel* channel, const bss_channel_config* config,
                              bss_error* error);

/* Moves a status's mixing on by `angle`: its drift times a number of samples. Both matrices are
 * pairs (re, im), and `quarter_turn` is channels x channels. */
void bss_drift_mixing(double* mixing, const double* quarter_turn, size_t channels, size_t sources,
                      double angle);

BSS_END_API
