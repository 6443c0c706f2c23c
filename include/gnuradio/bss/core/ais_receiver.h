/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Receives AIS on both channels, with one antenna or several, and pulls colliding bursts apart. */
#pragma once

#include <gnuradio/bss/core/ais.h>
#include <gnuradio/bss/core/receiver.h>

#include <math.h>

BSS_BEGIN_API

/* Has the receiver find the channels in the input. */
#define BSS_AIS_UNKNOWN_FREQUENCY ((double)NAN)

/* Every function of receiver.h takes one. */
typedef bss_receiver bss_ais_receiver;

typedef enum { BSS_AIS_IQ_AUTO, BSS_AIS_IQ_NORMAL, BSS_AIS_IQ_SWAPPED } bss_ais_iq;

typedef struct {
    size_t antennas;  /* 1 to BSS_AIS_MAX_ANTENNAS, sampled together */
    double rate;      /* 24e3 to 20e6 samples a second; for audio, 19200 to 384e3 */
    double frequency; /* of the input's centre, in Hz, or BSS_AIS_UNKNOWN_FREQUENCY */
    bool audio;       /* the samples are real, from the FM discriminator of one channel */
    bss_ais_iq iq;
    int effort; /* hypotheses of who is in a collision, 0 to 100; 0 only subtracts what it decodes
                 */
    /* The share of the signal's own duration that the work may take, above which the effort
     * falls. 0 for no limit, and then the result never depends on the machine. */
    double time_share;
    /* Hears each "message", in time order, and an "overload" now and then while the effort is
     * cut. The fields are in docs/ais.md. */
    bss_listener listener;
    int64_t own_mmsi;  /* whose sentences are !AIVDO; 0 for nobody */
    bool keep_samples; /* each message carries its burst's I/Q */
    int threads;       /* 2 uses a second core for collisions, with the same result */
} bss_ais_receiver_config;

#define BSS_AIS_LIVE_TIME_SHARE BSS_LIVE_TIME_SHARE

bss_ais_receiver_config bss_ais_receiver_defaults(double rate);

/* Sets `iq` from "auto", "normal" or "swapped". */
bss_status bss_ais_iq_named(const char* name, bss_ais_iq* iq, bss_error* error);

bss_status bss_ais_receiver_create(const bss_ais_receiver_config* config,
                                   bss_ais_receiver** receiver, bss_error* error);
void bss_ais_receiver_destroy(bss_ais_receiver* receiver);

/* One array for each antenna, of pairs of floats (re, im); of floats for audio. Any values are
 * safe. A message is given out about 0.2 s of signal after its burst began. */
void bss_ais_receiver_process(bss_ais_receiver* receiver, const float* const* antennas,
                              size_t frames);

/* Gives out the last messages. Samples after this are ignored. */
void bss_ais_receiver_finish(bss_ais_receiver* receiver);

/* Announces a "status" with the counts so far. */
void bss_ais_receiver_report(const bss_ais_receiver* receiver, const bss_listener* listener);

BSS_END_API
