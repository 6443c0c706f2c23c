/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The path of one source's signature through a window of blocks: filtered, then smoothed. */
#pragma once

#include "base/arena.h"
#include "fading/kalman.h"

/* A window has two halves. The first is put out; the second is the smoother's look-ahead. */
enum { BSS_HOP_BLOCKS = 8, BSS_WINDOW_BLOCKS = 2 * BSS_HOP_BLOCKS };

typedef struct {
    const bss_kalman_kernels* kernels;
    size_t size;    /* real numbers in the signature */
    double doppler; /* cycles a frame */
    double power;   /* the mean square of each number */

    bss_motion motion;  /* over one block */
    bss_belief belief;  /* at the middle of the block in hand */
    bss_belief start;   /* at the middle of the window's first block, before it is measured */
    bss_belief restart; /* the same for the next window */
    bss_kalman_step steps[BSS_WINDOW_BLOCKS];
    bool measured[BSS_WINDOW_BLOCKS];
    double* states[BSS_WINDOW_BLOCKS]; /* smoothed, at the middle of each block */
    double* adjoints[BSS_WINDOW_BLOCKS];
    double* variances[BSS_WINDOW_BLOCKS]; /* filtered, of the signature alone: size x size */
} bss_path;

void bss_path_take(bss_path* path, bss_arena* arena, size_t size);

/* Sets `start`, which may be wrong by the share `doubt` of the power. */
void bss_path_begin(bss_path* path, const double* signature, const double* slope, double doubt);

/* Moves `start` by a fraction of a block, either way. */
void bss_path_shift(bss_path* path, double frames);

/* A pass over a window: rewind, then observe or skip each block in turn, then smooth. Before
 * `observe`, the caller writes the measurement and its covariance into the block's step. */
void bss_path_rewind(bss_path* path, size_t block_frames);
void bss_path_observe(bss_path* path, size_t block, bool measured);
void bss_path_smooth(bss_path* path);

/* Makes the second half of the window the first. */
void bss_path_advance(bss_path* path);
