/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which transmission goes to which output. One stays on its port from start to end, and a
 * transmitter gets its port back unless another has had to take it. */
#pragma once

#include "scan/survey.h"
#include "separator/candidate.h"

enum { BSS_NO_PORT = -1 };
/* An output's gain stays put until its power is off by this factor. */
#define BSS_LEVEL_SLACK 2.0

/* Frequencies are in cycles a sample. */
typedef struct {
    bss_signature signature;  /* at the antennas, of length 1; zeros if there is none */
    double offset, bandwidth; /* a bandwidth of 0 if they are not known */
    double power;             /* on the average antenna */
} bss_identity;

typedef struct {
    bss_identity last;     /* who is on it, or was */
    uint64_t track;        /* that one's id, plus 1; 0 if none in this stream */
    int64_t free_from;     /* the sample at which it ends */
    bool inherited;        /* it was in use when another method handed over */
    double complex turn;   /* of the output, to keep the gain that it had then */
    bool mid_transmission; /* then, so that what it carries first has not just keyed up */
    bool pinned;
    bss_command pin;
} bss_port;

typedef struct {
    size_t antennas, count, capacity;
    bss_port at[BSS_MAX_SOURCES];
    int port_of[BSS_MOST_TRACKS];
    bss_identity who[BSS_MOST_TRACKS];
    uint64_t seen; /* tracks */
    int64_t from;  /* the sample at which the ports were handed over */
    bool changed;  /* the pins or the band, since the last block */
    /* Transmissions that found no port: how many so far, and the last of them. */
    uint64_t left_out;
    size_t waiting; /* in this block */
    bss_identity missed;
} bss_switchboard;

bss_identity bss_identity_of(const bss_band_survey* survey, const bss_track* track);

/* For a new stream, which goes on from these ports at this sample. Pins stay. */
void bss_switchboard_restart(bss_switchboard* board, const bss_ports* ports, int64_t from);

/* Whether a track keyed up in the block, or so shortly before that no other method has put it out.
 */
bool bss_has_just_begun(const bss_band_survey* survey, const bss_track* track);

/* Who was on each port. */
void bss_switchboard_forget(bss_switchboard* board);

void bss_switchboard_pin(bss_switchboard* board, const bss_command* command);
size_t bss_switchboard_pins(const bss_switchboard* board);

/* Connects the tracks of the block just decided. Sets `connected` for each that got its port now.
 */
void bss_switchboard_update(bss_switchboard* board, const bss_band_survey* survey,
                            bool connected[BSS_MOST_TRACKS]);
