/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The supervisor's measurements, which both keeping a lock and finding a new one take. */
#pragma once

#include "base/numbers.h"
#include "track/change.h"
#include "track/supervisor.h"

enum { BSS_CHECK_FRAMES = 4096 };
/* Tuned samples: the fewest to measure, and the most between measurements or failed acquisitions.
 */
enum { BSS_FEWEST_MEASURED = 512, BSS_LONGEST_REST = 32768 };

static inline size_t bss_check_frames(const bss_lock* lock)
{
    return BSS_CHECK_SAMPLES * lock->band.decimation;
}

static inline uint64_t bss_back_off(uint64_t before, bool again, uint64_t least, uint64_t most)
{
    return again ? bss_min(bss_max(2 * before, least), most) : 0;
}

/* Updates the DC offsets in a lock, and which channels clip, from some raw frames. */
void bss_observe_channels(bss_supervisor* supervisor, bss_stretch stretch, bss_lock* lock);

typedef enum { BSS_CALM, BSS_SURPRISED, BSS_LOST } bss_lock_verdict;

/* Tracks the lock through one stretch, unless it is lost there and may start again. */
bss_lock_verdict bss_track_stretch(bss_supervisor* self, bss_lock* lock, bss_stretch stretch,
                                   bool may_lose);

bool bss_any_channel_has_changed(const bss_supervisor* self, const bss_lock* lock,
                                 const bss_window* window, size_t from);

/* What has been measured needs no quick tests, but for arrivals outside a tuned band. */
void bss_measured_up_to(bss_supervisor* self, const bss_lock* lock, uint64_t first, uint64_t end);
