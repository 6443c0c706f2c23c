/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One AIS channel as a stream: cleans and keeps its recent samples, and moves the detector along
 * them. Channels share nothing but a workspace, so two can be decoded side by side. */
#pragma once

#include "ais/audio.h"
#include "ais/channel_filter.h"
#include "ais/message.h"
#include "ais/resolver.h"

enum {
    BSS_AIS_MOST_NEW_SAMPLES = 1024,  /* at a time */
    BSS_AIS_MOST_UNDECODED = 6144,    /* samples that may be added between two decodes */
    BSS_AIS_RECORDED_SAMPLES = 32768, /* more than pass before a message is announced */
};

/* Holds nothing from one call to the next. */
typedef struct {
    bss_ais_channel_filter filter;
    bss_ais_detector* detector;
    bss_ais_resolver* resolver;
    bss_ais_audio* audio; /* if set, it takes the place of those three */
} bss_ais_workspace;

typedef struct {
    float complex* incoming[BSS_AIS_MAX_ANTENNAS]; /* that the filter has yet to take */
    int incoming_count;
    float complex* record[BSS_AIS_MAX_ANTENNAS]; /* a ring of the samples as they came, or NULL */
    int64_t received;

    bss_ais_neighbours neighbours;
    bss_ais_notch notch;
    bss_ais_track_set set;
    bss_ais_budget budget;
    float quiet;    /* the squelch's level */
    double start;   /* seconds, at the channel's sample 0 */
    int64_t origin; /* the channel's sample at which the residual begins */
    int cursor;     /* the detector's next window, in the residual */

    bss_outbox outbox;  /* the messages that can no longer change */
    uint64_t cut_short; /* collisions on which the effort ran out */
    uint64_t failures;  /* searches that gave no message */
    uint64_t searches;  /* detections that were no lone burst */
} bss_ais_channel;

bss_ais_workspace bss_ais_workspace_take(bss_arena* arena, const bss_ais_receiver_config* config);

void bss_ais_channel_init(bss_ais_channel* channel, bss_arena* arena,
                          const bss_ais_receiver_config* config);

/* Begins a stream whose first sample stands at `time` seconds. */
void bss_ais_channel_start(bss_ais_channel* channel, double time, bool on_trial);

/* Gives where to write each antenna's next samples, at most BSS_AIS_MOST_NEW_SAMPLES. */
void bss_ais_channel_room(bss_ais_channel* channel, float complex** room);

/* Takes in the samples just written. */
void bss_ais_channel_append(bss_ais_channel* channel, int count,
                            const bss_ais_workspace* workspace);

/* Decodes as far as the samples allow. */
void bss_ais_channel_decode(bss_ais_channel* channel, const bss_ais_workspace* workspace,
                            int effort);

/* Ends the stream, and decodes the rest. */
void bss_ais_channel_flush(bss_ais_channel* channel, const bss_ais_workspace* workspace,
                           int effort);

/* Seconds: every message that starts earlier is in the outbox. */
double bss_ais_channel_horizon(const bss_ais_channel* channel);

/* Writes `count` recorded samples of each antenna in turn, from the one nearest to `time` seconds,
 * and returns that one's time. */
double bss_ais_channel_recall(const bss_ais_channel* channel, double time, size_t count,
                              float complex* samples);
