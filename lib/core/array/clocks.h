/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows the channels' sample clocks and oscillators, by holding still the signatures of whatever
 * stays on from one block to the next.
 *
 * That sees a drift a thousand times sooner than the slopes within the signals do, since it has
 * the whole band as its lever. A channel with no drift or spin is left alone until one shows. */
#pragma once

#include "array/contrast.h"

/* The unknowns: a phase and a delay for each row but the first. */
enum { BSS_MOST_TURNS = 2 * BSS_MAX_CHANNELS };

typedef struct {
    bss_subbands earlier; /* `count` is 0 if there are none */
    double earlier_at;    /* the frame in their middle */
    /* What is known of the rates of those unknowns, and the last surprise in them. */
    double information[BSS_MOST_TURNS][BSS_MOST_TURNS];
    double surprise[BSS_MOST_TURNS];
} bss_clock_follower;

void bss_clock_follower_init(bss_clock_follower* follower, bss_arena* arena, size_t channels,
                             size_t most_subbands);

/* For when the channels or their alignment have changed. */
void bss_forget_earlier_block(bss_clock_follower* follower);

/* For when no more than a few frames have been added to the rows' delays. */
void bss_shift_earlier_block(bss_clock_follower* follower, const double* delays);

typedef enum {
    BSS_CLOCKS_HOLD,      /* at most a slight correction was made */
    BSS_CLOCKS_CORRECTED, /* a small one, but beyond chance */
    BSS_CLOCKS_SUSPECT,   /* a turn, which the next block must confirm */
    BSS_CLOCKS_RESET      /* it did, and the rates have changed */
} bss_clock_verdict;

/* Compares a block of complex channels, whose middle is at `frame`, with the last. Leaves it
 * turned by the correction. */
bss_clock_verdict bss_follow_clocks(bss_clock_follower* follower, bss_block_analyser* analyser,
                                    const bss_channel_list* channels, double frame,
                                    bss_alignment* alignment);
