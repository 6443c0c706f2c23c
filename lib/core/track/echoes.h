/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Puts the multi-tap separator in the place of the single tap, when that pays. */
#pragma once

#include "echo/multitap.h"
#include "track/workspace.h"

typedef struct {
    bss_multitap* filters; /* NULL never uses them */
    bool in_use;
    bss_matrix fitted_to;            /* the mixing matrix as it then was */
    int filter_of[BSS_MAX_CHANNELS]; /* for each of the lock's sources, or BSS_NO_OUTPUT */
    /* Of the delays; the filters undo these at no cost. */
    double fractions[BSS_MAX_CHANNELS];
    int lags[BSS_MAX_CHANNELS]; /* frames by which each filter is late */
    double _Complex gains[BSS_MAX_CHANNELS];
    double intrusion[BSS_MAX_CHANNELS]; /* in each filter's output, as bss_lock_intrusion() */
    bool dependent;                     /* those outputs still share a source */
    uint64_t next_update, next_refit;
} bss_echoes;

size_t bss_echoes_need(const bss_echoes* echoes, uint64_t position);

/* Tries the filters on a fresh lock. If they pay, says which of its sources are more than echoes.
 */
void bss_echoes_consider(bss_echoes* echoes, bss_workspace* work, bss_lock* lock,
                         bss_stretch within, bool moves, bss_lock* scratch);

/* Takes on the gain and phase that the lock's sources have been given since. */
void bss_echoes_adopt(bss_echoes* echoes, bss_lock* lock);

/* Writes the outputs of the sources that have a filter. */
void bss_echoes_apply(const bss_echoes* echoes, const bss_workspace* work, const bss_lock* lock,
                      bss_stretch stretch);

void bss_echoes_follow(bss_echoes* echoes, bss_workspace* work, const bss_lock* lock,
                       const bss_window* window);
