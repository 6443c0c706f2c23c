/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/engine_state.h"

#include "base/numbers.h"

#include <string.h>

enum { HOP_FRAMES = 1024, SLACK_FRAMES = 1024, USUAL_FIRST_SPAN = 65536, LONGEST_START = 1 << 20 };

/* Seconds that the output may wait, where the rate is known: at the start, and later. */
static const double longest_waits[2] = {0.2, 0.09};

/* Which live channels have samples now. Returns for how many of `frames` that stays so. */
static size_t find_present(const bss_supervisor* supervisor, const bss_window* window,
                           size_t frames, bool* present)
{
    const bss_lock* lock = &supervisor->lock;
    for (size_t row = 0; row < lock->live.count; row++) {
        const bss_channel_state state = supervisor->health[lock->live.at[row]].state;
        const bss_extent extent = bss_aligned_extent(&lock->alignment, window, lock->live.at[row]);
        /* A sample or two off the end costs less than doing without the channel. */
        const bool inside = extent.first <= 2 && extent.end > 0;
        const bss_extent gap =
            bss_next_gap(&supervisor->work.viewer.aligner, &lock->alignment, lock->live.at[row],
                         (bss_stretch){window, 0, frames}, false);
        present[row] =
            inside && gap.first > 0 && state != BSS_CHANNEL_FLAT && state != BSS_CHANNEL_FAINT;
        frames = bss_min(frames, (size_t)(gap.first > 0 ? gap.first : gap.end));
        const ptrdiff_t change = extent.first > 2 ? extent.first : extent.end;
        frames = change > 0 ? bss_min(frames, (size_t)change) : frames;
    }
    return frames;
}

static void renew_combiner(bss_engine* self, double frame)
{
    const bss_lock* lock = &self->supervisor.lock;
    bss_matrix by_source;
    double shares[BSS_MAX_CHANNELS];
    bss_lock_combiner(lock, frame, self->present, &by_source, shares);
    bss_matrix_zero(&self->combiner, self->supervisor.ports.count, lock->live.count);
    for (size_t j = 0; j < lock->model.sources && bss_matrix_is_finite(&by_source); j++) {
        if (lock->stats[j].output != BSS_NO_OUTPUT) {
            memcpy(&BSS_AT(&self->combiner, lock->stats[j].output, 0), &BSS_AT(&by_source, j, 0),
                   lock->live.count * sizeof by_source.at[0]);
        }
    }
    self->revision = self->supervisor.revision;
}

static size_t put_sources(bss_engine* self, const bss_window* window, size_t frames)
{
    const bss_supervisor* supervisor = &self->supervisor;
    const bss_lock* lock = &supervisor->lock;
    bool present[BSS_MAX_CHANNELS] = {false};
    frames = find_present(supervisor, window,
                          lock->model.moving ? bss_min(frames, BSS_STILL_FRAMES) : frames, present);
    const bss_stretch stretch = {window, 0, frames};
    if (supervisor->echoes.in_use && !memchr(present, false, lock->live.count)) {
        for (size_t output = 0; output < supervisor->ports.count; output++) {
            memset(window->out[output], 0, frames * supervisor->work.type * sizeof(float));
        }
        bss_echoes_apply(&supervisor->echoes, &supervisor->work, lock, stretch);
        return frames;
    }
    if (lock->model.moving || self->revision != supervisor->revision ||
        memcmp(present, self->present, sizeof present) != 0) {
        memcpy(self->present, present, sizeof present);
        renew_combiner(self, bss_middle_of(stretch));
    }
    const bss_signals channels = bss_aligner_view(&supervisor->work.viewer.aligner,
                                                  &lock->alignment, window, &lock->live, 0, frames);
    supervisor->work.viewer.aligner.samples->mix(channels.type, self->combiner.at, NULL,
                                                 self->combiner.rows, channels.count,
                                                 bss_read(&channels), window->out, frames);
    return frames;
}

static void announce_changes(bss_engine* self)
{
    const bss_supervisor* supervisor = &self->supervisor;
    if (supervisor->phase != BSS_CHECKING && (supervisor->phase != self->announced_phase ||
                                              supervisor->relocks != self->announced_relocks)) {
        bss_fields fields = {.count = 0};
        bss_report_channels(supervisor, self->position, &self->values, &fields);
        bss_announce(&self->listener, "lock", self->position, BSS_WHOLE_STREAM, &fields);
        self->announced_phase = supervisor->phase;
        self->announced_relocks = supervisor->relocks;
    }
}

bool bss_engine_has_slipped(bss_supervisor* supervisor, const bss_window* window)
{
    return supervisor->work.calibrator &&
           bss_calibrator_keep_step(supervisor->work.calibrator, window,
                                    &supervisor->lock.alignment);
}

bool bss_engine_calibrate(bss_supervisor* supervisor, const bss_window* window, size_t block)
{
    bss_calibrator* calibrator = supervisor->work.calibrator;
    bss_alignment* alignment = &supervisor->lock.alignment;
    const bss_calibration task = {window, supervisor->lock.live, BSS_WHOLE_BAND, block,
                                  .may_refine = true};
    if (!calibrator || supervisor->frozen || !bss_calibrator_is_due(calibrator, &task)) {
        return false;
    }
    const double epoch = alignment->epoch; /* the model's too */
    const bool has_jumped = bss_calibrate(calibrator, &task, alignment);
    bss_alignment_move_to(alignment, epoch);
    return has_jumped;
}

static size_t step(void* state, const bss_window* window)
{
    bss_engine* self = state;
    const bss_lock* lock = &self->supervisor.lock;
    if (bss_engine_has_slipped(&self->supervisor, window)) {
        return 0;
    }
    size_t frames = bss_min(bss_supervise(&self->supervisor, window),
                            HOP_FRAMES - window->position % HOP_FRAMES);
    if (frames == 0) {
        announce_changes(self);
        return 0;
    }
    if (self->aligned_channels) {
        bss_align_into(&self->supervisor.work.viewer.aligner, &lock->alignment, window, 0, frames,
                       window->out);
    } else {
        frames = put_sources(self, window, frames);
    }
    if (lock->has_gaps && bss_lock_is_wrong(lock)) {
        bss_engine_calibrate(&self->supervisor, window, BSS_LONGEST_BLOCK);
    }
    self->position += frames;
    self->served = self->supervisor.acquisitions;
    self->served_outputs = self->supervisor.ports.count;
    return frames;
}

static size_t need(const void* state)
{
    const bss_engine* self = state;
    return bss_supervisor_need(&self->supervisor, self->position);
}

static size_t outputs(const void* state)
{
    return ((const bss_engine*)state)->supervisor.ports.count;
}

static void report(void* state, bss_fields* fields)
{
    bss_engine* self = state;
    (self->aligned_channels ? bss_report_channels : bss_report_separation)(
        &self->supervisor, self->position, &self->values, fields);
}

static bool control(void* state, const bss_command* command)
{
    bss_supervisor* supervisor = &((bss_engine*)state)->supervisor;
    if (command->kind > BSS_RESET) {
        return false;
    }
    supervisor->frozen = command->kind == BSS_FREEZE;
    if (command->kind == BSS_RESET) {
        bss_supervisor_restart(supervisor);
        bss_inherit_ports(&supervisor->ports, &(bss_ports){0});
    } else if (supervisor->frozen && supervisor->phase != BSS_ACQUIRING) {
        bss_lock_move_to(&supervisor->lock, (double)((bss_engine*)state)->position);
        bss_stop_motion(&supervisor->lock);
        supervisor->wanted = 0;
        supervisor->revision++;
    }
    return true;
}

static void set_patience(bss_supervisor* supervisor, const bss_engine_config* config)
{
    supervisor->first_span =
        config->first_span ? bss_max(config->first_span, BSS_SHORTEST_SPAN) : USUAL_FIRST_SPAN;
    for (size_t i = 0; i < BSS_COUNT(longest_waits); i++) {
        const double frames = config->rate > 0 ? config->rate * longest_waits[i] : INFINITY;
        supervisor->patience[i] =
            (size_t)bss_clamp(frames, BSS_SHORT_SPAN, BSS_LONGEST_WINDOW + SLACK_FRAMES);
        supervisor->patience[i] = bss_max(supervisor->patience[i], config->first_span);
    }
    const double start = config->rate > 0 ? config->rate * longest_waits[0] : INFINITY;
    supervisor->longest_start = config->first_span ? 0 : (size_t)fmin(start, LONGEST_START);
}

bss_engine* bss_engine_create(const bss_engine_config* config, bss_arena* arena, bss_stage* stage)
{
    bss_engine* self = BSS_TAKE(arena, bss_engine, 1);
    if (!self) {
        return NULL;
    }
    bss_supervisor* supervisor = &self->supervisor;
    const size_t length = config->length ? (size_t)config->length : SIZE_MAX;
    const size_t most_delay = config->channels > 1 ? bss_min(config->most_delay, length) : 0;
    const bss_cues cues = {config->spectra, most_delay > 0, config->density};
    const size_t history =
        most_delay > 0 ? bss_calibrator_history(most_delay, length) : SLACK_FRAMES;
    bss_workspace_take(&supervisor->work, arena, config->type, config->channels, length, most_delay,
                       history, cues);
    if (most_delay > 0 && (supervisor->work.calibrator = BSS_TAKE(arena, bss_calibrator, 1))) {
        bss_calibrator_init(supervisor->work.calibrator, arena, &supervisor->work.viewer,
                            most_delay, length, config->listener);
    }
    if (config->taps > 1 && config->channels > 1) {
        supervisor->echoes.filters =
            bss_multitap_create(arena, config->channels, config->type, config->taps,
                                bss_workers_take(arena, config->threads));
    }
    const size_t capacity = config->sources ? config->sources : config->channels;
    supervisor->ports = (bss_port_table){
        .count = config->sources, .capacity = capacity, .fixed = config->sources > 0};
    bss_inherit_ports(&supervisor->ports, &(bss_ports){0});
    supervisor->exactly = config->exactly;
    supervisor->lock.band = BSS_WHOLE_BAND;
    set_patience(supervisor, config);
    const size_t first_span = bss_max(supervisor->first_span, supervisor->longest_start);
    supervisor->reach =
        bss_min(bss_max(first_span, BSS_LONGEST_WINDOW), length) + history + SLACK_FRAMES;
    self->listener = config->listener;
    self->aligned_channels = config->aligned_channels;
    self->revision = UINT64_MAX;
    *stage = (bss_stage){.state = self,
                         .history = history,
                         .reach = supervisor->reach,
                         .hop = HOP_FRAMES,
                         .capacity = capacity,
                         .backlog = most_delay > 0 ? bss_slip_backlog(config->length) : 0,
                         .need = need,
                         .step = step,
                         .outputs = config->aligned_channels ? NULL : outputs,
                         .report = report,
                         .control = control};
    return arena->failed ? NULL : self;
}
