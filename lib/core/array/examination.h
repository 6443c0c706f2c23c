/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the calibrator does with one block: clocks, fine delays, and a search where those fail. */
#pragma once

#include "array/calibrator.h"

enum { BSS_CLOCK_PROBES = 4 };                 /* parts of the first block */
enum { BSS_LONGEST_SEARCH_BACKOFF = 1 << 22 }; /* frames */
/* A rise in power from one block to the next, which noise does not make. */
#define BSS_TOTAL_RISE 1.25

typedef struct {
    bss_calibrator* self;
    const bss_calibration* task;
    bss_alignment* alignment;
    bss_stretch block;
    double loudness;
    bool has_searched, has_jumped;
} bss_examination;

/* The block nearest to a frame that all the channels have. False if there is none. */
bool bss_place_block(bss_examination* exam, double frame);
/* Returns false if the alignment has changed so much that the block must be examined again. */
bool bss_examine(bss_examination* exam);
void bss_note_jump(bss_examination* exam);
