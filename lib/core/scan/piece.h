/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One piece of a transmission, as the Scanner announces it. */
#pragma once

#include "psk/describer.h"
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
    bss_keying
        keying; /* in cycles a sample of its own; with no modulation unless it is described */
} bss_piece;

static inline size_t bss_piece_length(const bss_piece* piece)
{
    return (size_t)(bss_span_length(piece->time) / piece->decimation);
}

typedef struct {
    bss_listener listener;
    size_t antennas;
    double rate;
    int64_t origin; /* where the survey's sample 0 is in the stream */
    int64_t end;    /* of the survey's input */
} bss_piece_outlet;

void bss_announce_piece(const bss_piece_outlet* outlet, const bss_piece* piece);
