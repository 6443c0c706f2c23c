/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Recovers sources of known direction from a spectrogram, with a Wiener filter for each cell.
 *
 * The sources' variances in each cell are found by MacKay's fixed-point iteration, averaged over
 * neighbouring cells. Where more sources could explain a cell than there are antennas, a hopper
 * that is plainly on another frequency at the time gives way to one that is not. */
#pragma once

#include "base/workers.h"
#include "sparse/cells.h"
#include "sparse/hop_directions.h"

enum { BSS_MOST_AVERAGED_SLICES = 5 };

typedef struct {
    int passes;
    size_t slices;  /* over which variances are averaged; odd */
    size_t reach;   /* the bins on each side, likewise */
    bool exclusive; /* whether hoppers give way as described above */
} bss_hop_filter_plan;

/* One thread's rows, for each source. */
typedef struct {
    float *shares, *scratch;
    float *powers, *determined; /* for the slices being averaged */
} bss_hop_filter_rows;

typedef struct {
    bss_cell_model model;
    bss_hop_filter_plan plan;
    const bss_spectrogram* spectrogram;
    float least_peaks[BSS_MAX_SOURCES]; /* below which a narrow source counts as silent */
    bss_workers* workers;
    bss_hop_filter_rows rows[BSS_MOST_THREADS];
    int pass;
    /* These have a row for each slice and source. `real` also holds each pass's new variances. */
    float *variances, *real, *imaginary;
} bss_hop_filter;

void bss_hop_filter_init(bss_hop_filter* filter, bss_arena* arena, size_t sources,
                         size_t most_frames, size_t threads);

/* Fills filter->real and filter->imaginary. */
void bss_hop_filter_run(bss_hop_filter* filter, const bss_spectrogram* spectrogram,
                        const bss_hop_directions* directions, bss_hop_filter_plan plan);

static inline float* bss_hop_filter_row(const bss_hop_filter* filter, float* rows, size_t slice,
                                        size_t source)
{
    return bss_spectrogram_row(filter->spectrogram, rows, slice * filter->model.sources + source);
}

/* Takes from a slice's rows the skirts that lie far below each one's peak. */
void bss_hop_filter_drop_skirts(bss_hop_filter* filter, size_t slice);
