/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/examination.h"

#include "base/numbers.h"

#include <string.h>

/* Blocks: to confirm a jump, and to show a slow drift. */
enum { CONFIRMING_BLOCKS = 3, CLOCK_BLOCKS = 2 };

static const double subband_rise = 3;    /* as BSS_TOTAL_RISE, for one subband */
static const double chance_likeness = 1; /* nats, from the few subbands that pass by chance */

bool bss_place_block(bss_examination* exam, double frame)
{
    const bss_calibration* task = exam->task;
    const size_t step = task->band.decimation;
    const ptrdiff_t offset = (ptrdiff_t)(frame - (double)task->window->position);
    const bss_stretch wanted = {task->window, offset,
                                bss_min(task->block, exam->self->longest_block) * step};
    exam->block = bss_stretch_near(&exam->self->analyser.viewer->aligner, exam->alignment,
                                   &task->live, wanted);
    /* What came before an acquisition has changed since, so it serves only if there is no other. */
    const ptrdiff_t later = exam->block.offset + (ptrdiff_t)exam->block.frames - offset;
    if (task->once && exam->self->groups.count == 0 && offset > exam->block.offset &&
        later >= (ptrdiff_t)(BSS_SHORTEST_BLOCK * step)) {
        exam->block = (bss_stretch){task->window, offset, (size_t)later};
    }
    exam->block.frames = bss_next_power_of_two(exam->block.frames / step + 1) / 2 * step;
    return exam->block.frames >= BSS_SHORTEST_BLOCK * step;
}

static void analyse(const bss_examination* exam, bss_stretch stretch)
{
    bss_analyse_block(&exam->self->analyser, exam->alignment, &exam->task->live, exam->task->band,
                      stretch);
}

static bss_clock_verdict follow_clocks(const bss_examination* exam, bss_clock_follower* follower,
                                       bss_stretch stretch)
{
    bss_calibrator* self = exam->self;
    return !self->analyser.mirrored
               ? bss_follow_clocks(follower, &self->analyser, &exam->task->live,
                                   bss_middle_of(stretch), exam->alignment)
               : BSS_CLOCKS_HOLD;
}

/* A fast drift turns the band's edges too far in a whole block, so the first look is at its parts.
 * Returns whether it found one. */
static bool probe_clocks(const bss_examination* exam)
{
    bss_stretch part = {exam->block.window, exam->block.offset,
                        exam->block.frames / BSS_CLOCK_PROBES};
    bool found = false;
    exam->self->has_probed = true;
    if (exam->self->analyser.mirrored ||
        part.frames < BSS_SHORTEST_BLOCK * exam->task->band.decimation) {
        return false;
    }
    bss_forget_earlier_block(&exam->self->probe);
    for (size_t i = 0; i < BSS_CLOCK_PROBES; i++, part.offset += (ptrdiff_t)part.frames) {
        analyse(exam, part);
        const bss_clock_verdict verdict = follow_clocks(exam, &exam->self->probe, part);
        found |= verdict == BSS_CLOCKS_RESET || verdict == BSS_CLOCKS_CORRECTED;
        if (i == 1 && verdict == BSS_CLOCKS_HOLD) {
            break;
        }
    }
    return found;
}

/* Whether something has come on since the last block, or the channels have parted with nothing
 * going off. */
static bool has_news(const bss_examination* exam)
{
    bss_calibrator* self = exam->self;
    const bss_subbands* subbands = &self->analyser.subbands;
    bool news =
        exam->loudness > self->loudness * (self->was_whole ? 1 / BSS_TOTAL_RISE : BSS_TOTAL_RISE);
    for (size_t i = 0; i < subbands->count; i++) {
        double power = 0;
        for (size_t row = 0; row < subbands->channels; row++) {
            power += creal(bss_subband(subbands, i)[row * (subbands->channels + 1)]);
        }
        news |= log(power) > self->levels[i] + log(subband_rise);
        self->levels[i] = (float)log(power);
    }
    return news;
}

static void back_off(bss_backoff* backoff, double frame, double least)
{
    backoff->due = frame + fmax(backoff->wait, least);
    backoff->wait = bss_clamp(2 * backoff->wait, BSS_SEARCH_FRAMES, BSS_LONGEST_SEARCH_BACKOFF);
}

static bss_delay_fit fit_block(const bss_examination* exam)
{
    analyse(exam, exam->block);
    return bss_fit_delays(&exam->self->fitter, &exam->self->analyser);
}

/* The one comparison of two alignments, on one block. A signal that repeats makes two channels
 * alike at other lags too, but never all of them more so. */
static bool is_better(const bss_examination* exam, bss_alignment* before)
{
    static const double clear_gain = 0.2; /* of one channel's share */
    bss_examination other = *exam;
    if (!bss_place_block(&other,
                         (double)exam->block.window->position + (double)exam->block.offset)) {
        return false;
    }
    const double is = fit_block(&other).likeness;
    other.alignment = before;
    const double was = fit_block(&other).first_likeness;
    return is + chance_likeness > was * (1 + clear_gain / ((double)exam->task->live.count - 1));
}

/* Groups the channels as the fit has left the block, and keeps what a search of it has joined. */
static void regroup(const bss_examination* exam, const bss_delay_fit* fit)
{
    bss_calibrator* self = exam->self;
    const bss_channel_groups found = self->groups;
    /* Signals that cancel may leave two channels unlike, though they are in line. */
    self->groups = bss_shows_no_error(fit) ? (bss_channel_groups){.count = fit->rows}
                                           : bss_group_aligned_channels(&self->analyser.subbands);
    /* A fit that has gone far may be a whole turn out. */
    for (size_t row = 1; row < fit->rows; row++) {
        self->groups.of[row] = fabs(fit->delays[row]) > fit->reach / 2 ? row : self->groups.of[row];
    }
    self->was_whole = bss_is_one_group(&self->groups);
    for (size_t row = 0; row < found.count && exam->has_searched; row++) {
        bss_join_groups(&self->groups, row, found.of[row]);
    }
}

/* Looks for the channels that are not in the first group. Returns whether any was moved. */
static bool search(bss_examination* exam, const bss_delay_fit* fit, bool is_prompted)
{
    bss_calibrator* self = exam->self;
    const bss_calibration* task = exam->task;
    const double position = (double)task->window->position;
    const double frame = position + (double)exam->block.offset;
    const bool prompt = is_prompted && frame >= self->prompted_searches.due;
    if (task->near_only || exam->has_searched || !(prompt || frame >= self->searches.due)) {
        return false;
    }
    const bool has_signal = task->has_signal || bss_has_spectral_shape(&self->analyser.subbands) ||
                            BSS_TOTAL_RISE * exam->loudness > self->whole_loudness;
    if (!has_signal && self->evidence.blocks > 0) {
        return false;
    }
    const double most_delay = (double)self->searcher.most_delay;
    const double wanted_to = frame + most_delay + BSS_SEARCH_FRAMES;
    if (task->may_wait && has_signal && frame < most_delay && !task->window->last &&
        position + (double)task->window->frames < wanted_to) {
        self->wanted_to = wanted_to;
        self->rest = 0;
        return false;
    }
    exam->has_searched = true;
    back_off(&self->searches, frame, has_signal ? (double)exam->block.frames : BSS_USUAL_DELAY);
    if (prompt && has_signal) {
        back_off(&self->prompted_searches, frame, 0);
    }
    const bss_search how = {exam->block, .band = task->band, .thorough = has_signal,
                            .has_changed = task->once};
    bss_alignment before = *exam->alignment;
    bool moved =
        bss_attach_groups(&self->searcher, how, &task->live, &self->groups, exam->alignment);
    if (moved && fit->likeness > chance_likeness && !is_better(exam, &before)) {
        *exam->alignment = before;
        moved = false;
    }
    for (size_t row = 0; row < task->live.count; row++) {
        self->lost[task->live.at[row]] = has_signal && self->groups.of[row] != 0;
    }
    if (moved) {
        self->searches = self->prompted_searches = (bss_backoff){-INFINITY, 0};
    }
    return moved;
}

/* A carrier is alike on all channels at any delay, and so can hide one. */
static bool search_regardless(bss_examination* exam, const bss_delay_fit* fit)
{
    bss_channel_groups* groups = &exam->self->groups;
    for (size_t row = 0; row < groups->count; row++) {
        groups->of[row] = row;
    }
    const bool moved = search(exam, fit, true);
    *groups = (bss_channel_groups){.count = groups->count};
    return moved;
}

static bss_delay_change weigh(const bss_examination* exam, const bss_delay_fit* fit)
{
    bss_calibrator* self = exam->self;
    const bss_channel_list* live = &exam->task->live;
    const double most = (double)self->searcher.most_delay + BSS_DRIFT_FRAMES / 2.0;
    bool is_within = true;
    bss_alignment_move_to(exam->alignment, bss_middle_of(exam->block));
    self->had_signal = false;
    for (size_t row = 1; row < live->count; row++) {
        self->had_signal |= bss_is_seen(fit, row);
        is_within &= fabs(exam->alignment->channel[live->at[row]].delay + fit->delays[row]) < most;
    }
    if (!self->had_signal || !is_within) {
        return BSS_DELAYS_KEPT;
    }
    bss_add_delay_evidence(&self->evidence, fit, exam->alignment->epoch);
    double changes[BSS_MAX_CHANNELS] = {0};
    const bss_delay_change change =
        bss_correct_delays(&self->evidence, live, exam->task->may_refine || self->unsettled > 0,
                           exam->alignment, changes);
    if (change != BSS_DELAYS_KEPT) {
        bss_shift_earlier_block(&self->clocks, changes);
    }
    return change;
}

void bss_note_jump(bss_examination* exam)
{
    if (exam->self->was_right) {
        exam->self->held_to = exam->self->next_block;
    }
    exam->self->was_right = false;
    exam->has_jumped = true;
    exam->self->unsettled = CONFIRMING_BLOCKS + 1;
}

bool bss_examine(bss_examination* exam)
{
    bss_calibrator* self = exam->self;
    analyse(exam, exam->block);
    const bool is_prompted = has_news(exam) || self->wanted_to > 0;
    const bss_clock_verdict clocks = follow_clocks(exam, &self->clocks, exam->block);
    self->wanted_to = 0;
    /* Fading is suspect all the time. */
    self->rest =
        clocks == BSS_CLOCKS_CORRECTED || (clocks == BSS_CLOCKS_SUSPECT && !self->was_suspect)
            ? 0
            : 2 * self->rest + 1;
    self->unsettled += clocks == BSS_CLOCKS_SUSPECT && self->rest == 0 && self->unsettled == 1;
    self->was_suspect = clocks == BSS_CLOCKS_SUSPECT;
    if (clocks == BSS_CLOCKS_RESET) {
        return false;
    }
    const bss_delay_fit fit = bss_fit_delays(&self->fitter, &self->analyser);
    regroup(exam, &fit);
    const bool moved = self->was_whole
                           ? exam->task->once && bss_is_vague(&fit) && search_regardless(exam, &fit)
                           : search(exam, &fit, is_prompted);
    if (moved) {
        self->has_probed = false;
        return false;
    }
    if (self->was_whole) {
        memset(self->lost, 0, sizeof self->lost);
        self->whole_loudness = exam->loudness;
    } else if (self->wanted_to > 0) {
        return true;
    }
    const bss_delay_change change = weigh(exam, &fit);
    if (change == BSS_DELAYS_JUMPED) {
        bss_note_jump(exam);
    }
    exam->has_jumped |= change == BSS_DELAYS_REFINED;
    if (self->had_signal && !self->has_probed && !self->analyser.mirrored) {
        self->unsettled = bss_max(self->unsettled, CLOCK_BLOCKS);
    }
    return !(self->had_signal && (!self->has_probed || change == BSS_DELAYS_JUMPED) &&
             probe_clocks(exam));
}
