/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/engine.h"

#include "base/numbers.h"

#include <string.h>

enum { HOP_FRAMES = 1024, SLACK_FRAMES = 1024 };

typedef struct bss_engine {
    uint64_t reviewed;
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
        present[row] = inside && state != BSS_CHANNEL_FLAT && state != BSS_CHANNEL_FAINT;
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
    bss_matrix_zero(&self->combiner, self->supervisor.outputs.count, lock->live.count);
    for (size_t j = 0; j < lock->model.sources && bss_matrix_is_finite(&by_source); j++) {
        if (lock->notes[j].output != BSS_NO_OUTPUT) {
            memcpy(&BSS_AT(&self->combiner, lock->notes[j].output, 0), &BSS_AT(&by_source, j, 0),
                   lock->live.count * sizeof by_source.at[0]);
        }
    }
    self->revision = self->supervisor.revision;
}

static void put_filtered_sources(const bss_supervisor* supervisor, bss_stretch stretch)
{
    const bss_lock* lock = &supervisor->lock;
    float* out[BSS_MAX_CHANNELS];
    for (size_t output = 0; output < supervisor->outputs.count; output++) {
        memset(stretch.window->out[output], 0,
               stretch.frames * supervisor->tools.type * sizeof(float));
    }
    for (size_t j = 0; j < lock->model.sources; j++) {
        out[j] = lock->notes[j].output == BSS_NO_OUTPUT
                     ? NULL
                     : stretch.window->out[lock->notes[j].output];
    }
    bss_echoes_apply(&supervisor->echoes, &supervisor->tools, lock, stretch, out);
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
        put_filtered_sources(supervisor, stretch);
        return frames;
    }
    if (lock->model.moving || self->revision != supervisor->revision ||
        memcmp(present, self->present, sizeof present) != 0) {
        memcpy(self->present, present, sizeof present);
        renew_combiner(self, bss_middle_of(stretch));
    }
    const bss_signals channels = bss_view_of(&supervisor->tools, lock, stretch);
    supervisor->tools.aligner.samples->mix(channels.type, self->combiner.at, NULL,
                                           self->combiner.rows, channels.count, bss_read(&channels),
                                           window->out, frames);
    return frames;
}

static size_t put_channels(const bss_supervisor* supervisor, const bss_window* window,
                           size_t frames)
{
    const bss_tools* tools = &supervisor->tools;
    bss_alignment alignment = supervisor->lock.alignment;
    for (size_t c = 0; c < tools->channels; c++) {
        const bss_channel_list one = {1, {c}};
        alignment.channel[c].log_gain = 0;
        const bss_signals view =
            bss_aligner_view(&tools->aligner, &alignment, window, &one, 0, frames);
        memcpy(window->out[c], view.at[0], frames * tools->type * sizeof(float));
    }
    return frames;
}

static void announce_changes(engine* self)
{
    const bss_supervisor* supervisor = &self->supervisor;
    if (supervisor->phase != BSS_SUSPECT && (supervisor->phase != self->announced_phase ||
                                             supervisor->relocks != self->announced_relocks)) {
        bss_fields fields;
        fields.count = 0;
        bss_report_channels(supervisor, self->position, &self->values, &fields);
        bss_announce(&self->listener, "lock", self->position, BSS_WHOLE_STREAM, &fields);
        self->announced_phase = supervisor->phase;
        self->announced_relocks = supervisor->relocks;
    }
}

static size_t step(void* state, const bss_window* window)
{
    engine* self = state;
    size_t frames = bss_min(bss_supervise(&self->supervisor, window),
                            HOP_FRAMES - window->position % HOP_FRAMES);
    if (frames == 0) {
        announce_changes(self);
        return 0;
    }
    frames = self->aligned_channels ? put_channels(&self->supervisor, window, frames)
                                    : put_sources(self, window, frames);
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
    return ((const engine*)state)->supervisor.outputs.count;
}

static void report(void* state, bss_fields* fields)
{
    engine* self = state;
    (self->aligned_channels ? bss_report_channels : bss_report_separation)(
        &self->supervisor, self->position, &self->values, fields);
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
    bss_tools_take(&supervisor->tools, arena, config->type, config->channels, BSS_LONG_SPAN,
                   most_delay, cues);
    if (config->taps > 1 && config->channels > 1) {
        supervisor->echoes.filters =
            bss_multitap_create(arena, config->channels, config->type, config->taps);
    }
    const size_t capacity = config->sources ? config->sources : config->channels;
    supervisor->outputs = (bss_outputs){config->sources, capacity, config->sources > 0};
    supervisor->exactly = config->exactly;
    supervisor->first_frames = config->first_frames;
    self->listener = config->listener;
    self->aligned_channels = config->aligned_channels;
    self->revision = UINT64_MAX;
    *stage = (bss_stage){
        .state = self,
        .history = supervisor->tools.aligner.history,
        .reach =
            bss_max(config->first_frames, bss_acquisition_reach(&supervisor->tools)) + SLACK_FRAMES,
        .hop = HOP_FRAMES,
        .capacity = capacity,
        .need = need,
        .step = step,
        .outputs = config->aligned_channels ? NULL : outputs,
        .report = report};
    return arena->failed ? NULL : self;
}

bool bss_engine_has_news(bss_engine* engine)
{
    const bool news = engine->reviewed != engine->supervisor.acquisitions;
    engine->reviewed = engine->supervisor.acquisitions;
    return news;
}

bss_situation bss_engine_situation(const bss_engine* engine)
{
    const bss_supervisor* supervisor = &engine->supervisor;
    const bss_lock* lock = &supervisor->lock;
    bss_status_values values;
    bss_fields fields = {.count = 0};
    bss_report_separation(supervisor, engine->position, &values, &fields);
    bss_situation situation = {.position = engine->position,
                               .ports = {supervisor->outputs.count, values.mixing},
                               .antennas = lock->live.count,
                               .noise = lock->model.noise,
                               .width = 1,
                               .sinr_db = NAN,
                               .dependent = bss_lock_crosstalk(lock) > 0.03 ||
                                            bss_lock_is_tied(lock) || lock->blending > 0,
                               .moving = lock->model.moving,
                               .keyed = !lock->steady,
                               .relocks = supervisor->relocks};
    for (size_t j = 0; j < lock->model.sources; j++) {
        situation.sources += lock->notes[j].heard;
        situation.dependent |= lock->notes[j].shapeliness < 0.3;
        if (lock->notes[j].output != BSS_NO_OUTPUT) {
            situation.ports.heard[lock->notes[j].output] = lock->notes[j].heard;
            situation.sinr_db = fmin(situation.sinr_db, values.sinr_db[lock->notes[j].output]);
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
    return engine->position == 0 ? SIZE_MAX : BSS_LONG_SPAN;
}

size_t bss_engine_lead(const bss_engine* engine)
{
    double lead = 0;
    for (size_t c = 0; c < engine->supervisor.tools.channels; c++) {
        lead = fmax(lead, bss_alignment_delay(&engine->supervisor.lock.alignment, c,
                                              (double)engine->position));
    }
    return bss_min((size_t)lead + 64, bss_engine_most_lead(engine));
}

size_t bss_engine_most_lead(const bss_engine* engine)
{
    return engine->supervisor.tools.most_delay + SLACK_FRAMES;
}

void bss_engine_align(bss_engine* engine, const bss_window* window, ptrdiff_t offset, size_t frames,
                      float* const* out)
{
    const bss_tools* tools = &engine->supervisor.tools;
    bss_alignment alignment = engine->supervisor.lock.alignment;
    for (size_t c = 0; c < tools->channels; c++) {
        const bss_channel_list one = {1, {c}};
        alignment.channel[c].log_gain = 0;
        for (size_t done = 0; done < frames; done += BSS_SHORT_SPAN) {
            const bss_signals view =
                bss_aligner_view(&tools->aligner, &alignment, window, &one,
                                 offset + (ptrdiff_t)done, bss_min(BSS_SHORT_SPAN, frames - done));
            memcpy(out[c] + done * tools->type, view.at[0],
                   view.frames * tools->type * sizeof(float));
        }
    }
}

void bss_engine_stand_by(bss_engine* engine, const bss_window* window, size_t frames)
{
    engine->position = window->position + frames;
}

void bss_engine_take_back(bss_engine* engine, const bss_ports* ports)
{
    bss_supervisor* supervisor = &engine->supervisor;
    supervisor->outputs.count = bss_min(ports->count, supervisor->outputs.capacity);
    supervisor->phase = BSS_STARTING;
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
