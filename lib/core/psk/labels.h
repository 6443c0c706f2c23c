/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From the costs of a signal's points to those of the bits that were sent: settling the rotation by
 * differential decoding or by a sync word. */
#pragma once

#include "psk/kernels.h"

#include <stdbool.h>

/* The costs of each step from the symbol before. steps[] and `costs` have `count` symbols;
 * `previous` holds the costs of the one before those, and is brought up to date. `scratch` has room
 * for one more symbol than they. */
void bss_psk_differentiate(const bss_psk_kernels* kernels, const bss_psk_alphabet* alphabet,
                           bss_psk_costs costs, size_t count, float* previous, float* scratch,
                           bss_psk_costs steps);

typedef struct {
    uint64_t word;
    unsigned length; /* bits; 0 if there is none */
} bss_psk_sync_word;

/* Starts as {0}. */
typedef struct {
    uint64_t latest[8]; /* the last bits, under each turn */
    double evidence[8]; /* bits, for each */
    unsigned turns;     /* the choice */
    bool settled;
} bss_psk_sync;

/* Looks for the word in the symbols, under each turn of the constellation. */
void bss_psk_sync_watch(bss_psk_sync* sync, bss_psk_sync_word word,
                        const bss_psk_alphabet* alphabet, const float complex* symbols,
                        size_t count);

/* Shifts a bit into `latest`, and tells whether the word ends there, but for a few errors. */
bool bss_psk_sync_ends(bss_psk_sync_word word, uint64_t* latest, unsigned bit);
