/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/supervisor.h"

#include "base/numbers.h"
#include "track/carriers.h"
#include "track/change.h"
#include "track/tracker.h"

enum { CHECK_FRAMES = 4096, FEWEST_SAMPLES = 512, LONGEST_WIDE_BACKOFF = 1 << 21 };
enum { LONGEST_REST = 32768 }; /* tuned samples between measurements, or acquisitions that fail */
enum { SHORT_OUTPUT_WINDOWS = 32 }; /* windows times sources, before averages take long ones */

/* Radians that a moving channel may turn between measurements. */
static const double most_turn = 0.04;

static size_t check_frames(const bss_lock* lock)
{
    return BSS_CHECK_SAMPLES * lock->band.decimation;
}

size_t bss_supervisor_need(const bss_supervisor* self, uint64_t position)
{
    const bss_lock* lock = &self->lock;
    const bool is_due = position >= self->next_check && !self->frozen;
    size_t frames = CHECK_FRAMES;
    if (self->phase == BSS_ACQUIRING) {
        frames = self->first_span;
    } else if (is_due && self->phase == BSS_CHECKING) {
        frames = 2 * bss_lock_span(lock) + check_frames(lock);
    } else if (is_due && position >= self->next_measurement) {
        frames = bss_lock_span(lock);
    } else if (is_due) {
        frames = bss_max(frames, check_frames(lock));
    }
    frames = bss_min(bss_max(frames, bss_echoes_need(&self->echoes, position)),
                     self->patience[position > 0]);
    return bss_max(frames +
                       bss_alignment_lead(&lock->alignment, self->work.channels, (double)position),
                   self->wanted);
}

void bss_observe_channels(bss_supervisor* supervisor, bss_stretch stretch, bss_lock* lock)
{
    const bss_workspace* work = &supervisor->work;
    const bss_signals window =
        bss_signals_view(work->type, stretch.window->in, work->channels, stretch.window->frames);
    const bss_signals raw =
        bss_signals_part(&window, bss_min((size_t)stretch.offset, window.frames), stretch.frames);
    bss_observe_offsets(&supervisor->dc, work->estimator.samples, &raw);
    for (size_t c = 0; c < work->channels; c++) {
        lock->alignment.channel[c].dc = supervisor->dc.found ? supervisor->dc.mean[c] : 0;
        supervisor->health[c].clipping =
            bss_is_clipping(&work->viewer.aligner, raw.at[c], raw.frames);
    }
}

typedef enum { CALM, SURPRISED, LOST } verdict;

/* Tracks the lock through one stretch, unless it is lost there and may start again. */
static verdict track(bss_supervisor* self, bss_lock* lock, bss_stretch stretch, bool may_lose)
{
    /* A whole recording fitted at once is meant to have one matrix. */
    static const double batch_patience = 4;
    bss_workspace* work = &self->work;
    const double waited = bss_middle_of(stretch) - lock->alignment.epoch;
    const double patience = self->exactly && self->phase == BSS_ACQUIRING ? batch_patience : 1;
    bss_errors errors;
    bss_quality quality;
    bss_track_predict(lock, bss_middle_of(stretch));
    const bss_signals view = bss_view_of(work, lock, stretch);
    bss_probe_run(work->probe, &lock->model, &view, lock->band.decimation);
    bss_measure_errors(work->probe, lock, &errors);
    bss_assess(&work->assessor, work->probe, &lock->model, &quality);
    if (may_lose && bss_lock_is_lost(lock, &work->probe->evidence, &errors, &quality)) {
        return LOST;
    }
    bss_measure_delays(work->probe, lock, &errors);
    const bool surprised = bss_track_update(lock, work->probe, &errors, waited, patience);
    bss_lock_average(lock, &work->probe->evidence, &quality, errors.variance);
    return surprised ? SURPRISED : CALM;
}

static bool any_channel_has_changed(const bss_supervisor* self, const bss_lock* lock,
                                    const bss_window* window, size_t from)
{
    const bss_stretch checked = {window, (ptrdiff_t)from, BSS_CHECK_SAMPLES};
    bool changed = false;
    for (size_t c = 0; c < self->work.channels; c++) {
        changed |= bss_channel_has_changed(&self->work.viewer.aligner, &lock->alignment, checked, c,
                                           &self->health[c]);
    }
    return changed;
}

/* Averages over the rest of the window for as long as the channel holds still. Returns where that
 * ended. */
static uint64_t average_ahead(bss_supervisor* self, bss_lock* lock, const bss_window* window,
                              bool* moves)
{
    uint64_t end = (uint64_t)lock->seen_to;
    const size_t span = lock->span;
    self->held_ahead = true;
    for (size_t windows = 1; !lock->model.moving && lock->model.sources > 0; windows++) {
        /* Longer windows cost less, once the short ones have shown a calm channel. One also takes
         * in a remainder, too short to judge alone. */
        const bool is_last =
            window->position + window->frames < end + 2 * span * lock->band.decimation;
        lock->span =
            is_last || self->exactly || windows * lock->model.sources > SHORT_OUTPUT_WINDOWS
                ? BSS_LONG_SPAN
                : span;
        const bss_stretch stretch =
            bss_stretch_of(&self->work, lock, window, (ptrdiff_t)(end - window->position), 0);
        if (stretch.frames < FEWEST_SAMPLES * lock->band.decimation ||
            any_channel_has_changed(self, lock, window,
                                    (size_t)stretch.offset + stretch.frames - BSS_CHECK_SAMPLES)) {
            break;
        }
        self->trial = *lock;
        self->held_ahead = track(self, lock, stretch, true) != LOST;
        if (!self->held_ahead || lock->model.moving) {
            *moves = self->held_ahead;
            *lock = self->trial;
            break;
        }
        end = window->position + (uint64_t)stretch.offset + stretch.frames;
    }
    lock->span = span;
    return end;
}

static uint64_t back_off(uint64_t before, bool again, uint64_t least, uint64_t most)
{
    return again ? bss_min(bss_max(2 * before, least), most) : 0;
}

static void schedule_retries(bss_supervisor* self, uint64_t position, bool searched_wide)
{
    bool unrelated = false;
    for (size_t c = 0; c < self->work.channels; c++) {
        unrelated |= self->health[c].state == BSS_CHANNEL_UNRELATED;
    }
    const size_t decimation = self->fresh.band.decimation;
    const bool soon_again =
        self->phase != BSS_ACQUIRING &&
        position < self->next_acquisition + 2 * (uint64_t)BSS_SHORT_SPAN * decimation;
    self->backoff =
        back_off(self->backoff, soon_again, check_frames(&self->fresh), LONGEST_REST * decimation);
    self->next_acquisition = position + self->backoff;
    if (searched_wide) {
        self->wide_backoff =
            back_off(self->wide_backoff, unrelated && self->fresh.model.sources > 0,
                     BSS_SEARCH_FRAMES, LONGEST_WIDE_BACKOFF);
        self->next_wide_search = position + self->wide_backoff;
    }
}

/* What has been measured needs no quick tests, but for arrivals outside a tuned band. */
static void measured_up_to(bss_supervisor* self, const bss_lock* lock, uint64_t first, uint64_t end)
{
    self->next_measurement = self->next_source_check = end;
    self->next_check = lock->band.decimation > 1 ? bss_min(first + BSS_CHECK_SAMPLES, end) : end;
}

/* Puts a fresh lock in the place of the old, with each source on the port that it had. */
static void adopt(bss_supervisor* self, const bss_window* window, size_t offset)
{
    bss_lock* fresh = &self->fresh;
    const double fitted_at = fresh->alignment.epoch;
    bool moves = fresh->model.moving;
    const uint64_t end = bss_max(average_ahead(self, fresh, window, &moves), window->position + 1);
    measured_up_to(self, fresh, window->position + offset, end);
    for (size_t j = 0; j < fresh->model.sources; j++) {
        bss_lock_scale_source(fresh, j, sqrt(fresh->stats[j].level));
    }
    bss_lock_move_to(&self->lock,
                     fmin(fitted_at, self->lock.alignment.epoch +
                                         (double)(LONGEST_REST * self->lock.band.decimation)));
    bss_echoes_consider(&self->echoes, &self->work, fresh,
                        (bss_stretch){window, (ptrdiff_t)offset, BSS_MULTITAP_WINDOW}, moves,
                        &self->trial);
    bss_remember_ports(&self->ports, &self->lock);
    bss_assign_ports(&self->ports, fresh);
    self->relocks += self->lock.model.sources > 0;
    self->acquisitions++;
    const bool differ = bss_delays_differ(&fresh->alignment, &self->lock.alignment);
    self->realigned_at = differ ? window->position : self->realigned_at;
    self->was_realigned = fresh->model.sources == self->lock.model.sources && differ;
    self->lock = *fresh;
    bss_echoes_adopt(&self->echoes, &self->lock);
    self->phase = BSS_LOCKED;
}

/* Where the fit's own errors outweigh the noise, the start is worth a longer wait. */
static size_t frames_worth_having(const bss_supervisor* self, const bss_window* window)
{
    const bss_lock* lock = &self->fresh;
    const size_t most = self->longest_start;
    if (window->position > 0 || window->last || lock->model.sources < 2 ||
        2 * window->frames > most) {
        return 0;
    }
    double shares[BSS_MAX_CHANNELS];
    bool pays = true;
    bss_lock_shares(lock, shares);
    for (size_t j = 0; j < lock->model.sources; j++) {
        pays &=
            bss_lock_leak_variance(lock, j) * (double)bss_lock_span(lock) / (double)window->frames >
            1 - shares[j];
    }
    return pays ? most : 0;
}

static void acquire(bss_supervisor* self, const bss_window* window, size_t offset)
{
    const bss_acquisition acquisition = {
        .window = window,
        .offset = offset,
        .before = &self->lock,
        .sources = self->ports.fixed ? self->ports.count : 0,
        .exactly = self->ports.fixed && self->exactly,
        .patience = window->last ? 0 : bss_min(self->patience[window->position > 0], self->reach),
        .search_patience = window->last ? 0 : self->reach,
        .search_wide = window->position >= self->next_wide_search,
        .first_span = self->phase == BSS_ACQUIRING ? self->first_span : 0,
    };
    const bss_dc_offsets dc = self->dc;
    const bss_stretch ahead = {window, (ptrdiff_t)offset, window->frames - offset};
    const bss_channel_list live = bss_find_live_channels(&self->work.viewer.aligner, window, offset,
                                                         self->work.most_delay, self->health);
    bss_observe_channels(self,
                         bss_gapless_stretch(&self->work.viewer.aligner, &(bss_alignment){0}, &live,
                                             ahead, ahead.frames),
                         &self->lock);
    self->wanted = bss_acquire(&self->work, &acquisition, self->health, &self->fresh, &self->trial);
    self->wanted = self->wanted ? self->wanted : frames_worth_having(self, window);
    bss_keep_carriers(&self->lock);
    if (self->wanted > 0) {
        self->dc = dc;
        return;
    }
    schedule_retries(self, window->position, acquisition.search_wide);
    self->revision++;
    self->rest = 0;
    self->must_acquire = false;
    if (self->fresh.live.count <
        bss_min(self->lock.live.count,
                bss_max(bss_min(bss_lock_active(&self->lock), self->ports.count), 1))) {
        self->phase = BSS_HOLDING;
        self->next_check = window->position + bss_min(CHECK_FRAMES, window->frames);
    } else {
        adopt(self, window, offset);
    }
}

/* Lets the old lock serve up to the first frames that differ, and has those measured afresh. */
static void suspect(bss_supervisor* self, const bss_window* window, size_t frames)
{
    const bool locked = self->phase != BSS_HOLDING;
    const size_t step = check_frames(&self->lock);
    const size_t arrival =
        locked ? bss_find_arrival(&self->work, &self->lock, (bss_stretch){window, 0, frames})
               : frames;
    size_t from = 0;
    while (from < arrival && !any_channel_has_changed(self, &self->lock, window, from) &&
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
    measured_up_to(self, &self->lock, window->position + offset, window->position + frames);
    if (stretch.frames < FEWEST_SAMPLES * self->lock.band.decimation) {
        return true;
    }
    bss_lock* tracked = &self->trial;
    const bss_dc_offsets dc = self->dc;
    *tracked = self->lock;
    bss_observe_channels(self, stretch, tracked);
    bss_keep_carriers(tracked);
    const verdict found = track(self, tracked, stretch, window->position >= self->next_acquisition);
    if (found == LOST) {
        self->dc = dc;
        return false;
    }
    self->lock = *tracked;
    self->revision++;
    self->rest =
        back_off(self->rest, found == CALM && tracked->calm_windows >= BSS_SETTLING_WINDOWS,
                 bss_lock_span(tracked), LONGEST_REST * tracked->band.decimation);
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
    const size_t frames = bss_min(bss_min(CHECK_FRAMES, window->frames), self->patience[1]);
    const bool may_acquire = window->position >= self->next_acquisition;
    const bool locked = self->phase == BSS_LOCKED;
    if (may_acquire &&
        any_channel_has_changed(self, lock, window, frames - bss_min(frames, BSS_CHECK_SAMPLES))) {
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
        const size_t length = check_frames(lock);
        const bss_stretch last = {window, (ptrdiff_t)(frames - bss_min(frames, length)), length};
        const bool changed = bss_sources_have_changed(&self->work, lock, last);
        self->next_source_check = window->position + 1 + (lock->band.decimation - 1) * CHECK_FRAMES;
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
                              : bss_min(check_frames(&self->lock), window->frames / 2);
    if (window->frames < offset + FEWEST_SAMPLES) {
        self->next_check = UINT64_MAX;
        return;
    }
    const bool must = self->wanted > 0 || self->must_acquire || self->lock.live.count == 0 ||
                      any_channel_has_changed(self, &self->lock, window, offset);
    if (!must && measure(self, window, offset)) {
        self->phase = BSS_LOCKED;
        return;
    }
    self->next_check = window->position;
    acquire(self, window, offset + spread_of_delays(&self->lock, (window->frames - offset) / 2));
}

size_t bss_supervise(bss_supervisor* self, const bss_window* window)
{
    if (self->phase == BSS_ACQUIRING) {
        acquire(self, window, 0);
    } else if (self->frozen) {
        return window->frames;
    } else if (window->break_at != UINT64_MAX && window->break_at > self->last_break &&
               self->phase == BSS_LOCKED && window->break_at < window->position + CHECK_FRAMES) {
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
