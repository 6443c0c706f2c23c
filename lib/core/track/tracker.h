/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follows a lock from window to window, with a Kalman filter for each leak and delay.
 *
 * A steady channel is averaged for ever longer. Motion and drift get states of their own only
 * once the innovations call for them, so what is not there costs no accuracy. */
#pragma once

#include "track/errors.h"

/* Windows without a surprise, after which a channel counts as calm. */
enum { BSS_SETTLING_WINDOWS = 7 };

/* Moves the lock to the middle of the next window, and widens its uncertainties for the wait. */
void bss_track_predict(bss_lock* lock, double frame);

/* Takes in that window's errors. Returns whether they were a surprise; `patience`, 1 or more,
 * scales how large they must be for that. */
bool bss_track_update(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited,
                      double patience);

/* Radians a frame, roughly. */
double bss_track_speed(const bss_lock* lock);

/* Whether the channel turns by more in a window than a straight line follows well: 0.1 radians. */
static inline bool bss_track_is_fast(const bss_lock* lock)
{
    return bss_track_speed(lock) * (double)bss_lock_span(lock) > 0.1;
}

/* Tuned samples. A whole delay is left alone until it is wrong by more: a leak of -50 dB or so. */
#define BSS_NEGLIGIBLE_DELAY 0.006

/* Of a sample clock before anything is known of it: (20 ppm)^2. */
#define BSS_DRIFT_PRIOR 4e-10
