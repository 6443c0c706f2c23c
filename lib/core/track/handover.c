/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/handover.h"

#include "base/numbers.h"
#include "track/carriers.h"
#include "track/engine_state.h"
#include "track/observe.h"
#include "track/tracker.h"
#include "whiten/chance.h"

#include <string.h>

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

bss_ports bss_engine_served_ports(const bss_engine* engine, const bss_ports* proposed)
{
    const bss_supervisor* supervisor = &engine->supervisor;
    if (engine->served == supervisor->acquisitions ||
        supervisor->realigned_at == engine->position) {
        return *proposed;
    }
    bss_ports ports = {.count = engine->served_outputs, .signatures = supervisor->ports.signatures};
    ports.signatures.rows = supervisor->work.channels;
    bss_matrix_set_columns(&ports.signatures, ports.count);
    memcpy(ports.heard, supervisor->ports.heard, sizeof ports.heard);
    return ports;
}

size_t bss_engine_served_outputs(const bss_engine* engine)
{
    return engine->served_outputs;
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
    if (bss_engine_has_slipped(supervisor, window)) {
        return false;
    }
    if (bss_engine_calibrate(supervisor, window, block)) {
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
    engine->served_outputs = engine->supervisor.ports.count;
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
