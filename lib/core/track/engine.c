/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/engine.h"

#include "base/numbers.h"
#include "track/carriers.h"
#include "track/tracker.h"
#include "whiten/chance.h"

#include <string.h>

enum { HOP_FRAMES = 1024, SLACK_FRAMES = 1024, USUAL_FIRST_SPAN = 65536, LONGEST_START = 1 << 20 };

/* Seconds that the output may wait, where the rate is known: at the start, and later. */
static const double longest_waits[2] = {0.2, 0.09};

typedef struct bss_engine {
    bool has_held;
    double found_at; /* the frame by which a lost channel was back in line; else 0 */
    uint64_t reviewed, next_review, review_backoff; /* for `auto` */
    bss_supervisor supervisor;
    bss_listener listener;
    bool aligned_channels;
    uint64_t position;
    bss_status_values values;
    bss_phase announced_phase;
    uint64_t announced_relocks;

    /* Outputs x live channels, and what it was made for. */
    bss_matrix combiner;
    uint64_t revision;
    bool present[BSS_MAX_CHANNELS];
} engine;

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

static void renew_combiner(engine* self, double frame)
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

static size_t put_sources(engine* self, const bss_window* window, size_t frames)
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

static void announce_changes(engine* self)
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

static bool has_slipped(bss_supervisor* supervisor, const bss_window* window)
{
    return supervisor->work.calibrator &&
           bss_calibrator_keep_step(supervisor->work.calibrator, window,
                                    &supervisor->lock.alignment);
}

/* For when the model cannot follow the channels. Returns whether their alignment has jumped. */
static bool calibrate(bss_supervisor* supervisor, const bss_window* window, size_t block)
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
    engine* self = state;
    const bss_lock* lock = &self->supervisor.lock;
    if (has_slipped(&self->supervisor, window)) {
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
        calibrate(&self->supervisor, window, BSS_LONGEST_BLOCK);
    }
    self->position += frames;
    return frames;
}

static size_t need(const void* state)
{
    const engine* self = state;
    return bss_supervisor_need(&self->supervisor, self->position);
}

static size_t outputs(const void* state)
{
    return ((const engine*)state)->supervisor.ports.count;
}

static void report(void* state, bss_fields* fields)
{
    engine* self = state;
    (self->aligned_channels ? bss_report_channels : bss_report_separation)(
        &self->supervisor, self->position, &self->values, fields);
}

static bool control(void* state, const bss_command* command)
{
    bss_supervisor* supervisor = &((engine*)state)->supervisor;
    if (command->kind > BSS_RESET) {
        return false;
    }
    supervisor->frozen = command->kind == BSS_FREEZE;
    if (command->kind == BSS_RESET) {
        bss_supervisor_restart(supervisor);
        bss_inherit_ports(&supervisor->ports, &(bss_ports){0});
    } else if (supervisor->frozen && supervisor->phase != BSS_ACQUIRING) {
        bss_lock_move_to(&supervisor->lock, (double)((engine*)state)->position);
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
    engine* self = BSS_TAKE(arena, engine, 1);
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

bool bss_engine_has_news(bss_engine* engine)
{
    enum { FIRST_REVIEW = 1 << 15, RAREST_REVIEW = 1 << 22 };
    const bss_supervisor* supervisor = &engine->supervisor;
    const bool is_fresh = engine->reviewed != supervisor->acquisitions;
    /* After a slip, a channel has nothing to show until its new delay holds. */
    const bss_window here = {.position = engine->position};
    const bool is_whole =
        engine->position == 0 ||
        bss_common_extent(&supervisor->lock.alignment, &here, &supervisor->lock.live).first == 0;
    if (!is_whole || (!is_fresh && (engine->position < engine->next_review ||
                                    supervisor->phase != BSS_LOCKED))) {
        return false;
    }
    engine->reviewed = supervisor->acquisitions;
    engine->has_held =
        !is_fresh || supervisor->was_realigned || (engine->position == 0 && supervisor->held_ahead);
    engine->review_backoff =
        is_fresh ? FIRST_REVIEW : bss_min(2 * engine->review_backoff, RAREST_REVIEW);
    engine->next_review = engine->position + engine->review_backoff;
    return true;
}

bss_situation bss_engine_situation(const bss_engine* engine)
{
    const bss_supervisor* supervisor = &engine->supervisor;
    const bss_lock* lock = &supervisor->lock;
    bss_status_values values;
    bss_fields fields = {.count = 0};
    bss_report_separation(supervisor, engine->position, &values, &fields);
    const bool is_fast = bss_track_is_fast(lock);
    const bool calm = engine->has_held && (lock->scatter < BSS_BEYOND_CHANCE / 2 ||
                                           (bss_lock_is_precise(lock) && !is_fast));
    bss_situation situation = {.position = engine->position,
                               .history = engine->position - supervisor->realigned_at,
                               .ports = {supervisor->ports.count, values.mixing},
                               .antennas = lock->live.count,
                               .noise = bss_lock_channel_noise(lock),
                               .centre = lock->centre,
                               .width = lock->width,
                               .sinr_db = NAN,
                               .one_channel = !lock->has_gaps && !bss_lock_is_wrong(lock),
                               .dependent =
                                   (supervisor->echoes.in_use
                                        ? supervisor->echoes.dependent
                                        : bss_lock_is_wrong(lock) || bss_lock_is_outnumbered(lock)),
                               .moving = is_fast && !(engine->position > 0 && calm),
                               .keyed = !lock->steady,
                               .calm = calm,
                               .relocks = supervisor->relocks};
    for (size_t j = 0; j < lock->model.sources; j++) {
        situation.sources += lock->stats[j].heard;
        if (lock->stats[j].output != BSS_NO_OUTPUT) {
            situation.ports.heard[lock->stats[j].output] = lock->stats[j].heard;
            situation.sinr_db = fmin(situation.sinr_db, values.sinr_db[lock->stats[j].output]);
        }
    }
    return situation;
}

uint64_t bss_engine_position(const bss_engine* engine)
{
    return engine->position;
}

size_t bss_engine_patience(const bss_engine* engine)
{
    return engine->supervisor.patience[engine->position > 0];
}

size_t bss_engine_lead(const bss_engine* engine)
{
    return bss_min(bss_alignment_lead(&engine->supervisor.lock.alignment,
                                      engine->supervisor.work.channels, (double)engine->position),
                   bss_engine_most_lead(engine));
}

size_t bss_engine_most_lead(const bss_engine* engine)
{
    return engine->supervisor.work.viewer.aligner.history;
}

bss_window bss_engine_aligned_window(bss_engine* engine, const bss_window* window, size_t frames,
                                     bss_aligned_buffer* buffer)
{
    return bss_aligned_buffer_window(buffer, &engine->supervisor.work.viewer.aligner,
                                     &engine->supervisor.lock.alignment, window, frames);
}

bool bss_engine_calibrate_for(bss_engine* engine, const bss_stage* method, size_t frames,
                              const bss_window* window, bss_aligned_buffer* buffer)
{
    bss_supervisor* supervisor = &engine->supervisor;
    const bss_alignment before = supervisor->lock.alignment;
    const size_t block = frames > BSS_SEARCH_FRAMES ? BSS_LONGEST_BLOCK : BSS_LONGEST_BLOCK / 4;
    if (has_slipped(supervisor, window)) {
        return false;
    }
    if (calibrate(supervisor, window, block)) {
        bss_realign_stage(method, &before, &supervisor->lock.alignment,
                          supervisor->work.calibrator->held_to, window, buffer);
    }
    return window->last || window->frames + BSS_LEAD_MARGIN / 2 >= frames + bss_engine_lead(engine);
}

bool bss_engine_has_found_channel(bss_engine* engine)
{
    bss_supervisor* supervisor = &engine->supervisor;
    const bss_calibrator* calibrator = supervisor->work.calibrator;
    bool found = false;
    for (size_t c = 0; c < supervisor->work.channels && calibrator && calibrator->was_whole; c++) {
        found |= supervisor->health[c].state == BSS_CHANNEL_UNRELATED;
    }
    engine->found_at = !found                 ? 0
                       : engine->found_at > 0 ? engine->found_at
                                              : calibrator->next_block;
    return found && (double)engine->position >= engine->found_at;
}

void bss_engine_stand_by(bss_engine* engine, const bss_window* window, size_t frames, bool holds_dc)
{
    bss_supervisor* supervisor = &engine->supervisor;
    if (window->position >= supervisor->next_measurement && !supervisor->frozen && !holds_dc) {
        bss_observe_channels(supervisor, (bss_stretch){window, 0, BSS_LONG_SPAN},
                             &supervisor->lock);
        bss_keep_carriers(&supervisor->lock);
        supervisor->next_measurement = window->position + 2 * (uint64_t)BSS_LONG_SPAN;
    }
    engine->position = window->position + frames;
}

void bss_engine_take_back(bss_engine* engine, const bss_ports* ports)
{
    bss_supervisor_restart(&engine->supervisor);
    bss_alignment_move_to(&engine->supervisor.lock.alignment, (double)engine->position);
    bss_inherit_ports(&engine->supervisor.ports, ports);
}

void bss_engine_report_calibration(bss_engine* engine, bss_fields* fields)
{
    bss_fields own = {.count = 0};
    const bss_event theirs = {.fields = fields->items, .field_count = fields->count};
    bss_report_channels(&engine->supervisor, engine->position, &engine->values, &own);
    for (size_t i = 0; i < own.count; i++) {
        if (!bss_event_field(&theirs, own.items[i].name)) {
            bss_add_field(fields, own.items[i]);
        }
    }
}
