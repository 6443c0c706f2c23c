/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which transmission goes to which output. One stays on its port from start to end, and a
 * transmitter gets its port back unless another has had to take it. */
#pragma once

#include "scan/movers.h"
#include "separator/candidate.h"

/* The tracks, and then the lanes' outputs. */
enum { BSS_NO_PORT = -1, BSS_MOST_CALLERS = BSS_MOST_TRACKS + BSS_LANES * BSS_MAX_SOURCES };
/* An output's gain stays put until its power is off by this factor. */
#define BSS_LEVEL_SLACK 2.0

/* Frequencies are in cycles a sample. */
typedef struct {
    bss_signature signature;  /* at the antennas, of length 1; zeros if there is none */
    double offset, bandwidth; /* a bandwidth of 0 if they are not known */
    double power;             /* on the average antenna */
} bss_identity;

/* A transmission that wants a port, or has one. */
typedef struct {
    bool is_on;  /* in this block; if not, the rest is out of date */
    bool wanted; /* by the choice of band */
    bool moves;  /* so that its signature says little */
    uint64_t id;
    size_t transmitter;
    bss_span time;
    bss_identity who;
    int port;
    bool connected; /* to that port, in this block */
} bss_caller;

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
    bss_caller callers[BSS_MOST_CALLERS];
    uint64_t seen; /* ids */
    int64_t from;  /* the sample at which the ports were handed over */
    bool changed;  /* the pins or the band, since the last block */
    /* Transmissions that found no port: how many so far, and the last of them. */
    uint64_t left_out;

    bss_identity missed;
} bss_switchboard;

/* For a new stream, which goes on from these ports at this sample. Pins stay. */
void bss_switchboard_restart(bss_switchboard* board, const bss_ports* ports, int64_t from);

/* Whether it keyed up in the block, or so shortly before that no other method has put it out.
 */
bool bss_has_just_begun(const bss_band_survey* survey, const bss_caller* caller);

/* Who was on each port. */
void bss_switchboard_forget(bss_switchboard* board);

void bss_switchboard_pin(bss_switchboard* board, const bss_command* command);
size_t bss_switchboard_pins(const bss_switchboard* board);

/* Connects the callers, once they have been set for the block just decided. */
void bss_switchboard_update(bss_switchboard* board, const bss_band_survey* survey);
