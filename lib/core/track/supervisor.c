/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/supervisor.h"

#include "base/numbers.h"
#include "track/carriers.h"
#include "track/observe.h"
#include "track/relock.h"
#include "track/tracker.h"

/* Radians that a moving channel may turn between measurements. */
static const double most_turn = 0.04;

size_t bss_supervisor_need(const bss_supervisor* self, uint64_t position)
{
    const bss_lock* lock = &self->lock;
    const bool is_due = position >= self->next_check && !self->frozen;
    size_t frames = BSS_CHECK_FRAMES;
    if (self->phase == BSS_ACQUIRING) {
        frames = self->first_span;
    } else if (is_due && self->phase == BSS_CHECKING) {
        frames = 2 * bss_lock_span(lock) + bss_check_frames(lock);
    } else if (is_due && position >= self->next_measurement) {
        frames = bss_lock_span(lock);
    } else if (is_due) {
        frames = bss_max(frames, bss_check_frames(lock));
    }
    frames = bss_min(bss_max(frames, bss_echoes_need(&self->echoes, position)),
                     self->patience[position > 0]);
    return bss_max(frames +
                       bss_alignment_lead(&lock->alignment, self->work.channels, (double)position),
                   self->wanted);
}

/* Lets the old lock serve up to the first frames that differ, and has those measured afresh. */
static void suspect(bss_supervisor* self, const bss_window* window, size_t frames)
{
    const bool locked = self->phase != BSS_HOLDING;
    const size_t step = bss_check_frames(&self->lock);
    const size_t arrival =
        locked ? bss_find_arrival(&self->work, &self->lock, (bss_stretch){window, 0, frames})
               : frames;
    size_t from = 0;
    while (from < arrival && !bss_any_channel_has_changed(self, &self->lock, window, from) &&
           !(locked && bss_sources_have_changed(&self->work, &self->lock,
                                                (bss_stretch){window, (ptrdiff_t)from, step}))) {
        from += step;
    }
    from = bss_min(from, arrival);
    self->phase = BSS_CHECKING;
    self->next_check = window->position + (from < frames ? from : frames / 2);
}

/* Returns false if the lock was lost. */
static bool measure(bss_supervisor* self, const bss_window* window, size_t offset)
{
    const bss_stretch stretch =
        bss_stretch_of(&self->work, &self->lock, window, (ptrdiff_t)offset, 0);
    const size_t frames = bss_max((size_t)stretch.offset + stretch.frames, BSS_CHECK_SAMPLES);
    bss_measured_up_to(self, &self->lock, window->position + offset, window->position + frames);
    if (stretch.frames < BSS_FEWEST_MEASURED * self->lock.band.decimation) {
        return true;
    }
    bss_lock* tracked = &self->trial;
    const bss_dc_offsets dc = self->dc;
    *tracked = self->lock;
    bss_observe_channels(self, stretch, tracked);
    bss_keep_carriers(tracked);
    const bss_lock_verdict found =
        bss_track_stretch(self, tracked, stretch, window->position >= self->next_acquisition);
    if (found == BSS_LOST) {
        self->dc = dc;
        return false;
    }
    self->lock = *tracked;
    self->revision++;
    self->rest =
        bss_back_off(self->rest, found == BSS_CALM && tracked->calm_windows >= BSS_SETTLING_WINDOWS,
                     bss_lock_span(tracked), BSS_LONGEST_REST * tracked->band.decimation);
    if (tracked->model.moving) {
        self->rest = (uint64_t)bss_clamp(
            most_turn / bss_track_speed(tracked) - (double)stretch.frames, 0, (double)self->rest);
    }
    self->next_measurement += self->rest;
    return true;
}

static void check(bss_supervisor* self, const bss_window* window)
{
    const bss_lock* lock = &self->lock;
    const size_t frames = bss_min(bss_min(BSS_CHECK_FRAMES, window->frames), self->patience[1]);
    const bool may_acquire = window->position >= self->next_acquisition;
    const bool locked = self->phase == BSS_LOCKED;
    if (may_acquire && bss_any_channel_has_changed(self, lock, window,
                                                   frames - bss_min(frames, BSS_CHECK_SAMPLES))) {
        suspect(self, window, frames);
    } else if (locked && self->wide_backoff > 0 && window->position >= self->next_wide_search) {
        self->phase = BSS_CHECKING;
        self->must_acquire = true;
    } else if (locked && window->position >= self->next_measurement) {
        if (!measure(self, window, 0)) {
            suspect(self, window, bss_min(bss_lock_span(lock), window->frames));
        }
    } else if (locked && may_acquire &&
               bss_find_arrival(&self->work, lock, (bss_stretch){window, 0, frames}) < frames) {
        /* What has come may lie outside the band that a measurement sees. */
        self->must_acquire = lock->band.decimation > 1;
        suspect(self, window, frames);
    } else if (locked && window->position >= self->next_source_check) {
        /* A narrow signal takes longer to show a change. */
        const size_t length = bss_check_frames(lock);
        const bss_stretch last = {window, (ptrdiff_t)(frames - bss_min(frames, length)), length};
        const bool changed = bss_sources_have_changed(&self->work, lock, last);
        self->next_source_check =
            window->position + 1 + (lock->band.decimation - 1) * BSS_CHECK_FRAMES;
        self->next_measurement = changed ? window->position : self->next_measurement;
        self->next_check = window->position + (changed ? 0 : frames);
    } else {
        self->next_check = window->position + frames;
        const bool is_unseen = window->position + self->rest >= self->next_measurement;
        if (locked && is_unseen && bss_offsets_are_rough(&self->dc)) {
            bss_observe_channels(self, (bss_stretch){window, 0, frames}, &self->lock);
            bss_keep_carriers(&self->lock);
        }
    }
}

/* A change to all the raw channels at once reaches the aligned ones over this many frames. */
static size_t spread_of_delays(const bss_lock* lock, size_t most)
{
    double least = 0;
    double greatest = 0;
    for (size_t i = 0; i < lock->live.count; i++) {
        least = fmin(least, lock->alignment.channel[lock->live.at[i]].delay);
        greatest = fmax(greatest, lock->alignment.channel[lock->live.at[i]].delay);
    }
    return bss_min((size_t)(greatest - least), bss_min(most, 2 * (size_t)BSS_SHORT_SPAN));
}

/* The change may lie anywhere in the first frames that differ, so the new window begins after them.
 */
static void settle(bss_supervisor* self, const bss_window* window)
{
    const size_t offset = self->must_acquire
                              ? BSS_CHECK_SAMPLES
                              : bss_min(bss_check_frames(&self->lock), window->frames / 2);
    if (window->frames < offset + BSS_FEWEST_MEASURED) {
        self->next_check = UINT64_MAX;
        return;
    }
    /* Zeros on every channel teach nothing, and would make the noise after them a burst. */
    const size_t silence =
        bss_silent_frames(&self->work.viewer.aligner, &self->lock.alignment, &self->lock.live,
                          (bss_stretch){window, (ptrdiff_t)offset, window->frames - offset});
    if (silence >= BSS_CHECK_SAMPLES && offset + silence < window->frames && self->wanted == 0) {
        self->next_check = window->position + offset + silence;
        return;
    }
    const bool must = self->wanted > 0 || self->must_acquire || self->lock.live.count == 0 ||
                      bss_any_channel_has_changed(self, &self->lock, window, offset);
    if (!must && measure(self, window, offset)) {
        self->phase = BSS_LOCKED;
        return;
    }
    self->next_check = window->position;
    bss_relock(self, window, offset + spread_of_delays(&self->lock, (window->frames - offset) / 2));
}

size_t bss_supervise(bss_supervisor* self, const bss_window* window)
{
    if (self->phase == BSS_ACQUIRING) {
        bss_relock(self, window, 0);
    } else if (self->frozen) {
        return window->frames;
    } else if (window->break_at != UINT64_MAX && window->break_at > self->last_break &&
               self->phase == BSS_LOCKED &&
               window->break_at < window->position + BSS_CHECK_FRAMES) {
        self->last_break = self->next_check = window->break_at;
        self->next_acquisition = self->next_wide_search = 0;
        self->phase = BSS_CHECKING;
    } else if (window->position >= self->next_check) {
        (self->phase == BSS_CHECKING ? settle : check)(self, window);
    } else {
        bss_echoes_follow(&self->echoes, &self->work, &self->lock, window);
        return (size_t)bss_min(self->next_check - window->position, window->frames);
    }
    return 0;
}

void bss_supervisor_restart(bss_supervisor* supervisor)
{
    supervisor->phase = BSS_ACQUIRING;
    supervisor->lock.model.sources = 0;
    supervisor->echoes.in_use = false;
    supervisor->wanted = supervisor->next_wide_search = 0;
}
