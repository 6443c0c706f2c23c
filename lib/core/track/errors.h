/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The errors of a lock that one window shows, each with its variance. */
#pragma once

#include "track/lock.h"

typedef struct {
    size_t outputs, sources;
    double frames;
    bss_matrix leak, motion;   /* the leak at the middle of the window, and its change a frame */
    bss_table variance;        /* of the leak */
    double scatter;            /* in this window, as in the lock */
    double inflation;          /* by which the lock's scatter has raised the variances */
    double rate_variance;      /* of anything's change a frame, over that of the thing itself */
    bss_channel_errors delays; /* to add to the alignment's */
    bss_channel_frame frame;   /* the model, for the channels before whitening */
} bss_errors;

static inline bool bss_next_leak(const bss_errors* errors, size_t* i, size_t* j)
{
    return bss_next_off_diagonal(errors->outputs, errors->sources, i, j);
}

/* In the window on which the probe has run this lock. The probe keeps the evidence. */
void bss_measure_errors(bss_probe* probe, const bss_lock* lock, bss_errors* errors);
/* Adds `delays` to those, once. */
void bss_measure_delays(bss_probe* probe, const bss_lock* lock, bss_errors* errors);

/* Adds `steps` to the delays, and to the leak what that does to the phase of off-centre sources. */
void bss_step_delays(bss_lock* lock, const bss_probe* probe, const double* steps,
                     bss_errors* errors);

/* The mean of |entry|^2 / variance over the leaks. */
double bss_mean_chi_squared(const bss_errors* errors, const bss_matrix* matrix,
                            double variance_factor);

/* The mean of that which chance will not reach. */
double bss_chance_limit(const bss_errors* errors, bss_sample_type type);

/* If the model's motion is nothing but channels spinning, hands it to their oscillators. */
void bss_move_spin_to_channels(bss_lock* lock, const bss_probe* probe, const bss_errors* errors);
