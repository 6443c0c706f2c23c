/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One piece of a transmission, as the Scanner announces it. */
#pragma once

#include "scan/mixture.h"

#include <gnuradio/bss/core/event.h>

/* Frequencies are in cycles an input sample, and times in the survey's samples. */
typedef struct {
    uint64_t id;
    size_t transmitter;
    int64_t start; /* of the transmission */
    bss_span time;
    bool last;
    int64_t decimation;
    double offset, bandwidth, doppler; /* the last is NaN unless it is followed through fading */
    double power, sinr_db;
    bss_signature signature;
    const float complex* samples;
} bss_piece;

typedef struct {
    bss_listener listener;
    size_t antennas;
    double rate;
    int64_t origin; /* where the survey's sample 0 is in the stream */
    int64_t end;    /* of the survey's input */
} bss_piece_outlet;

void bss_announce_piece(const bss_piece_outlet* outlet, const bss_piece* piece);
