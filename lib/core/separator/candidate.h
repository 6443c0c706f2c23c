/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a method provides so that `auto` can choose it. Each has a row in separate/auto.c.
 *
 * A candidate sees aligned channels: all of them, less their DC, delays and oscillator offsets,
 * with their own gains and phases. Its windows carry the stream's own position, and the history
 * before them is there from the first. */
#pragma once

#include "math/signals.h"
#include "separator/method.h"

/* An SINR at which no other method is worth asking. */
#define BSS_PLENTY_DB 20

/* Which source is on which output. It passes from each method to the next. */
typedef struct {
    size_t count; /* outputs in use; it never falls */
    bss_matrix
        signatures; /* channels x count, for outputs of unit power; zeros if a port is free */
    bool heard[BSS_MAX_SOURCES];
} bss_ports;

/* What the model of a few steady sources on one channel made of the window. */
typedef struct {
    uint64_t position; /* of the window in the stream */
    size_t history;    /* aligned frames before it that can be read; set by `auto` */
    bss_ports ports;
    size_t antennas;      /* channels that work */
    size_t sources;       /* heard in the window */
    double noise;         /* power on each channel; 0 if it cannot be seen */
    double centre, width; /* of the band that the sources occupy, in cycles a sample */
    bool one_channel;     /* they lie on top of each other in it, and not side by side */
    double sinr_db;       /* of the worst output; NaN if unknown */
    bool dependent;       /* the outputs still have something in common */
    bool moving;          /* the signatures change faster than it follows with ease */
    bool keyed;           /* a source came or went within the window */
    bool calm; /* the model has held since the last review, with errors that are chance or harmless
                */
    uint64_t relocks; /* times that the model has been lost */
} bss_situation;

typedef struct {
    /* `state` NULL declines this configuration. `control` gets every command, in charge or not. */
    bss_stage stage;
    /* Frames that `suits` would like to see. It gets fewer at the end of the input, or where they
     * would hold the output up for longer than the rate allows. */
    size_t evidence_frames;
    /* It follows the DC itself, so what is taken out of its channels must stay as it is. */
    bool follows_dc;

    /* The evidence: whether this method would do clearly better. Asked whenever the steady model
     * has been fitted afresh, and from time to time, so it should rule out what it can from the
     * situation alone. The channels begin at the situation's position. */
    bool (*suits)(void* state, const bss_situation* situation, const bss_signals* aligned);
    /* Optional; asked after `suits`. True lets the next rows have the stream, if they suit too. */
    bool (*doubts)(const void* state);
    /* Optional. A cheap test of the situation, before any frames are waited for or aligned. */
    bool (*may_suit)(const void* state, const bss_situation* situation);
    /* The next window begins at the situation's position. Sources should keep their ports. */
    void (*take_over)(void* state, const bss_situation* situation);
    /* Optional; asked after each step. True gives the stream back, with the ports as they are now.
     */
    bool (*hand_back)(void* state, bss_ports* ports);
    /* Optional. True takes the stream whatever the evidence, as after a command that only this
     * method can follow. */
    bool (*insists)(const void* state);
} bss_candidate;

/* Takes all its memory from the arena, and touches as little of it as it can: most streams never
 * use it. `config` lasts only for the call; the caller checks arena->failed. */
typedef void bss_candidate_create(const bss_separator_config* config, bss_arena* arena,
                                  bss_candidate* candidate);
