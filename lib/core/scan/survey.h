/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keeps track of every transmission in a band, block by block. The Scanner and the Separator's
 * method "band" differ only in how they deliver what this finds.
 *
 * Each block is decided from a window of one block before it and two after:
 *   bands      which of them hold more than noise
 *   findings   who is on in each, when, from where, and with what spectrum
 *   tracks     joins that to what was known */
#pragma once

#include "base/coverage.h"
#include "detect/occupancy.h"
#include "scan/tracks.h"

enum { BSS_BLOCKS_AHEAD = 2, BSS_MOST_BLOCK_ROWS = 32 };

typedef struct {
    size_t bins, rows; /* of the waterfall, and in a block */
} bss_survey_shape;

/* The finest whose lag is at most this many samples, if there is one. */
bss_survey_shape bss_survey_shape_within(double lag);

static inline size_t bss_block_frames(bss_survey_shape shape)
{
    return shape.rows * shape.bins / 2;
}

/* How far the input must be known past the first sample of a block. */
static inline size_t bss_survey_lag(bss_survey_shape shape)
{
    return (BSS_BLOCKS_AHEAD + 1) * bss_block_frames(shape) + shape.bins / 2;
}

typedef struct bss_finder bss_finder;

typedef struct {
    bss_survey_shape shape;
    bss_waterfall waterfall;
    bss_floor floor;
    bss_occupancy occupancy;
    bss_finder* finder;
    bss_tracks tracks;

    double low, high; /* the band that is wanted, in cycles a sample */
    bss_span input;   /* the samples that there are; set its end once that is known */
    bss_span filled;  /* those that are no padding on any antenna */
    bss_span block;   /* the samples last decided */
    int64_t marked;   /* blocks */
    double edge;      /* cycles a sample at each side that are not looked at */
    bool one_sided;   /* the input is real, so its negative frequencies are only a mirror */
    bss_occupied_band bands[BSS_MOST_BANDS];
    size_t band_count;
    bool frozen; /* the tracks stay as they are */

    bss_signals tuned; /* room for the whole window */
    bool* held;        /* for each bin: whether a transmission is known to be on there */
} bss_band_survey;

void bss_band_survey_init(bss_band_survey* survey, bss_arena* arena, size_t antennas,
                          bss_survey_shape shape, bss_workers* workers);

/* Begins a new stream, with a shape no larger than the first. Transmitters keep their labels. */
void bss_band_survey_restart(bss_band_survey* survey, bss_survey_shape shape);

/* In cycles a sample. A bandwidth of 0 is everything. */
void bss_band_survey_select(bss_band_survey* survey, double offset, double bandwidth);
bool bss_band_survey_wants(const bss_band_survey* survey, const bss_track* track);

/* Decides the next block, if the reel reaches far enough or is `all` that there will be for it. */
bool bss_band_survey_advance(bss_band_survey* survey, const bss_reel* reel, bool all);

/* For when each antenna is taken so many samples later than it was. The next block has its window's
 * samples read again, from one block and one row before it. */
void bss_band_survey_realign(bss_band_survey* survey, const double* changes);

/* The samples that every antenna has, from the start of a row. */
bss_span bss_band_survey_common(const bss_band_survey* survey);

/* The bins that are searched. */
bss_span bss_band_survey_bins(const bss_band_survey* survey);

/* Keeps to what an aligner covers, in a stream whose frame `origin` is the survey's first. */
void bss_band_survey_cover(bss_band_survey* survey, bss_coverage coverage, uint64_t origin);

/* Notes the zeros with which an aligner has padded some antennas at the input's start or end. */
void bss_band_survey_find_padding(bss_band_survey* survey, const bss_reel* reel);

/* After the radio has lost samples or been retuned. */
void bss_band_survey_mark_break(bss_band_survey* survey);

/* A track's signature at the antennas themselves, of length 1 and with its first entry real.
 * Returns its power on the average antenna. */
double bss_band_survey_signature(const bss_band_survey* survey, const bss_track* track,
                                 bss_signature* signature);

/* Cycles a sample, at a bin with its fraction. */
static inline double bss_band_survey_offset(const bss_band_survey* survey, double bin)
{
    return bin / (double)survey->shape.bins - 0.5;
}
