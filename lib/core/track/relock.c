/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/relock.h"

#include "track/carriers.h"
#include "track/observe.h"

enum { LONGEST_WIDE_BACKOFF = 1 << 21 };
enum { SHORT_PAIR_WINDOWS = 24 }; /* windows times pairs of outputs, before long windows */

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
        const size_t pairs = bss_max(lock->model.sources * (lock->model.sources - 1) / 2, 2);
        lock->span =
            is_last || self->exactly || windows * pairs > SHORT_PAIR_WINDOWS ? BSS_LONG_SPAN : span;
        const bss_stretch stretch =
            bss_stretch_of(&self->work, lock, window, (ptrdiff_t)(end - window->position), 0);
        if (stretch.frames < BSS_FEWEST_MEASURED * lock->band.decimation ||
            bss_any_channel_has_changed(
                self, lock, window, (size_t)stretch.offset + stretch.frames - BSS_CHECK_SAMPLES)) {
            break;
        }
        self->trial = *lock;
        self->held_ahead = bss_track_stretch(self, lock, stretch, true) != BSS_LOST;
        if (!self->held_ahead || lock->model.moving) {
            *moves = self->held_ahead;
            *lock = self->trial;
            break;
        }
        /* A long window that was calm counts for the short ones that it spans. */
        const size_t spanned = stretch.frames / (span * lock->band.decimation);
        lock->calm_windows += lock->calm_windows > 0 && spanned > 1 ? spanned - 1 : 0;
        end = window->position + (uint64_t)stretch.offset + stretch.frames;
    }
    lock->span = span;
    return end;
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
    self->backoff = bss_back_off(self->backoff, soon_again, bss_check_frames(&self->fresh),
                                 BSS_LONGEST_REST * decimation);
    self->next_acquisition = position + self->backoff;
    if (searched_wide) {
        self->wide_backoff =
            bss_back_off(self->wide_backoff, unrelated && self->fresh.model.sources > 0,
                         BSS_SEARCH_FRAMES, LONGEST_WIDE_BACKOFF);
        self->next_wide_search = position + self->wide_backoff;
    }
}

/* Puts a fresh lock in the place of the old, with each source on the port that it had. */
static void adopt(bss_supervisor* self, const bss_window* window, size_t offset)
{
    bss_lock* fresh = &self->fresh;
    const double fitted_at = fresh->alignment.epoch;
    const double fitted_to = fresh->seen_to;
    bool moves = fresh->model.moving;
    const uint64_t end = bss_max(average_ahead(self, fresh, window, &moves), window->position + 1);
    bss_measured_up_to(self, fresh, window->position + offset, end);
    for (size_t j = 0; j < fresh->model.sources; j++) {
        bss_lock_scale_source(fresh, j, sqrt(fresh->stats[j].level));
    }
    bss_lock_move_to(&self->lock,
                     fmin(fitted_at, self->lock.alignment.epoch +
                                         (double)(BSS_LONGEST_REST * self->lock.band.decimation)));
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
    /* The few samples that a gap has left may give the wrong count. */
    if (2 * (fitted_to - fitted_at) < BSS_FEWEST_MEASURED && !window->last) {
        self->phase = BSS_CHECKING;
        self->must_acquire = true;
        self->next_check = bss_max((uint64_t)fitted_to, window->position + BSS_CHECK_SAMPLES);
    }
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

void bss_relock(bss_supervisor* self, const bss_window* window, size_t offset)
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
        self->next_check = window->position + bss_min(BSS_CHECK_FRAMES, window->frames);
    } else {
        adopt(self, window, offset);
    }
}
