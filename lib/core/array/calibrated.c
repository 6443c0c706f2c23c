/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/calibrated.h"

#include "array/aligned_buffer.h"
#include "array/calibrator.h"
#include "array/offsets.h"
#include "base/numbers.h"

#include <string.h>

enum { SHORTEST_BLOCK = 8192, WAITING_BLOCKS = 4 };

static const double block_seconds = 0.03;

typedef struct {
    bss_stage inner;
    bss_viewer viewer;
    bss_calibrator calibrator;
    bss_calibration task;
    bss_alignment alignment;
    bss_aligned_buffer aligned;
    bss_dc_offsets dc;
    bss_alignment_report values;
    size_t most_frames; /* in a window */
    uint64_t position;
    double wait_to, next_dc; /* frames */
    bool frozen;
} calibrated;

static size_t inner_need(const calibrated* self)
{
    const bss_stage* inner = &self->inner;
    return inner->need ? bss_min(inner->need(inner->state), inner->reach) : inner->reach;
}

static size_t need(const void* state)
{
    const calibrated* self = state;
    const bss_calibrator* calibrator = &self->calibrator;
    const double position = (double)self->position;
    double end = position + (double)inner_need(self);
    /* Delays that have been wrong may be so again when the next transmission begins. */
    const bool is_wary = calibrator->unsettled > 0 || calibrator->evidence.relied_on > 0;
    const double unseen =
        fmax(end + (double)self->task.block / 2, calibrator->unsettled > 0 ? self->wait_to : 0);
    if (!self->inner.realign && is_wary && calibrator->next_block < unseen) {
        end = fmax(end, calibrator->next_block + (double)self->task.block);
    }
    return (size_t)(fmax(end, calibrator->wanted_to) - position) +
           bss_alignment_lead(&self->alignment, self->task.live.count, position);
}

/* The stage minds its own DC, but not one that has been spun away from 0 Hz. */
static void follow_dc(calibrated* self, const bss_window* window)
{
    const bss_aligner* aligner = &self->viewer.aligner;
    bool spins = false;
    for (size_t c = 0; c < self->task.live.count; c++) {
        spins |= self->alignment.channel[c].rate != 0;
    }
    if (!spins || (double)window->position < self->next_dc) {
        return;
    }
    const bss_stretch stretch = bss_stretch_near(aligner, &(bss_alignment){0}, &self->task.live,
                                                 (bss_stretch){window, 0, self->task.block});
    const bss_signals raw = bss_aligner_view(aligner, &(bss_alignment){0}, window, &self->task.live,
                                             stretch.offset, stretch.frames);
    bss_observe_offsets(&self->dc, aligner->samples, &raw);
    for (size_t c = 0; c < raw.count; c++) {
        self->alignment.channel[c].dc = self->dc.found ? self->dc.mean[c] : 0;
    }
    self->next_dc = (double)(window->position + 2 * self->task.block);
}

static size_t step(void* state, const bss_window* window)
{
    calibrated* self = state;
    const double position = (double)window->position;
    if (bss_calibrator_keep_step(&self->calibrator, window, &self->alignment)) {
        return 0;
    }
    self->task.window = window;
    if (!self->frozen && bss_calibrator_is_due(&self->calibrator, &self->task)) {
        const bss_alignment before = self->alignment;
        if (bss_calibrate(&self->calibrator, &self->task, &self->alignment)) {
            bss_realign_stage(&self->inner, &before, &self->alignment, self->calibrator.held_to,
                              window, &self->aligned);
            /* The blocks that confirm a first finding are worth waiting for. */
            self->wait_to = position >= self->wait_to
                                ? position + WAITING_BLOCKS * (double)self->task.block
                                : self->wait_to;
        }
        follow_dc(self, window);
    }
    if (!window->last && need(self) > window->frames && window->frames < self->most_frames) {
        return 0;
    }
    const bss_window aligned = bss_aligned_buffer_window(
        &self->aligned, &self->viewer.aligner, &self->alignment, window, inner_need(self));
    const size_t frames = self->inner.step(self->inner.state, &aligned);
    self->position += frames;
    return frames;
}

static size_t outputs(const void* state)
{
    const bss_stage* inner = &((const calibrated*)state)->inner;
    return inner->outputs ? inner->outputs(inner->state) : inner->capacity;
}

static void report(void* state, bss_fields* fields)
{
    calibrated* self = state;
    self->inner.report(self->inner.state, fields);
    bss_report_alignment(&self->alignment, self->task.live.count, (double)self->position,
                         &self->values, fields);
    const bss_event others = {.fields = fields->items, .field_count = fields->count};
    if (memchr(self->calibrator.slipper.overrun, true, self->task.live.count) &&
        !bss_event_field(&others, "warning")) {
        bss_add_text(fields, "warning",
                     "a channel has a clock of its own, and has drifted further than can be held: "
                     "put an Aligner in front");
    }
}

static bool control(void* state, const bss_command* command)
{
    calibrated* self = state;
    const bool obeyed = self->inner.control(self->inner.state, command);
    if (obeyed && command->kind <= BSS_RESET) {
        self->frozen = command->kind == BSS_FREEZE;
    }
    return obeyed;
}

void bss_calibrate_stage(const bss_calibrated_config* config, bss_arena* arena, bss_stage* stage)
{
    calibrated* self = BSS_TAKE(arena, calibrated, 1);
    if (!self) {
        return;
    }
    const size_t length = config->length ? (size_t)config->length : SIZE_MAX;
    const size_t most_delay =
        bss_min(config->most_delay ? config->most_delay : BSS_USUAL_DELAY, length);
    const size_t history = bss_calibrator_history(most_delay, length) + stage->history;
    const double frames = config->rate > 0 ? config->rate * block_seconds : INFINITY;
    self->inner = *stage;
    self->viewer =
        bss_viewer_take(arena, config->type, config->channels, BSS_LONGEST_BLOCK, history);
    bss_calibrator_init(&self->calibrator, arena, &self->viewer, most_delay, length,
                        config->listener);
    self->aligned = bss_aligned_buffer_take(arena, config->type, config->channels, stage->history,
                                            stage->reach);
    bss_aligned_buffer_restart(&self->aligned, 0, stage->history);
    self->task = (bss_calibration){.live = bss_all_channels(config->channels),
                                   .band = BSS_WHOLE_BAND,
                                   .block = bss_next_power_of_two((size_t)bss_clamp(
                                       frames, SHORTEST_BLOCK, BSS_LONGEST_BLOCK)),
                                   .may_wait = !stage->realign || config->rate == 0,
                                   .may_refine = stage->realign};
    self->most_frames = stage->reach + (WAITING_BLOCKS + 2) * self->task.block + 2 * history;
    stage->state = self;
    stage->history = history;
    stage->reach = self->most_frames;
    stage->backlog = bss_slip_backlog(config->length);
    stage->need = need;
    stage->step = step;
    stage->outputs = outputs;
    stage->report = report;
    stage->control = stage->control ? control : NULL;
    stage->realign = NULL;
}
