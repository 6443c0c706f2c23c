/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Joint detection of the symbols of several signals, listed in time order.
 *
 * With H their pulses in whitened noise, the banded H'H + I is factored as L'L, so that each of
 * y = L'^-1 H'x depends only on earlier symbols. A beam search then minimises |y - La|^2 - |a|^2,
 * and a pass back over the paths that it tried gives each label's max-log cost. */
#pragma once

#include "base/arena.h"
#include "psk/kernels.h"

#include <gnuradio/bss/core/psk_receiver.h>

enum { BSS_PSK_WIDEST_BAND = 64, BSS_PSK_MOST_SURVIVORS = 256 };

/* The correlation of two signals' pulses, at equal steps of lag from 0. It ends in two zeros. */
typedef struct {
    float complex* values;
    size_t count;
} bss_psk_correlation;

typedef struct {
    float complex matched; /* H'x */
    /* Times the pulses' correlation, this gives H'H with an earlier symbol of each signal. */
    float complex coupling[BSS_PSK_MAX_SIGNALS];
    int64_t time; /* in 2^-16 of the correlations' step */
    uint32_t signal;
    uint32_t index; /* among its signal's symbols */
} bss_psk_entry;

typedef struct {
    uint8_t parent, child, label;
    float excess; /* over the best path into the child */
} bss_psk_branch;

typedef struct {
    float *rows, *columns, *whitened, *interference, *cutoffs;
    bss_psk_branch* branches;
    uint32_t* first_branch;
} bss_psk_search_scratch;

typedef struct {
    size_t count;
    size_t band; /* symbols that one can overlap, itself included: a multiple of 8 */
    size_t most_survivors;
    bss_psk_entry* entries;
    bss_psk_correlation correlations[BSS_PSK_MAX_SIGNALS]
                                    [BSS_PSK_MAX_SIGNALS]; /* [later][earlier] */
    const bss_psk_alphabet* alphabets[BSS_PSK_MAX_SIGNALS];
    bss_psk_costs costs[BSS_PSK_MAX_SIGNALS]; /* the answer */
    size_t kept_from, kept_to;                /* the entries for which it is wanted */

    bss_psk_search_scratch scratch;
} bss_psk_search;

typedef struct {
    /* `loading` adds that share to the diagonal. False if, cut to its band, the matrix is not
     * positive enough. */
    bool (*factorise)(const bss_psk_search* search, float loading);
    /* Returns the mean number of survivors. */
    double (*run)(const bss_psk_search* search);
} bss_psk_search_kernels;

BSS_DECLARE_KERNELS(bss_psk_search_kernels);

enum { BSS_PSK_SEARCH_ROW = 2 * BSS_PSK_WIDEST_BAND + 16 }; /* floats in each part of a row of L */

static inline bss_psk_search_scratch bss_psk_search_scratch_take(bss_arena* arena, size_t symbols,
                                                                 size_t survivors)
{
    const size_t band = BSS_PSK_WIDEST_BAND;
    return (bss_psk_search_scratch){
        .rows = BSS_TAKE(arena, float, 2 * band * BSS_PSK_SEARCH_ROW),
        .columns = bss_arena_take_raw(arena, (symbols + 1) * 2 * band, sizeof(float)),
        .whitened = bss_arena_take_raw(arena, 2 * (symbols + 2 * band), sizeof(float)),
        .interference = BSS_TAKE(arena, float, (2 * survivors + 2) * 2 * (band + 16)),
        .cutoffs = bss_arena_take_raw(arena, symbols, sizeof(float)),
        .branches = bss_arena_take_raw(arena, symbols * survivors, sizeof(bss_psk_branch)),
        .first_branch = bss_arena_take_raw(arena, symbols + 1, sizeof(uint32_t))};
}
