/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/acquire.h"

#include "base/numbers.h"
#include "track/carriers.h"
#include "track/tracker.h"
#include "track/tune.h"
#include "whiten/chance.h"

typedef struct {
    bss_workspace* work;
    const bss_acquisition* asked;
    bss_channel_health* health;
    bss_lock *lock, *trial;
    bss_tuned tuned;
    bool is_fitted;
    bool is_calibrated, has_moved; /* the calibrator has looked, and has changed the alignment */
    bool holds_delays;
    bss_alignment trusted; /* as it was, or as the calibrator has left it */
    size_t wanted;         /* frames to wait for */
} acquirer;

static bss_stretch stretch_of(const acquirer* self, const bss_lock* lock)
{
    const bss_window* window = self->asked->window;
    return bss_stretch_of(self->work, lock, window, (ptrdiff_t)self->asked->offset, window->frames);
}

static void fit(acquirer* self, bss_lock* lock)
{
    const bss_fit_request request = {self->asked->sources, self->asked->exactly, self->has_moved,
                                     self->holds_delays};
    bss_fit(self->work, request, stretch_of(self, lock), lock);
    self->is_fitted = true;
}

/* False, to wait, if the window could be longer and lacks these frames after the offset. */
static bool has_frames(acquirer* self, size_t frames, size_t patience)
{
    const size_t wanted = bss_min(self->asked->offset + frames, patience);
    self->wanted = self->asked->window->frames < wanted ? wanted : 0;
    return self->wanted == 0;
}

static size_t lead_of(const bss_lock* lock)
{
    double lead = 0;
    for (size_t row = 0; row < lock->live.count; row++) {
        lead = fmax(lead, fabs(lock->alignment.channel[lock->live.at[row]].delay));
    }
    return (size_t)lead;
}

static bool tune(acquirer* self)
{
    const bss_acquisition* asked = self->asked;
    self->tuned = bss_tune(self->work, self->health, asked->window, asked->offset, asked->patience,
                           self->lock);
    self->is_fitted = false;
    self->wanted = self->tuned.wanted;
    const size_t frames = asked->first_span * self->lock->band.decimation;
    return self->wanted == 0 &&
           has_frames(self, bss_min(frames, BSS_LONGEST_WINDOW), asked->patience);
}

/* Lines the channels up with no model of the sources. */
static void run_calibrator(acquirer* self)
{
    const bss_lock* lock = self->lock;
    const bool is_shifted = self->work->type == BSS_REAL && lock->band.centre > 0;
    const bss_calibration task = {self->asked->window,
                                  lock->live,
                                  is_shifted ? BSS_WHOLE_BAND : lock->band,
                                  lock->has_gaps ? BSS_LONGEST_BLOCK : 2 * BSS_SHORT_SPAN,
                                  .once = true,
                                  .has_signal = self->is_fitted && lock->model.sources > 0,
                                  .near_only = !self->asked->search_wide};
    self->has_moved = bss_calibrate(self->work->calibrator, &task, &self->trusted);
    self->is_calibrated = true;
    const bss_channel_groups* found = &self->work->calibrator->groups;
    for (size_t row = 0; row < found->count; row++) {
        bss_join_groups(&self->tuned.groups, row, found->of[row]);
    }
}

/* Channels whose correlation cancels are related all the same if a clear source is in both. */
static void join_by_sources(acquirer* self)
{
    static const double least_share = 1e-3; /* of a channel's power */
    const bss_lock* lock = self->lock;
    bss_matrix mixing;
    fit(self, self->lock);
    bss_lock_mixing(lock, lock->alignment.epoch, &mixing);
    for (size_t j = 0; j < mixing.columns; j++) {
        const double chance = BSS_BEYOND_CHANCE * BSS_BEYOND_CHANCE *
                              bss_lock_leak_variance(lock, j) /
                              (double)bss_max(mixing.columns - 1, 1);
        const double share = chance + least_share;
        for (size_t row = 0, first = SIZE_MAX; row < mixing.rows; row++) {
            if (bss_power(BSS_AT(&mixing, row, j)) >
                share * (bss_matrix_row_power(&mixing, row) + lock->model.noise)) {
                first = bss_min(first, row);
                bss_join_groups(&self->tuned.groups, first, row);
            }
        }
    }
}

static bool holds_only_noise(const acquirer* self, size_t channel)
{
    const bss_lock* lock = self->lock;
    const bss_signals view =
        bss_view(&self->work->viewer, &lock->alignment, &(bss_channel_list){1, {channel}},
                 lock->band, stretch_of(self, lock));
    return bss_estimate_subspace(&self->work->estimator, &view, view.frames, (bss_count_prior){0})
               .sources == 0;
}

/* Leaves out the dead. Returns whether there were any. */
static bool drop_dead_channels(acquirer* self)
{
    bss_lock* lock = self->lock;
    const size_t count = lock->live.count;
    bool only_noise[BSS_MAX_CHANNELS] = {false};
    for (size_t row = 0; row < count && count > 1; row++) {
        only_noise[row] = bss_group_size(&self->tuned.groups, row) == 1 &&
                          holds_only_noise(self, lock->live.at[row]);
    }
    lock->live = bss_judge_channels(
        &self->work->viewer.aligner, &lock->alignment, stretch_of(self, lock), &lock->live,
        self->work->calibrator ? &self->tuned.groups : NULL, only_noise, self->health);
    return lock->live.count < count;
}

/* Finds the channels that work, lines them up to the nearest tuned sample, and tunes. */
static bool calibrate(acquirer* self)
{
    const bss_acquisition* asked = self->asked;
    bss_workspace* work = self->work;
    bss_lock* lock = self->lock;
    lock->alignment = self->trusted = asked->before->alignment;
    lock->live = bss_list_live_channels(self->health, work->channels);
    if (work->calibrator) {
        bss_calibrator_restart(work->calibrator, (double)(asked->window->position + asked->offset));
    }
    if (!tune(self)) {
        return false;
    }
    /* Signals side by side cannot cancel in every bin, and a fit of them all says little. A
     * carrier would pass for a source in both. */
    if (!bss_is_one_group(&self->tuned.groups) && !lock->has_gaps &&
        !self->tuned.groups.share_carriers) {
        join_by_sources(self);
    }
    /* Channels of noise may hold one Gaussian signal at different delays, unless others have just
     * ended. */
    const bool is_silence = self->is_fitted && lock->model.sources == 0 &&
                            lock->model.noise < 2 * asked->before->model.noise;
    if (!bss_is_one_group(&self->tuned.groups) && work->most_delay > 0 && asked->search_wide &&
        !is_silence) {
        const size_t frames =
            bss_min((BSS_LONG_SPAN + BSS_SHORT_SPAN) * lock->band.decimation, BSS_LONGEST_WINDOW);
        if (!has_frames(self, work->most_delay + frames,
                        lock->model.sources > 0 && asked->window->position == 0
                            ? asked->search_patience
                            : asked->patience)) {
            return false;
        }
        run_calibrator(self);
        lock->alignment = self->trusted;
    }
    return !(drop_dead_channels(self) || self->has_moved) || tune(self);
}

/* How much the outputs have in common, in octaves, counting a turn of the channel as a leak. */
static double dependence(const bss_lock* lock)
{
    const double turn = bss_track_speed(lock) * (double)(BSS_SHORT_SPAN * lock->band.decimation);
    double sum = BSS_HARMFUL_LEAK + turn;
    for (size_t j = 0; j < lock->live.count; j++) {
        sum += lock->stats[j].crosstalk / (j < lock->model.sources ? 1 : (double)lock->live.count);
    }
    return log2(sum);
}

/* How far the outputs are from Gaussian, in nats a source. It rises with the likelihood. */
static double information(const bss_lock* lock)
{
    double sum = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        sum += log1p(lock->stats[j].fisher_information) / (double)lock->model.sources;
    }
    return sum;
}

/* What the channels have in common, in nats: minus the log determinant of their correlations. */
static double coherence(const bss_lock* lock)
{
    bss_matrix basis;
    double sum = 0;
    bss_matrix_multiply(&basis, &lock->noise.colouring, &lock->model.basis);
    for (size_t j = 0; j < basis.columns; j++) {
        bss_matrix_scale_column(&basis, j, sqrt(lock->stats[j].power + BSS_LEAST_POWER));
    }
    for (size_t row = 0; row < basis.rows; row++) {
        sum += log(bss_matrix_row_power(&basis, row));
    }
    return sum - 2 * bss_matrix_log_determinant(&basis);
}

/* The one comparison of two fits. Fewer sources win unless they leave twice the dependence. As many
 * must halve it, or gain the information that is worth as much. Whatever the count, only the right
 * alignment makes the channels far more alike. */
static void keep_if_better(const acquirer* self)
{
    static const double nats_an_octave = 0.1;
    static const double clear_coherence =
        0.25; /* nats: a correlation of 0.5 between two channels */
    const bss_lock* lock = self->lock;
    const bss_lock* trial = self->trial;
    const double gain = dependence(lock) - dependence(trial);
    const bool better = trial->model.sources == lock->model.sources
                            ? gain + (information(trial) - information(lock)) / nats_an_octave > 1
                            : trial->model.sources < lock->model.sources && gain > -1;
    const bool is_aligned = coherence(trial) > coherence(lock) + clear_coherence;
    if ((better || is_aligned) && trial->model.sources > 0) {
        *self->lock = *trial;
    }
}

static bool is_in_doubt(const bss_lock* lock)
{
    return bss_lock_dependence(lock) > BSS_HARMFUL_LEAK || lock->model.moving ||
           lock->scatter > BSS_BEYOND_CHANCE ||
           (lock->has_gaps && lock->model.sources == lock->live.count);
}

/* The likelihood finds a delay only from within a sample or so, and no frequency offset beyond a
 * turn in the window. This starts it from what the calibrator finds. */
static void try_calibrated(acquirer* self)
{
    bss_lock* trial = self->trial;
    run_calibrator(self);
    *trial = *self->lock;
    trial->alignment = self->trusted;
    if (self->has_moved &&
        2 * stretch_of(self, trial).frames >= stretch_of(self, self->lock).frames) {
        fit(self, trial);
        keep_if_better(self);
    }
}

/* A model that does not fit would bend the delays to its faults, so the calibrator's stand unless
 * they are as near to the model's as it can tell. */
static void undo_false_delays(acquirer* self)
{
    bss_lock* lock = self->lock;
    const bss_delay_evidence* evidence = &self->work->calibrator->evidence;
    double changes[BSS_MAX_CHANNELS] = {0};
    bool has_changed = false;
    bss_alignment_move_to(&self->trusted, lock->alignment.epoch);
    for (size_t row = 0; row < lock->live.count; row++) {
        const size_t c = lock->live.at[row];
        changes[row] = lock->alignment.channel[c].delay - self->trusted.channel[c].delay;
        has_changed |= fabs(changes[row]) > BSS_NEGLIGIBLE_DELAY;
    }
    const bool is_band = lock->has_gaps && bss_lock_dependence(lock) > BSS_HARMFUL_LEAK;
    if (has_changed && (is_band || (evidence->mean.rows == lock->live.count &&
                                    bss_evidence_rejects(evidence, changes)))) {
        bss_lock* trial = self->trial;
        *trial = *lock;
        trial->alignment = self->trusted;
        self->has_moved = false;
        self->holds_delays = true;
        fit(self, trial);
        /* Tones can mislead the calibrator too. */
        if (bss_lock_dependence(lock) > BSS_HARMFUL_LEAK || !bss_lock_is_wrong(trial)) {
            *lock = *trial;
        }
    }
}

static bool is_imprecise(const bss_lock* lock)
{
    bool imprecise = false;
    for (size_t j = 0; j < lock->model.sources; j++) {
        imprecise |=
            !lock->stats[j].vacant && bss_lock_leak_variance(lock, j) > BSS_HARMFUL_LEAK / 2;
    }
    return imprecise;
}

/* A longer window tells alike signals apart, and hears more of the keyed ones.  */
static void try_long_window(acquirer* self)
{
    const bss_lock* lock = self->lock;
    bss_lock* trial = self->trial;
    *trial = *lock;
    trial->span = BSS_LONG_SPAN;
    if (stretch_of(self, trial).frames <
        2 * stretch_of(self, lock).frames - BSS_SHORTEST_SPAN * lock->band.decimation) {
        return;
    }
    fit(self, trial);
    const bool imprecise = is_imprecise(lock);
    trial->span = imprecise ? BSS_LONG_SPAN : BSS_SHORT_SPAN;
    if (trial->model.sources + imprecise > lock->model.sources) {
        *self->lock = *trial;
    }
}

/* A blend of many sources, or a few samples of two, can pass for Gaussian. Taken apart, they are
 * sharper, where noise made into a source adds nothing. */
static void try_one_more_source(const acquirer* self)
{
    static const double least_sharpness = 0.1; /* Fisher information; chance gives less */
    const bss_lock* lock = self->lock;
    bss_lock* trial = self->trial;
    *trial = *lock;
    const size_t count = lock->model.sources + 1;
    bss_fit(self->work, (bss_fit_request){count, .exactly = true, .held_delays = true},
            stretch_of(self, trial), trial);
    double least = INFINITY;
    for (size_t j = 0; j < count; j++) {
        least = fmin(least, trial->stats[j].fisher_information);
    }
    /* That of a lone source is not measured. */
    const double gain = count == 2 ? log1p(least)
                                   : information(trial) * (double)count -
                                         information(lock) * (double)lock->model.sources;
    if (least > least_sharpness && gain > M_LN2) {
        *self->lock = *trial;
    }
}

static bool separate(acquirer* self)
{
    bss_lock* lock = self->lock;
    if (!self->is_fitted) {
        fit(self, lock);
    }
    const bool needs_longer = is_imprecise(lock) || !lock->steady || lock->may_hide_source;
    if (self->work->calibrator && !self->is_calibrated && (is_in_doubt(lock) || needs_longer)) {
        try_calibrated(self);
    }
    /* A drift shows only over several blocks, and the choice of a method must come after. */
    if (self->has_moved && self->asked->window->position == 0 &&
        self->work->calibrator->unsettled > 0 &&
        !has_frames(self, 4 * (size_t)BSS_LONGEST_BLOCK + lead_of(lock) + BSS_SHORT_SPAN,
                    self->asked->patience)) {
        return false;
    }
    if (self->is_calibrated && is_in_doubt(lock)) {
        undo_false_delays(self);
    }
    const double noise_before = self->asked->before->model.noise;
    lock->may_hide_source |=
        lock->model.noisy_spares == 1 && noise_before > 0 && lock->model.noise > 2 * noise_before;
    if ((is_imprecise(lock) || !lock->steady || lock->may_hide_source) &&
        !(lock->model.moving && (lock->steady || bss_track_is_fast(lock)))) {
        const size_t frames = bss_min(BSS_LONG_SPAN * lock->band.decimation, BSS_LONGEST_WINDOW);
        if (!has_frames(self, frames + lead_of(lock), self->asked->patience)) {
            return false;
        }
        try_long_window(self);
    }
    if (lock->may_hide_source && lock->model.sources > 0 && lock->model.noisy_spares > 0 &&
        !self->asked->exactly) {
        try_one_more_source(self);
    }
    return true;
}

size_t bss_acquire(bss_workspace* work, const bss_acquisition* acquisition,
                   bss_channel_health* health, bss_lock* lock, bss_lock* trial)
{
    acquirer self = {work, acquisition, health, lock, trial, .is_fitted = false};
    if (!calibrate(&self) ||
        !has_frames(&self, bss_lock_span(lock) + lead_of(lock),
                    bss_min(acquisition->patience + lead_of(lock), acquisition->search_patience)) ||
        !separate(&self)) {
        return self.wanted;
    }
    /* On a raw band the model would take its own faults for a drift. */
    lock->delays_held |= self.is_calibrated && lock->has_gaps && is_in_doubt(lock);
    const bss_stretch stretch = stretch_of(&self, lock);
    bss_find_carriers(work, stretch, lock);
    bss_measure_wideband_noise(work, &self.tuned.whole, stretch, lock);
    return 0;
}
