/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Between a receiver's samples and the maps' steps.
 *
 * An oversampled input is interpolated onto a grid with a whole number of points a step, and an
 * equaliser reads one value a step from it. The way back is the pulse with which steps were sent.
 * Timing, equaliser and pulse are all fitted to the decoded steps, so no pulse shape is assumed. */
#pragma once

#include "chaos/model.h"
#include "dsp/interpolator.h"

enum {
    BSS_CLOCK_MAX_OVERSAMPLING = 32,
    BSS_CLOCK_EQUALISER_STEPS = 3, /* on each side */
    BSS_CLOCK_EQUALISER_TAPS = 2 * 48 + 1,
    BSS_CLOCK_PULSE_STEPS = 24, /* on each side */
    BSS_CLOCK_PULSE_TERMS = 2 * BSS_CLOCK_PULSE_STEPS + 2
};

/* Samples of the stream, from `position` on. */
typedef struct {
    const float* samples;
    size_t count;
    uint64_t position;
} bss_span;

/* Samples first to end - 1 of a span. */
typedef struct {
    size_t first, end;
} bss_range;

/* Taps run outwards from the middle: 0, +1, -1, +2, -2 and so on. */
typedef struct {
    size_t oversampling; /* 1 when each sample is a step; nothing else then applies */
    double period;       /* samples a step */
    double phase;        /* the position in the stream at which some step is read */
    double centre;       /* the input's mean, which passes the equaliser unchanged */
    double lag;          /* samples by which a step's true instant follows its reading */
    size_t equaliser_taps, pulse_terms;
    float equaliser[BSS_CLOCK_EQUALISER_TAPS];
    /* For each grid phase: the weight of a sinc's endless tail, and then the taps. */
    float pulse[BSS_CLOCK_MAX_OVERSAMPLING][BSS_CLOCK_PULSE_TERMS];
} bss_step_clock;

/* Working memory. It remembers the last reading, to which the functions after it refer. */
typedef struct {
    bss_interpolator sinc;
    double gram[BSS_CLOCK_EQUALISER_TAPS * BSS_CLOCK_EQUALISER_TAPS];
    float* grid;          /* point 0 is the first step; a few steps lie before it */
    float* rendered;      /* laid out like the grid, but from half a step before the first */
    float* padded;        /* a value a step, with BSS_CLOCK_PULSE_STEPS zeros on each side */
    float *tail, *column; /* a value a step */

    /* The last reading. */
    double first, period, lag; /* in samples of the span */
    uint64_t position;
    size_t count, steps;
} bss_step_sampler;

/* For spans of up to `capacity` samples; paths need as many steps, and BSS_CLOCK_SPARE more. */
bss_step_sampler* bss_step_sampler_take(bss_arena* arena, size_t capacity);
enum { BSS_CLOCK_SPARE = 8 };

/* A clock that reads the input as it is, with no equaliser. */
void bss_clock_start(bss_step_clock* clock, double period, double phase);

/* Fills the path's mixture with the steps that lie in the range. */
void bss_clock_read(bss_step_sampler* sampler, const bss_step_clock* clock, const bss_span* span,
                    bss_range range, bss_chaos_path* path);

/* The samples that belong to these steps of the last reading. */
bss_range bss_clock_samples_of(const bss_step_sampler* sampler, bss_range steps);

/* Corrects phase and period from the residual of these steps, where the evidence is clear.
 * Returns whether it was. */
bool bss_clock_retime(const bss_step_sampler* sampler, bss_step_clock* clock,
                      const bss_chaos_path* path, bss_range steps);

/* Moves the grid onto whole samples, where pulses with sharp edges need no interpolation.
 * The steps stay the same, and the equaliser must be fitted next. */
void bss_clock_snap(bss_step_sampler* sampler, bss_step_clock* clock, const bss_span* span);

void bss_clock_fit_equaliser(bss_step_sampler* sampler, bss_step_clock* clock,
                             const bss_chaos_path* path);

static inline ptrdiff_t bss_tap_offset(size_t tap)
{
    return tap % 2 ? (ptrdiff_t)(tap + 1) / 2 : -(ptrdiff_t)tap / 2;
}
