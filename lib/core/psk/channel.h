/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One occupied band: its tuner, its working samples, and the signals that are followed in it. */
#pragma once

#include "dsp/interpolator.h"
#include "dsp/tuner.h"
#include "psk/acquire.h"
#include "psk/outputs.h"
#include "psk/survey.h"

/* What the channels share, since they work one at a time. */
typedef struct {
    bss_psk_receiver_config config;
    size_t most_overlapped;
    bss_psk_block* block;
    bss_psk_acquirer* acquirer;
    bss_psk_outputs* outputs;
    bss_interpolator interpolator;
    float complex* waveform;

    double effort;
    size_t shed;                       /* blocks and searches on which effort was given up */
    size_t reached[BSS_PSK_FOUND + 1]; /* the searches that got so far and no further */
    double survivors, searches;        /* sums over blocks */
} bss_psk_workspace;

/* The search for signals that the model lacks. */
typedef struct {
    bool running;
    int64_t from;
    size_t size;     /* of the window: 0 to BSS_PSK_WINDOW_SIZES - 1 */
    int64_t length;  /* of the last window tried from there */
    int64_t skipped; /* since the power was last steady */
    bss_psk_hypothesis best;
    int64_t best_middle;
    double stops[BSS_PSK_SIGNALS]; /* of the model's signals; infinite if they are still on there */

    int64_t searched_to[BSS_PSK_WINDOW_SIZES]; /* a long window is not tried on the same samples
                                                  twice */
    unsigned failures;                         /* in a row */
    double failed_power;
    int64_t deaf_until, retry_at;
} bss_psk_hunt;

typedef struct {
    bool open, ended;
    bool overshadowed; /* it may be no more than the sidelobes of a stronger band */
    bss_psk_band band;
    bss_tuner* tuner;
    bss_tuning tuning;
    uint64_t origin; /* the input sample at working time 0 */
    uint64_t fed;    /* the next that the tuner takes */
    float complex* buffers[BSS_PSK_ANTENNAS];
    bss_psk_samples samples;

    bss_psk_model model;
    int64_t at; /* all before this has been given out */
    bss_psk_hunt hunt;
} bss_psk_channel;

void bss_psk_channel_take(bss_psk_channel* channel, bss_arena* arena, bss_sample_type type,
                          size_t antennas);

/* Tunes to a band, from the input sample `from` on. An open channel keeps its signals, and goes on
 * from where it is, which the history must still hold. */
void bss_psk_channel_tune(bss_psk_channel* channel, const bss_psk_history* history,
                          const bss_psk_band* band, uint64_t from);

/* Takes in the rest of the history, and works as far as that allows. */
void bss_psk_channel_run(bss_psk_channel* channel, bss_psk_workspace* workspace,
                         const bss_psk_history* history);

/* Works to the end of what it has taken in, ends its signals, and closes. */
void bss_psk_channel_close(bss_psk_channel* channel, bss_psk_workspace* workspace);

static inline double bss_psk_input_time(const bss_psk_channel* channel, double time)
{
    return (double)channel->origin + time * channel->tuning.ratio;
}

bss_psk_description bss_psk_describe_signal(const bss_psk_channel* channel,
                                            const bss_psk_signal* signal);

/* Gives out what the block holds from `from` to the channel's place, and drops the signals that
 * have ended. */
void bss_psk_deliver(bss_psk_channel* channel, bss_psk_workspace* workspace, int64_t from);

void bss_psk_hunt_begin(bss_psk_channel* channel);

/* Goes on with the search, and adds what it finds to the model. False if it waits for samples. */
bool bss_psk_hunt_run(bss_psk_channel* channel, bss_psk_workspace* workspace);

enum { BSS_PSK_LOOK_BACK = 4 * BSS_PSK_FIRST_WINDOW }; /* working samples kept behind a search */
