/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/supervisor.h"

#include "base/numbers.h"
#include "track/tracker.h"
#include "track/watch.h"

enum {
    GLANCE_EVERY = 4096,
    LONGEST_REST = 32768, /* frames between looks, so a fault that no glance shows is soon found */
    LONGEST_BACKOFF = 32768,
    LONGEST_WIDE_BACKOFF = 1 << 21,
    RELOCK_FRAMES = BSS_SEARCH_FRAMES + BSS_SHORT_SPAN,
    FEWEST_FRAMES = 512,
    CALM_WINDOWS = 6, /* before it rests at all */
    MARGIN = 64,
    BATCH_SPAN = BSS_LONG_SPAN
};

/* Radians that a moving channel may turn between looks. */
static const double most_turn = 0.04;
/* A whole recording fitted at once is meant to have one matrix. */
static const double batch_patience = 4;

size_t bss_supervisor_need(const bss_supervisor* supervisor, uint64_t position)
{
    const bss_supervisor* self = supervisor;
    double ahead = 0;
    for (size_t i = 0; i < self->lock.live.count; i++) {
        ahead = fmax(ahead, bss_alignment_delay(&self->lock.alignment, self->lock.live.at[i],
                                                (double)position));
    }
    size_t frames = GLANCE_EVERY;
    if (self->phase == BSS_STARTING) {
        frames = self->first_frames;
    } else if (position >= self->next_glance && self->phase == BSS_SUSPECT) {
        frames = bss_max(RELOCK_FRAMES, self->lock.span + BSS_GLANCE_FRAMES);
    } else if (position >= self->next_glance && position >= self->next_look) {
        frames = self->lock.span;
    }
    frames = bss_max(frames, bss_echoes_need(&self->echoes, position));
    return bss_max(frames + (size_t)ahead + MARGIN,
                   self->starved ? bss_acquisition_reach(&self->tools) : 0);
}

static uint64_t end_of(bss_stretch stretch)
{
    return stretch.window->position + (uint64_t)stretch.offset + stretch.frames;
}

typedef enum { CALM, SURPRISED, LOST } verdict;

/* Tracks the lock through one stretch, unless it is lost there and may start again. */
static verdict track(bss_supervisor* self, bss_lock* lock, bss_stretch stretch, bool may_lose,
                     double patience)
{
    bss_tools* tools = &self->tools;
    const double waited = bss_middle_of(stretch) - lock->alignment.epoch;
    bss_track_predict(lock, bss_middle_of(stretch));
    bss_look(tools, lock, stretch);
    bss_judge(tools, lock);
    if (may_lose && bss_lock_is_lost(tools, lock)) {
        return LOST;
    }
    const bool surprised = bss_track_update(lock, tools->probe, &tools->errors, waited, patience);
    bss_lock_note(lock, &tools->probe->evidence, &tools->quality, tools->errors.variance);
    for (size_t i = 0; i < lock->live.count; i++) {
        double* delay = &lock->alignment.channel[lock->live.at[i]].delay;
        *delay = bss_clamp(*delay, -(double)tools->most_delay - MARGIN,
                           (double)tools->most_delay + MARGIN);
    }
    return surprised ? SURPRISED : CALM;
}

static bool any_channel_has_changed(const bss_supervisor* self, const bss_lock* lock,
                                    const bss_window* window, size_t from)
{
    const bss_stretch glanced = {window, (ptrdiff_t)from, BSS_GLANCE_FRAMES};
    bool changed = false;
    for (size_t c = 0; c < self->tools.channels; c++) {
        changed |= bss_channel_has_changed(&self->tools, lock, glanced, c, &self->health[c]);
    }
    return changed;
}

/* Averages over the rest of the window for as long as the channel holds still. Returns where that
 * ended. */
static uint64_t look_ahead(bss_supervisor* self, bss_lock* lock, const bss_window* window)
{
    const bool batch = !self->tools.probe->cues.spectra;
    uint64_t end = (uint64_t)lock->seen_to;
    while (!lock->model.moving) {
        const size_t span = batch ? bss_max(lock->span, BATCH_SPAN) : lock->span;
        const bss_stretch stretch =
            bss_stretch_of(lock, window, (ptrdiff_t)(end - window->position), span);
        if (stretch.frames < FEWEST_FRAMES ||
            any_channel_has_changed(self, lock, window,
                                    (size_t)stretch.offset + stretch.frames - BSS_GLANCE_FRAMES)) {
            break;
        }
        self->spare = *lock;
        if (track(self, lock, stretch, true, batch ? batch_patience : 1) == LOST ||
            lock->model.moving) {
            *lock = self->spare;
            break;
        }
        end = end_of(stretch);
    }
    return end;
}

/* A faint output is an echo or a receiver's flaw if it is mostly a filtered copy of the others, or
 * barely above the noise. */
static void find_distinct_sources(bss_lock* lock)
{
    static const double faint_share = 0.1;
    static const double mostly = 0.5;
    double strongest = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        strongest = fmax(strongest, bss_matrix_column_power(&lock->model.basis, j));
    }
    for (size_t j = 0; j < lock->model.sources; j++) {
        bss_source_notes* notes = &lock->notes[j];
        const bool faint = bss_matrix_column_power(&lock->model.basis, j) < faint_share * strongest;
        notes->distinct = !faint || (notes->crosstalk < mostly && !notes->vacant);
        notes->vacant &= faint;
    }
}

static size_t heard_sources(const bss_lock* lock)
{
    size_t count = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        count += lock->notes[j].heard && !lock->notes[j].vacant &&
                 lock->notes[j].output != BSS_NO_OUTPUT;
    }
    return count;
}

static uint64_t back_off(uint64_t before, bool again, uint64_t least, uint64_t most)
{
    return again ? bss_min(bss_max(2 * before, least), most) : 0;
}

static void schedule_retries(bss_supervisor* self, const bss_lock* fresh, uint64_t position,
                             bool searched_wide)
{
    bool unrelated = false;
    for (size_t c = 0; c < self->tools.channels; c++) {
        unrelated |= self->health[c].state == BSS_CHANNEL_UNRELATED && fresh->model.sources > 0;
    }
    const bool soon_again = self->phase != BSS_STARTING &&
                            position < self->next_acquisition + 2 * (uint64_t)GLANCE_EVERY;
    self->backoff = back_off(self->backoff, soon_again, BSS_GLANCE_FRAMES, LONGEST_BACKOFF);
    self->next_acquisition = position + self->backoff;
    if (searched_wide) {
        self->wide_backoff =
            back_off(self->wide_backoff, unrelated, BSS_SEARCH_FRAMES, LONGEST_WIDE_BACKOFF);
        self->next_wide_search = position + self->wide_backoff;
    }
}

/* Returns false to wait for a longer window. */
static bool acquire(bss_supervisor* self, const bss_window* window, size_t offset)
{
    bss_tools* tools = &self->tools;
    bss_lock* fresh = &self->trial;
    const bool starting = self->lock.model.sources == 0;
    const bss_acquisition acquisition = {
        .window = window,
        .offset = offset,
        .sources = self->outputs.fixed ? self->outputs.count : 0,
        .exactly = self->outputs.fixed && self->exactly,

        .can_wait = !window->last && window->frames < bss_acquisition_reach(tools),
        .search_wide = window->position >= self->next_wide_search,
    };
    fresh->alignment = self->lock.alignment;
    self->starved = !bss_acquire(tools, &acquisition, self->health, fresh, &self->spare);
    if (self->starved) {
        return false;
    }
    schedule_retries(self, fresh, window->position, acquisition.search_wide);
    self->revision++;
    self->rest = 0;
    if (fresh->live.count <
        bss_min(self->lock.live.count, bss_max(heard_sources(&self->lock), 1))) {
        self->phase = BSS_HOLDING;
        self->next_glance = window->position + bss_min(GLANCE_EVERY, window->frames);
        return true;
    }

    const double fitted_at = fresh->alignment.epoch;
    self->next_glance = self->next_look =
        bss_max(look_ahead(self, fresh, window), window->position + 1);
    for (size_t j = 0; j < fresh->model.sources; j++) {
        bss_lock_scale_source(fresh, j, sqrt(fresh->notes[j].level));
    }
    find_distinct_sources(fresh);
    bss_lock_move_to(&self->lock, fmin(fitted_at, self->lock.alignment.epoch + LONGEST_REST));
    bss_echoes_consider(&self->echoes, tools, fresh, window, offset);
    bss_match_sources(&self->lock, fresh, &self->outputs);
    self->lock = *fresh;
    bss_echoes_adopt(&self->echoes, &self->lock);
    self->relocks += !starting;
    self->acquisitions++;
    self->phase = BSS_LOCKED;
    return true;
}

static bool is_odd(bss_supervisor* self, const bss_window* window, size_t from)
{
    return any_channel_has_changed(self, &self->lock, window, from) ||
           (self->phase != BSS_HOLDING &&
            bss_glance_is_odd(&self->tools, &self->lock, window, (ptrdiff_t)from));
}

/* Lets the old lock serve up to the first odd frames, and has them looked at afresh. */
static void suspect(bss_supervisor* self, const bss_window* window, size_t frames)
{
    size_t from = 0;
    while (from < frames && !is_odd(self, window, from)) {
        from += BSS_GLANCE_FRAMES;
    }
    self->phase = BSS_SUSPECT;
    self->next_glance = window->position + (from < frames ? from : frames / 2);
}

/* Returns false if the lock was lost. */
static bool look(bss_supervisor* self, const bss_window* window, size_t offset)
{
    const bss_stretch stretch =
        bss_stretch_of(&self->lock, window, (ptrdiff_t)offset, self->lock.span);
    self->next_glance = self->next_look =
        bss_max(end_of(stretch), window->position + BSS_GLANCE_FRAMES);
    if (stretch.frames < FEWEST_FRAMES) {
        return true;
    }
    bss_lock* tracked = &self->trial;
    *tracked = self->lock;
    bss_observe_channels(&self->tools, window, offset, stretch.frames, self->health,
                         &tracked->alignment);
    const verdict found =
        track(self, tracked, stretch, window->position >= self->next_acquisition, 1);
    if (found == LOST) {
        return false;
    }
    self->lock = *tracked;
    self->revision++;
    self->rest = back_off(self->rest, found == CALM && self->lock.calm_windows > CALM_WINDOWS,
                          GLANCE_EVERY, LONGEST_REST);
    if (self->lock.model.moving) {
        self->rest = (uint64_t)bss_clamp(most_turn / bss_track_leak_speed(&self->lock) -
                                             (double)stretch.frames,
                                         0, (double)self->rest);
    }
    self->next_look += self->rest;
    return true;
}

static void glance(bss_supervisor* self, const bss_window* window)
{
    const size_t frames = bss_min(GLANCE_EVERY, window->frames);
    const size_t last = frames - bss_min(frames, BSS_GLANCE_FRAMES);
    const bool retry = self->wide_backoff > 0 && window->position >= self->next_wide_search &&
                       self->lock.model.sources > 0;
    const bool locked = self->phase == BSS_LOCKED;
    if (any_channel_has_changed(self, &self->lock, window, last) &&
        window->position >= self->next_acquisition) {
        suspect(self, window, frames);
    } else if (locked && retry) {
        self->phase = BSS_SUSPECT;
        self->retrying = true;
    } else if (locked && window->position >= self->next_look) {
        if (!look(self, window, 0)) {
            suspect(self, window, bss_min(self->lock.span, window->frames));
        }
    } else if (locked && bss_glance_is_odd(&self->tools, &self->lock, window, (ptrdiff_t)last)) {
        self->next_look = window->position;
    } else {
        self->next_glance = window->position + frames;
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

/* The change may lie anywhere in the first odd frames, so the new look begins after them. */
static void settle_suspicion(bss_supervisor* self, const bss_window* window)
{
    const size_t offset = BSS_GLANCE_FRAMES;
    if (window->frames < offset + FEWEST_FRAMES) {
        self->next_glance = UINT64_MAX;
        return;
    }
    bool dead_in_lock = self->lock.live.count == 0;
    for (size_t i = 0; i < self->lock.live.count; i++) {
        const bss_channel_state state = self->health[self->lock.live.at[i]].state;
        dead_in_lock |= state == BSS_CHANNEL_FLAT || state == BSS_CHANNEL_FAINT;
    }
    const bool must = self->starved || self->retrying || dead_in_lock ||
                      any_channel_has_changed(self, &self->lock, window, offset);
    if (!must && look(self, window, offset)) {
        self->phase = BSS_LOCKED;
        return;
    }
    if (!self->starved) {
        bss_observe_channels(&self->tools, window, offset, BSS_SHORT_SPAN, self->health,
                             &self->lock.alignment);
    }
    self->retrying = false;
    if (!acquire(self, window, offset + spread_of_delays(&self->lock, window->frames / 2))) {
        self->next_glance = window->position;
    }
}

size_t bss_supervise(bss_supervisor* supervisor, const bss_window* window)
{
    bss_supervisor* self = supervisor;
    if (window->break_at != UINT64_MAX && window->break_at > self->last_break &&
        self->phase == BSS_LOCKED && window->break_at < window->position + GLANCE_EVERY) {
        self->last_break = self->next_glance = window->break_at;
        self->next_acquisition = self->next_wide_search = 0;
        self->phase = BSS_SUSPECT;
        return 0;
    }
    if (self->phase == BSS_STARTING) {
        if (!self->starved) {
            bss_observe_channels(&self->tools, window, 0, window->frames, self->health,
                                 &self->lock.alignment);
        }
        acquire(self, window, 0);
    } else if (window->position >= self->next_glance) {
        (self->phase == BSS_SUSPECT ? settle_suspicion : glance)(self, window);
    } else {
        bss_echoes_follow(&self->echoes, &self->tools, &self->lock, window);
        return (size_t)bss_min(self->next_glance - window->position, window->frames);
    }
    return 0;
}
