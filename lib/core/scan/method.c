/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/method.h"

#include "array/calibrated.h"
#include "base/numbers.h"
#include "base/status.h"
#include "scan/evidence.h"

#include <stdio.h>
#include <string.h>

/* The lag, which leaves a little of a tenth of a second for the alignment; and the lag for a stream
 * of unknown rate, at which a band of a two-hundredth of it is ten bins wide. */
static const double LAG_SECONDS = 0.098;
static const double USUAL_LAG_FRAMES = 1e5;

enum { WARNING_BLOCKS = 64 };

void bss_band_method_begin(bss_band_method* self, uint64_t position, size_t history)
{
    bss_band_survey* survey = &self->survey;
    const size_t block = bss_block_frames(survey->shape);
    const size_t hop = survey->shape.bins / 2;
    const size_t behind = bss_min(history / hop * hop, block);
    bss_band_survey_restart(survey, survey->shape);
    self->last_needed = self->lead_in = behind > 0 ? (int64_t)block : 0;
    survey->input.first = self->lead_in - (int64_t)behind;
    self->origin = position - (uint64_t)self->lead_in;
    self->warn_until = 0;
    self->started = true;
    bss_movers_restart(&self->followed.movers);
}

void bss_band_method_ports(const bss_band_method* self, bss_ports* ports)
{
    const bss_switchboard* board = &self->board;
    const int64_t now = bss_span_overlap(self->survey.block, self->survey.input).end;
    ports->count = board->count;
    bss_matrix_zero(&ports->signatures, board->antennas, board->count);
    for (size_t i = 0; i < board->count; i++) {
        const bss_port* port = &board->at[i];
        ports->heard[i] = port->track > 0 && port->free_from >= now;
        for (size_t c = 0; c < board->antennas; c++) {
            BSS_AT(&ports->signatures, c, i) = port->last.signature.at[c] / port->turn *
                                               sqrt(port->last.power * (double)board->antennas);
        }
    }
}

static void announce(const bss_band_method* self, const char* name, int64_t sample,
                     const bss_caller* caller)
{
    bss_fields fields;
    fields.count = 0;
    bss_add_number(&fields, "frequency", caller->who.offset);
    bss_add_number(&fields, "bandwidth", caller->who.bandwidth);
    bss_add_integer(&fields, "transmitter", (int64_t)caller->transmitter);
    bss_announce(&self->listener, name, self->origin + (uint64_t)sample, caller->port, &fields);
}

/* A track that a lane has taken over ends where that began. */
static void call_for_tracks(bss_band_method* self)
{
    const bss_band_survey* survey = &self->survey;
    for (size_t i = 0; i < BSS_MOST_TRACKS; i++) {
        const bss_track* track = &survey->tracks.at[i];
        bss_caller* caller = &self->board.callers[i];
        caller->is_on =
            i < survey->tracks.count && track->used && bss_spans_meet(track->time, survey->block);
        if (!caller->is_on) {
            continue;
        }
        caller->id = track->id;
        caller->transmitter = track->transmitter;
        caller->wanted = bss_band_survey_wants(survey, track);
        caller->time = track->time;
        caller->who.offset = bss_band_survey_offset(survey, bss_track_centre(track));
        caller->who.bandwidth = bss_track_width(track) / (double)survey->shape.bins;
        caller->who.power = bss_band_survey_signature(survey, track, &caller->who.signature);
        if (bss_movers_hold(&self->followed.movers, survey, track)) {
            caller->time.end = survey->block.first;
            caller->is_on = false;
        }
    }
}

static void rate_track(bss_band_method* self, size_t index)
{
    const bss_band_survey* survey = &self->survey;
    const bss_caller* caller = &self->board.callers[index];
    const bool moves = survey->tracks.at[index].motion == BSS_MOVES;
    if (moves) {
        self->unfollowed = caller->who.offset;
        self->warn_until = survey->block.end + WARNING_BLOCKS * bss_span_length(survey->block);
    }
    self->sinr_db[caller->port] =
        moves ? NAN : bss_fidelity_db(self->renderer.levels[index].fidelity);
    self->doppler[caller->port] = NAN;
}

static void rate_mover(bss_band_method* self, size_t index)
{
    const int port = self->board.callers[index].port;
    const bss_piece* piece = bss_followed_piece(&self->followed, index - BSS_MOST_TRACKS);
    self->sinr_db[port] = piece->sinr_db;
    self->doppler[port] = piece->doppler;
    self->warn_until *= fabs(piece->offset - self->unfollowed) > piece->bandwidth;
}

static void announce_keying(bss_band_method* self, const bss_caller* caller, size_t frames)
{
    const bss_band_survey* survey = &self->survey;
    const bss_span block = {survey->block.first, survey->block.first + (int64_t)frames};
    bool* goes_on = &self->board.at[caller->port].mid_transmission;
    if (caller->connected && (!*goes_on || bss_has_just_begun(survey, caller))) {
        announce(self, "key_up", bss_span_overlap(caller->time, block).first, caller);
    }
    *goes_on = false;
    if (bss_span_holds(block, caller->time.end - 1) &&
        caller->time.end < survey->input.end + !caller->moves) {
        announce(self, "key_down", caller->time.end - 1, caller);
    }
}

static size_t history_of(bss_survey_shape shape)
{
    return bss_block_frames(shape) + shape.bins;
}

bss_reel bss_band_method_reel(bss_band_method* self, const bss_window* window)
{
    const int64_t position = (int64_t)(window->position - self->origin);
    bss_band_survey* survey = &self->survey;
    const size_t history =
        bss_min(history_of(survey->shape), (size_t)(position - survey->input.first));
    const float* in[BSS_MAX_CHANNELS] = {0};
    for (size_t c = 0; c < self->board.antennas; c++) {
        in[c] = window->in[c] - history * BSS_COMPLEX;
    }
    const bss_span known = {position - (int64_t)history, position + (int64_t)window->frames};
    const bss_reel reel = {
        bss_signals_view(BSS_COMPLEX, in, self->board.antennas, bss_span_length(known)),
        known.first, known};
    survey->input.end = window->last ? known.end : survey->input.end;
    bss_band_survey_find_padding(survey, &reel);
    return reel;
}

static size_t step(void* state, const bss_window* window)
{
    bss_band_method* self = state;
    bss_band_survey* survey = &self->survey;
    if (!self->started) {
        bss_band_method_begin(self, window->position, 0);
        bss_switchboard_restart(&self->board, &(bss_ports){0}, 0);
    }
    const bss_reel reel = bss_band_method_reel(self, window);
    if (window->break_at != UINT64_MAX) {
        bss_band_survey_mark_break(survey);
    }
    bss_band_survey_cover(survey, window->coverage, self->origin);
    do {
        bss_band_survey_advance(survey, &reel, true);
    } while (survey->block.first < self->lead_in);
    if (!survey->frozen) {
        bss_movers_look(&self->followed.movers, survey);
    }
    /* An echo alone is no reason to break a transmission off: it is held back and nulled. */
    self->yielded = self->yields && !survey->frozen && bss_band_is_disturbed(survey, false) &&
                    !bss_band_has_channels(survey) && !bss_movers_are_busy(&self->followed.movers);
    if (self->yielded) {
        self->resumes_at = window->position + bss_block_frames(survey->shape);
        survey->block.end = survey->block.first;
        return 0;
    }

    call_for_tracks(self);
    bss_followed_advance(&self->followed);
    bss_switchboard_update(&self->board, survey);

    const size_t frames = bss_min(bss_block_frames(survey->shape), window->frames);
    bss_render_ports(&self->renderer, &self->board, &self->followed, window->out, frames);
    for (size_t i = 0; i < BSS_MOST_CALLERS; i++) {
        const bss_caller* caller = &self->board.callers[i];
        if (caller->port != BSS_NO_PORT) {
            (caller->moves ? rate_mover : rate_track)(self, i);
            announce_keying(self, caller, frames);
        }
    }
    return frames;
}

static size_t need(const void* state)
{
    const bss_band_method* self = state;
    return bss_survey_lag(self->survey.shape);
}

static size_t outputs(const void* state)
{
    return ((const bss_band_method*)state)->board.count;
}

/* Fading that is not followed also uses up the outputs, so it comes first. */
static void warn(bss_band_method* self, bss_fields* fields)
{
    const bss_switchboard* board = &self->board;
    const double scale = self->rate > 0 ? self->rate : 1;
    const char* unit = self->rate > 0 ? "Hz" : "cycles a sample";
    if (self->warn_until > self->survey.block.end) {
        snprintf(self->warning, sizeof self->warning,
                 "the transmission at %+.6g %s fades, and is not followed: it is too narrow or too "
                 "brief, or %d bands fade already",
                 self->unfollowed * scale, unit, BSS_LANES);
    } else if (board->left_out > 0 && bss_switchboard_pins(board) < board->capacity) {
        snprintf(
            self->warning, sizeof self->warning,
            "all %zu outputs were in use, so transmissions were left out, the last at %+.6g %s: "
            "ask for more outputs, or choose a band",
            board->count, board->missed.offset * scale, unit);
    } else {
        return;
    }
    bss_add_text(fields, "warning", self->warning);
}

static void report(void* state, bss_fields* fields)
{
    bss_band_method* self = state;
    const size_t count = self->board.count;
    const double noise = bss_floor_median(&self->survey.floor);
    bss_ports ports;
    bss_band_method_ports(self, &ports);
    bss_matrix_copy(&self->mixing, &ports.signatures);
    bss_fixed_unmixing(&self->mixing, ports.heard, noise, &self->unmixing);
    int64_t active = 0;
    for (size_t i = 0; i < count; i++) {
        const bss_port* port = &self->board.at[i];
        self->doppler_hz[i] = self->doppler[i] * self->rate;
        self->offsets[i] = port->last.bandwidth > 0 ? port->last.offset : NAN;
        self->bandwidths[i] = port->last.bandwidth > 0 ? port->last.bandwidth : NAN;
        active += ports.heard[i];
    }
    bss_add_text(fields, "method", "band");
    bss_add_integer(fields, "sources", (int64_t)count);
    bss_add_integer(fields, "active", active);
    bss_add_integer(fields, "left_out", (int64_t)self->board.left_out);
    bss_add_number(fields, "noise", noise);
    bss_add_numbers(fields, "sinr_db", self->sinr_db, count);
    bss_add_numbers(fields, "doppler", self->doppler, count);
    if (self->rate > 0) {
        bss_add_numbers(fields, "doppler_hz", self->doppler_hz, count);
    }
    bss_add_numbers(fields, "offsets", self->offsets, count);
    bss_add_numbers(fields, "bandwidths", self->bandwidths, count);
    bss_add_matrix(fields, "mixing", self->mixing.at, self->board.antennas, count);
    bss_add_matrix(fields, "unmixing", self->unmixing.at, count, self->board.antennas);
    warn(self, fields);
}

static bool control(void* state, const bss_command* command)
{
    bss_band_method* self = state;
    switch (command->kind) {
    case BSS_FREEZE:
    case BSS_RESUME:
        self->survey.frozen = command->kind == BSS_FREEZE;
        bss_movers_control(&self->followed.movers, command);
        return true;
    case BSS_RESET:
        self->started = self->survey.frozen = false;
        bss_switchboard_forget(&self->board);
        return true;
    case BSS_SET_BAND:
        bss_band_survey_select(&self->survey, command->offset, command->bandwidth);
        self->selective = command->bandwidth > 0;
        self->board.changed = true;
        return true;
    case BSS_PIN:
        if (command->output < self->board.capacity) {
            bss_switchboard_pin(&self->board, command);
        }
        return command->output < self->board.capacity;
    }
    return false;
}

static void realign(void* state, const double* frames)
{
    bss_band_method* self = state;
    if (self->started) {
        bss_band_survey_realign(&self->survey, frames);
    }
}

bss_band_method* bss_band_method_take(const bss_separator_config* config, bss_arena* arena,
                                      bss_stage* stage)
{
    bss_band_method* self = BSS_TAKE(arena, bss_band_method, 1);
    if (!self) {
        return NULL;
    }
    const bss_survey_shape shape =
        bss_survey_shape_within(config->rate > 0 ? LAG_SECONDS * config->rate : USUAL_LAG_FRAMES);
    self->rate = config->rate;
    self->listener = config->listener;

    self->board.antennas = config->channels;
    self->board.count = config->sources;
    self->board.capacity = config->sources ? config->sources : BSS_MAX_SOURCES;
    bss_band_survey_init(&self->survey, arena, config->channels, shape,
                         bss_workers_take(arena, config->threads));
    bss_renderer_init(&self->renderer, arena, &self->survey);
    bss_followed_init(&self->followed, arena, &self->survey, self->board.callers + BSS_MOST_TRACKS);
    for (size_t i = 0; i < BSS_MAX_SOURCES; i++) {
        self->sinr_db[i] = self->doppler[i] = NAN;
    }
    *stage = (bss_stage){.state = self,

                         .history = history_of(shape),
                         .reach = bss_survey_lag(shape),
                         .hop = bss_block_frames(shape),
                         .capacity = self->board.capacity,
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = report,
                         .control = control,
                         .realign = realign};
    return arena->failed ? NULL : self;
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    (void)values;
    if (config->type != BSS_COMPLEX) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "the method 'band' needs complex samples");
    }
    if (bss_band_method_take(config, arena, stage) && config->align && config->channels > 1) {
        const bss_calibrated_config array = {config->channels, config->type, config->rate,
                                             config->length, .listener = config->listener};
        bss_calibrate_stage(&array, arena, stage);
    }
    return arena->failed ? bss_out_of_memory(error) : BSS_OK;
}

const bss_method bss_method_band = {
    {"band", "every transmission across a band, steady or keyed, on an output of its own", NULL},
    create};
