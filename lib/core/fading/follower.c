/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/numbers.h"
#include "fading/axis.h"
#include "fading/motion.h"
#include "fading/state.h"

#include <string.h>

enum { SHORTEST_SPAN = 4096, IDLE_PERIODS = 4 };

/* Independent samples to acquire from: 100 blocks, of which pulling in takes about a third. */
static const double span_samples = 2000, fewest_span_samples = 100;
/* To judge from: for up to four sources, and in proportion for more. */
static const double fewest_evidence_samples = 350, usual_sources = 4;
static const double harmless_dependence = 0.02;       /* what shared errors of gain can make */
static const double most_level_variance = 0.5;        /* twice that of a steady Gaussian */
static const double sharp_information = 10;           /* no blend has this much */
static const double handover_gain = 0.8;              /* nats a sample: 3.5 dB on one output */
static const double most_lag = 0.08, most_wait = 0.2; /* seconds: in tracking, and to acquire */

static size_t span_for(const bss_follower* self, double correlation_time)
{
    const double rate = self->config.rate;
    const double wanted =
        fmin(span_samples * correlation_time, rate > 0 ? most_wait * rate : INFINITY);
    return bss_min(bss_max((size_t)wanted, SHORTEST_SPAN), self->config.longest);
}

static size_t need(const void* state)
{
    const bss_follower* self = state;
    return self->acquiring && !self->frozen ? self->span : bss_fading_tracker_window(self->tracker);
}

static size_t outputs(const void* state)
{
    return ((const bss_follower*)state)->ports.count;
}

static void silence_free_ports(const bss_follower* self, const bss_window* window, size_t frames)
{
    for (size_t port = 0; port < self->ports.count; port++) {
        if (!self->ports.heard[port]) {
            memset(window->out[port], 0, frames * self->config.type * sizeof(float));
        }
    }
}

/* Returns the frames to pass over: none if sources were found, or if it wants to see more. */
static size_t acquire(bss_follower* self, const bss_window* window, const bss_signals* x)
{
    const double time = bss_survey_spectrum(&self->surveyor, x).correlation_time;
    const size_t span = span_for(self, time);
    if (span > self->span + self->span / 4 && !window->last) {
        self->span = span;
        return 0;
    }
    /* No path explains a source that keys, so it goes from edge to edge. */
    const size_t smooth = bss_smooth_frames(self->surveyor.samples, x, time, false);
    const bss_signals part =
        bss_signals_part(x, 0, bss_max(smooth, (size_t)(fewest_span_samples * time)));
    self->edge_at = smooth < x->frames ? window->position + smooth : UINT64_MAX;
    bss_fading_acquire(self->challenger, &self->surveyor, &part, false);
    bss_follower_adopt(self);
    self->acquired_at = window->position;
    self->idle_periods = self->acquiring ? self->idle_periods + 1 : 0;
    return self->acquiring
               ? bss_min(bss_min(smooth, bss_divide_up(x->frames, 2)), self->spare.frames)
               : 0;
}

static bss_signals sources_in_ports(const bss_follower* self, const bss_window* window)
{
    bss_signals sources = self->spare;
    sources.count = self->tracker->sources;
    for (size_t j = 0; j < sources.count; j++) {
        if (self->port_of[j] != BSS_NO_PORT) {
            sources.at[j] = window->out[self->port_of[j]];
        }
    }
    return sources;
}

/* The model's own errors make outputs dependent too, in fades most of all: about half of them are
 * leaks, and the rest noise. */
static void measure_excess(bss_follower* self, const bss_hop_quality* quality,
                           const bss_signals* sources)
{
    const double time = self->tracker->model.correlation_time;
    bss_dependence_add(&self->dependence, self->surveyor.samples, sources, time, &self->scratch);
    const double share = fmin((double)sources->frames / time / (self->dependence.samples + 1), 1);
    for (size_t j = 0; j < sources->count; j++) {
        self->usual_errors[j] += share * (1 / (1 + quality->least_sinr[j]) - self->usual_errors[j]);
        const double seen = bss_dependence_share(&self->dependence, j, sources->count);
        const double unexplained = fmax(seen - self->usual_errors[j] / 2 - harmless_dependence, 0);
        /* On a full array it is a further source, whose shares of two outputs multiply. */
        self->excess[j] = sources->count == self->config.channels ? sqrt(unexplained) : unexplained;
    }
}

static void note_quality(bss_follower* self, const bss_hop_quality* quality, size_t frames)
{
    bss_period* period = &self->period;
    period->frames += frames;
    period->heard += quality->heard;
    period->cost += quality->cost * quality->heard;
    period->stray_power += quality->stray_power * quality->heard;
    for (size_t j = 0; j < self->tracker->sources; j++) {
        period->dispersions[j] += quality->dispersions[j] * quality->heard;
        period->best_sinr[j] = fmax(period->best_sinr[j], exp(quality->log_sinr[j]));
        if (self->port_of[j] != BSS_NO_PORT) {
            const double error =
                exp(-quality->log_sinr[j]) + self->excess[j] * (1 + self->excess[j]);
            self->status.log_sinr[self->port_of[j]] -= log(error) * (double)frames;
            self->status.frames[self->port_of[j]] += (double)frames;
        }
    }
}

/* Acquisition tries only the strongest carrier. The others show once their sources are apart. */
static void find_axes(bss_follower* self, const bss_signals* sources)
{
    bss_line_finder* lines = self->surveyor.lines;
    for (size_t j = 0; j < sources->count && sources->type == BSS_COMPLEX; j++) {
        bss_score* score = &self->tracker->scores[j];
        if (score->rectilinear) {
            continue;
        }
        bss_line_spectrum(lines, BSS_COMPLEX, sources->at[j],
                          bss_min(sources->frames, lines->bins / 2), 2);
        const bss_line line = bss_strongest_line(lines, -0.5, 0.5);
        score->carrier = M_PI * line.frequency;
        score->straightness = cabs(line.amplitude);
        score->rectilinear = score->straightness > BSS_LEAST_STRAIGHTNESS;
    }
}

static void check_identities(bss_follower* self, const bss_hop_quality* quality,
                             const bss_signals* sources, size_t frames)
{
    bss_port_hop ports[BSS_MAX_SOURCES] = {0};
    size_t source_on[BSS_MAX_SOURCES] = {0};
    for (size_t j = 0; j < sources->count; j++) {
        if (self->port_of[j] != BSS_NO_PORT) {
            source_on[self->port_of[j]] = j;
            ports[self->port_of[j]] =
                (bss_port_hop){sources->at[j], quality->least_sinr[j], quality->ripples[j]};
        }
    }
    size_t pair[2];
    if (bss_fingerprints_check(&self->fingerprints, self->surveyor.samples, sources->type, ports,
                               self->ports.count, frames, self->scratch.at[0], pair)) {
        bss_fading_tracker_exchange(self->tracker, source_on[pair[0]], source_on[pair[1]]);
    }
}

static bss_signals past_frames(const bss_follower* self, const bss_window* window, size_t frames)
{
    bss_signals past =
        bss_signals_view(self->config.type, window->in, self->config.channels, frames);
    for (size_t c = 0; c < past.count; c++) {
        past.at[c] -= frames * past.type;
    }
    return past;
}

static size_t track(bss_follower* self, const bss_window* window, const bss_signals* x)
{
    self->acquired_at = self->acquired_at == UINT64_MAX ? window->position : self->acquired_at;
    if (self->period.frames >= self->span) {
        const bss_signals past =
            past_frames(self, window, bss_min(self->period.frames, self->config.longest));
        const bss_fading_tracker* before = self->tracker;
        bss_follower_review(self, &past);
        if (self->tracker != before || self->acquiring) {
            bss_announce(&self->config.listener, "lock", window->position, BSS_WHOLE_STREAM,
                         &(bss_fields){0});
            return 0;
        }
    }
    bss_signals sources = sources_in_ports(self, window);
    bss_hop_quality quality;
    /* Acquiring is dear, so sudden changes that keep coming are left to the reviews. */
    self->tracker->wary = window->position >= self->acquired_at + self->span / 2;
    sources.frames = bss_fading_tracker_hop(self->tracker, x, &sources, &quality);
    if (quality.heard > 0 && sources.count > 1) {
        measure_excess(self, &quality, &sources);
        if (self->period.frames == 0) {
            find_axes(self, &sources);
        }
        check_identities(self, &quality, &sources, sources.frames);
    }
    note_quality(self, &quality, sources.frames);
    self->acquiring = quality.interrupted;
    self->restarts += quality.interrupted;
    return sources.frames;
}

static size_t step(void* state, const bss_window* window)
{
    bss_follower* self = state;
    bss_signals x =
        bss_signals_view(self->config.type, window->in, self->config.channels, window->frames);
    size_t frames = bss_min(x.frames, self->spare.frames);
    const uint64_t break_at = bss_min(window->break_at, self->edge_at);
    if (self->frozen) {
        const bss_signals sources = sources_in_ports(self, window);
        x.frames = frames;
        bss_signals_mix(self->surveyor.samples, &self->tracker->combiner.weights, &x,
                        self->tracker->model.offset, &sources);
    } else if (self->acquiring) {
        frames = acquire(self, window, &x);
    } else if (break_at == window->position && self->acquired_at < window->position) {
        self->acquiring = true;
        self->restarts += break_at == self->edge_at;
        frames = 0;
    } else {
        if (break_at > window->position) {
            x.frames = bss_min(x.frames, break_at - window->position);
        }
        frames = track(self, window, &x);
    }
    silence_free_ports(self, window, frames);
    return frames;
}

void bss_follower_restart(bss_follower* self, const bss_ports* ports)
{
    self->ports = ports ? *ports : (bss_ports){0};
    if (self->ports.count == 0) {
        self->ports.count = self->config.outputs;
        bss_matrix_zero(&self->ports.signatures, self->config.channels, self->ports.count);
    }
    memset(self->ports.heard, 0, sizeof self->ports.heard);
    memset(&self->fingerprints, 0, sizeof self->fingerprints);
    for (size_t port = 0; port < BSS_MAX_SOURCES; port++) {
        self->status.sinr_db[port] = NAN;
        self->status.frames[port] = self->status.log_sinr[port] = 0;
    }
    self->tracker->sources = self->tracker->combiner.weights.rows = 0;
    self->idle_periods = self->restarts = 0;
    self->acquired_at = self->edge_at = UINT64_MAX;
    self->frozen = false;
    self->acquiring = true;
    self->span = span_for(self, self->has_start ? self->challenger->model.correlation_time : 1);
    if (self->has_start) {
        bss_follower_adopt(self);
    }
    self->has_start = false;
}

static bool control(void* state, const bss_command* command)
{
    bss_follower* self = state;
    if (command->kind == BSS_RESET) {
        bss_ports ports = {.count = self->ports.count};
        bss_matrix_zero(&ports.signatures, self->config.channels, ports.count);
        bss_follower_restart(self, &ports);
    } else if (command->kind == BSS_FREEZE || command->kind == BSS_RESUME) {
        self->acquiring |= self->frozen; /* the channel has moved on meanwhile */
        self->frozen = command->kind == BSS_FREEZE;
    }
    return command->kind != BSS_SET_BAND && command->kind != BSS_PIN;
}

/* Bursts, hops and echoes also reward weights that move, but leave most outputs blends
 * whose levels jump about. */
static bool holds_sources(const bss_fading_tracker* tracker)
{
    size_t held = 0;
    for (size_t j = 0; j < tracker->sources; j++) {
        const bss_score* score = &tracker->scores[j];
        const bool is_ook = score->information > sharp_information;
        held += score->level_variance < most_level_variance || is_ook;
    }
    return 2 * held > tracker->sources;
}

bss_fading_verdict bss_follower_judge(bss_follower* self, const bss_signals* x,
                                      const bss_matrix* signatures, bool among_bursts)
{
    const double time = bss_survey_spectrum(&self->surveyor, x).correlation_time;
    const double crowding = fmax((double)signatures->columns / usual_sources, 1);
    if ((double)x->frames < fewest_evidence_samples * crowding * time) {
        return BSS_NO_SIGN_OF_FADING;
    }
    /* Slow fading shows only over a long stretch. */
    bss_signals part = bss_signals_part(x, 0, 2 * span_for(self, time));
    while (!bss_signatures_move(self->surveyor.samples, &part, signatures, time)) {
        if (part.frames >= bss_min(x->frames, self->config.longest)) {
            return BSS_NO_SIGN_OF_FADING;
        }
        part = bss_signals_part(x, 0, 4 * part.frames);
    }
    if (bss_smooth_frames(self->surveyor.samples, &part, time, !among_bursts) < part.frames) {
        return BSS_NO_SIGN_OF_FADING;
    }
    const bss_fading_tracker* tracker = self->challenger;
    const bss_acquisition found =
        bss_fading_acquire(self->challenger, &self->surveyor, &part, false);
    const double to_beat = found.cost + BSS_CLEAR_GAIN;
    const bool fades =
        holds_sources(tracker) &&
        to_beat < bss_steady_cost(tracker, &found, &found.averages, &part) &&
        found.cost + handover_gain < bss_steady_cost(tracker, &found, signatures, &part);
    self->has_start = fades;
    return fades ? BSS_FADES : BSS_TRACKING_LOSES;
}

bool bss_follower_fades_between_edges(bss_follower* self, const bss_signals* x,
                                      const bss_matrix* signatures)
{
    const double time = bss_survey_spectrum(&self->surveyor, x).correlation_time;
    size_t parts = 0;
    size_t frames = 0;
    const size_t enough = bss_min(span_for(self, time), x->frames / 2);
    for (size_t from = 0; from < x->frames;) {
        bss_signals part = bss_signals_part(x, from, x->frames);
        part.frames = bss_smooth_frames(self->surveyor.samples, &part, time, false);
        from += part.frames;
        if (part.frames < x->frames &&
            bss_follower_judge(self, &part, signatures, true) == BSS_FADES) {
            self->has_start = false;
            frames += part.frames;
            /* One part may hide an edge. */
            if (++parts > 1 && frames > enough) {
                return true;
            }
        }
    }
    return false;
}

bool bss_follower_fades_throughout(const bss_follower* self)
{
    return self->has_start;
}

bool bss_follower_is_idle(const bss_follower* self)
{
    return self->idle_periods >= IDLE_PERIODS;
}

bss_follower* bss_follower_take(const bss_follower_config* config, bss_arena* arena,
                                bss_stage* stage)
{
    bss_follower* self = BSS_TAKE(arena, bss_follower, 1);
    if (!self) {
        return NULL;
    }
    self->config = *config;
    const size_t longest = config->longest;
    const double window =
        fmin((double)longest / 2, config->rate > 0 ? most_lag * config->rate : INFINITY);
    const size_t block = bss_max((size_t)window / BSS_WINDOW_BLOCKS, 64);
    self->surveyor = bss_fading_surveyor_take(arena, config->channels);
    self->tracker = bss_fading_tracker_take(arena, config->type, config->channels, block);
    self->challenger = bss_fading_tracker_take(arena, config->type, config->channels, block);
    self->spare = bss_signals_take(arena, config->type, config->channels, BSS_HOP_BLOCKS * block);
    self->scratch = bss_signals_take(arena, config->type, config->channels, self->spare.frames);
    if (arena->failed) {
        return NULL;
    }
    bss_follower_restart(self, NULL);
    const size_t span = span_for(self, INFINITY);
    *stage = (bss_stage){.state = self,
                         .history = bss_min(span + self->spare.frames, longest),
                         .reach = bss_max(span, BSS_WINDOW_BLOCKS * block),
                         .hop = self->spare.frames,
                         .capacity = config->outputs ? config->outputs : config->channels,
                         .need = need,
                         .step = step,
                         .outputs = outputs,
                         .report = bss_follower_report,
                         .control = control};
    return self;
}
