/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/ports.h"

#include "base/numbers.h"

/* A pin's bandwidth may be a channel's spacing or a symbol rate, so it need only be this near. */
static const double PIN_BANDWIDTH_FACTOR = 3;
/* A pin's signature was measured at another time, and may be off by this many tolerances. */
static const double PIN_LEEWAY = 4;
static const double WIDEST_PIN = 0.1;
static const double VAGUE_LEEWAY = 3;

bss_identity bss_identity_of(const bss_band_survey* survey, const bss_track* track)
{
    bss_identity who = {.offset = bss_band_survey_offset(survey, bss_track_centre(track)),
                        .bandwidth = bss_track_width(track) / (double)survey->shape.bins};
    who.power = bss_band_survey_signature(survey, track, &who.signature);
    return who;
}

bool bss_has_just_begun(const bss_band_survey* survey, const bss_track* track)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    return track->time.first >= survey->block.first - hop &&
           track->time.first >= survey->input.first + hop;
}

void bss_switchboard_restart(bss_switchboard* board, const bss_ports* ports, int64_t from)
{
    board->from = from;
    board->count = bss_min(bss_max(board->count, ports->count), board->capacity);
    for (size_t i = 0; i < board->capacity; i++) {
        bss_port* port = &board->at[i];
        port->track = 0;
        port->turn = 1;

        port->free_from = 0;
        port->mid_transmission = port->inherited = i < ports->count && ports->heard[i];
        if (i < ports->count && bss_matrix_column_power(&ports->signatures, i) > 0) {
            for (size_t c = 0; c < board->antennas; c++) {
                port->last.signature.at[c] = BSS_AT(&ports->signatures, c, i);
            }
            port->last.power = bss_signature_normalise(&port->last.signature, board->antennas) /
                               (double)board->antennas;
        }
    }
}

void bss_switchboard_pin(bss_switchboard* board, const bss_command* command)
{
    bss_port* port = &board->at[command->output];
    port->pin = *command;
    board->changed = true;
    port->pinned = command->has_offset || command->bandwidth > 0 || command->signature_size > 0;
    board->count = bss_max(board->count, port->pinned ? command->output + 1 : 0);
}

size_t bss_switchboard_pins(const bss_switchboard* board)
{
    size_t count = 0;
    for (size_t i = 0; i < board->count; i++) {
        count += board->at[i].pinned;
    }
    return count;
}

void bss_switchboard_forget(bss_switchboard* board)
{
    board->left_out = 0;
    for (size_t i = 0; i < board->count; i++) {
        board->at[i].last = (bss_identity){0};
    }
}

/* Below 1 if the transmission fits all that the pin gives. */
static double pin_misfit(const bss_command* pin, const bss_identity* who, size_t antennas)
{
    double misfits[3] = {0};
    if (pin->has_offset) {
        misfits[0] = 2 * fabs(who->offset - pin->offset) / fmax(who->bandwidth, pin->bandwidth);
    }
    if (pin->bandwidth > 0) {
        misfits[1] = fabs(log(who->bandwidth / pin->bandwidth)) / log(PIN_BANDWIDTH_FACTOR);
    }
    if (pin->signature_size > 0) {
        bss_signature wanted;
        for (size_t c = 0; c < antennas; c++) {
            wanted.at[c] = pin->signature[2 * c] + I * pin->signature[2 * c + 1];
        }
        bss_signature_normalise(&wanted, antennas);
        misfits[2] = bss_signature_distance(&wanted, &who->signature, antennas) /
                     fmin(PIN_LEEWAY * bss_signature_tolerance(antennas), WIDEST_PIN);
    }
    const double worst = fmax(misfits[0], fmax(misfits[1], misfits[2]));
    return worst < 1 ? (misfits[0] + misfits[1] + misfits[2]) / 3 : worst;
}

/* What it costs to put a transmission on a port, from the best reason to the worst. */
enum { BY_PIN = 0, ITS_OWN = 1, INHERITED = 3, NEVER_USED = 5, ANOTHERS = 6, REFUSED = 8 };

static double port_cost(const bss_switchboard* board, size_t index, const bss_identity* who,
                        bss_span time, int64_t start)
{
    const bss_port* port = &board->at[index];
    const bool busy = port->free_from > start;
    if (port->pinned) {
        const double misfit = pin_misfit(&port->pin, who, board->antennas);
        return misfit < 1 && !busy ? BY_PIN + misfit : REFUSED;
    }
    if (port->last.power == 0) {
        return NEVER_USED + (double)index / BSS_MAX_SOURCES;
    }
    const double distance =
        bss_signature_distance(&port->last.signature, &who->signature, board->antennas);
    const bool retuned = port->last.bandwidth > 0 &&
                         2 * fabs(port->last.offset - who->offset) > port->last.bandwidth;
    /* A short burst under another has a vague signature, and a large array can afford to allow for
     * it. */
    const double tolerance = bss_signature_tolerance(board->antennas) *
                             (board->antennas > 3 && !busy ? VAGUE_LEEWAY : 1);
    const bool is_own = board->antennas > 1 ? distance < tolerance : !retuned;
    /* From one direction on one frequency, two are parts of one, which add up again on its port. */
    if (busy && !(is_own && !retuned && board->antennas > 1)) {
        return REFUSED;
    }
    if (is_own) {
        return ITS_OWN + retuned + (distance / tolerance + (double)index / BSS_MAX_SOURCES * 4) / 5;
    }
    if (port->inherited && port->track == 0 && time.first <= 0) {
        return INHERITED + distance;
    }
    /* That of whoever has been silent for the longest. */
    return ANOTHERS + (double)port->free_from / (double)(start + 1);
}

/* Lets go of the tracks that a new band or pin no longer allows where they are. */
static void review(bss_switchboard* board, const bss_band_survey* survey, size_t index,
                   const bss_identity* who)
{
    const bss_track* track = &survey->tracks.at[index];
    bss_port* port = &board->at[board->port_of[index]];
    if (port->track != track->id + 1) {
        return;
    }
    bool belongs = !board->changed || bss_band_survey_wants(survey, track);
    for (size_t i = 0; board->changed && i < board->count; i++) {
        const bss_port* other = &board->at[i];
        const bool fits = other->pinned && pin_misfit(&other->pin, who, board->antennas) < 1;
        belongs = belongs && (other == port ? fits || !port->pinned : !fits);
    }
    port->last = *who;
    port->free_from = belongs ? track->time.end : survey->block.first;
    board->port_of[index] = belongs ? board->port_of[index] : BSS_NO_PORT;
}

typedef struct {
    size_t track, port;
    int64_t turn; /* tracks choose in order of their starts; those on from the first, together */
    double cost;
} choice;

static choice best_choice(const bss_switchboard* board, const bss_band_survey* survey,
                          const bss_identity* who, const bool* waiting)
{
    choice best = {.turn = INT64_MAX, .cost = REFUSED};
    for (size_t i = 0; i < survey->tracks.count; i++) {
        const bss_track* track = &survey->tracks.at[i];
        const int64_t start = bss_span_overlap(track->time, survey->block).first;
        const int64_t turn = start < board->from + (int64_t)survey->waterfall.hop ? 0 : start;
        const bss_span time = {turn == 0 ? 0 : start, track->time.end};
        for (size_t port = 0; waiting[i] && turn <= best.turn && port < board->capacity; port++) {
            const double cost = port_cost(board, port, &who[i], time, start);
            const bool stronger = cost == best.cost && who[i].power > who[best.track].power;
            if (cost < REFUSED && (turn < best.turn || cost < best.cost || stronger)) {
                best = (choice){i, port, turn, cost};
            }
        }
    }
    return best;
}

/* The gain with which an output goes on as another method had it. */
static double complex turn_between(const bss_identity* before, const bss_identity* now,
                                   size_t antennas, bool is_new)
{
    const double ratio =
        is_new ? 1 : bss_clamp(now->power / before->power, 1 / BSS_LEVEL_SLACK, BSS_LEVEL_SLACK);
    return sqrt(ratio) *
           bss_phasor(carg(bss_signature_inner(&before->signature, &now->signature, antennas)));
}

void bss_switchboard_update(bss_switchboard* board, const bss_band_survey* survey,
                            bool connected[BSS_MOST_TRACKS])
{
    const bss_tracks* tracks = &survey->tracks;
    bss_identity* who = board->who;
    bool waiting[BSS_MOST_TRACKS] = {false};
    for (size_t i = 0; i < tracks->count; i++) {
        const bss_track* track = &tracks->at[i];
        connected[i] = false;
        if (!track->used || track->id >= board->seen ||
            !bss_spans_meet(track->time, survey->block)) {
            board->port_of[i] = BSS_NO_PORT;
        }
        if (track->used && bss_spans_meet(track->time, survey->block)) {
            who[i] = bss_identity_of(survey, track);
            if (board->port_of[i] != BSS_NO_PORT) {
                review(board, survey, i, &who[i]);
            }
            waiting[i] = board->port_of[i] == BSS_NO_PORT && bss_band_survey_wants(survey, track);
        }
    }
    for (choice next; (next = best_choice(board, survey, who, waiting)).cost < REFUSED;) {
        bss_port* port = &board->at[next.port];
        port->turn = port->inherited && port->track == 0 && next.turn == 0
                         ? turn_between(&port->last, &who[next.track], board->antennas,
                                        bss_has_just_begun(survey, &tracks->at[next.track]))
                         : 1;
        port->last = who[next.track];
        if (tracks->at[next.track].time.end >= port->free_from) {
            port->track = tracks->at[next.track].id + 1;
            port->free_from = tracks->at[next.track].time.end;
        }
        board->port_of[next.track] = (int)next.port;
        board->count = bss_max(board->count, next.port + 1);
        waiting[next.track] = false;
        connected[next.track] = true;
    }
    board->waiting = 0;
    for (size_t i = 0; i < tracks->count; i++) {
        if (waiting[i]) {
            board->left_out += tracks->at[i].id >= board->seen;
            board->missed = who[i];
            board->waiting++;
        }
    }
    board->seen = tracks->begun;
    board->changed = false;
}
