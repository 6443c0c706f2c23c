/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/ports.h"

#include "base/numbers.h"

/* A pin's bandwidth may be a channel's spacing or a symbol rate, so it need only be this near. */
static const double PIN_BANDWIDTH_FACTOR = 3;
/* A pin's signature was measured at another time, and may be off by this many tolerances. */
static const double PIN_LEEWAY = 4;
static const double WIDEST_PIN = 0.1;
static const double VAGUE_LEEWAY = 3;

bool bss_has_just_begun(const bss_band_survey* survey, const bss_caller* caller)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    return caller->time.first >= survey->block.first - hop &&
           caller->time.first >= survey->input.first + hop;
}

void bss_switchboard_restart(bss_switchboard* board, const bss_ports* ports, int64_t from)
{
    board->from = from;
    for (size_t i = 0; i < BSS_MOST_CALLERS; i++) {
        board->callers[i].port = BSS_NO_PORT;
        board->callers[i].time = (bss_span){0, 0};
    }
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

static double port_cost(const bss_switchboard* board, size_t index, const bss_caller* caller,
                        bool is_first, int64_t start)
{
    const bss_identity* who = &caller->who;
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
    /* A lane takes over the ports of the tracks that it stands in for. */
    if (caller->moves && !busy && !retuned && port->track > 0) {
        return INHERITED + (port->free_from < start) + distance;
    }
    /* A short burst under another has a vague signature, and a large array can afford to allow for
     * it. */
    const double tolerance = bss_signature_tolerance(board->antennas) *
                             (board->antennas > 3 && !busy ? VAGUE_LEEWAY : 1);
    const bool is_own = board->antennas > 1 ? distance < tolerance : !retuned;
    /* From one direction on one frequency, two are parts of one, which add up again on its port. */
    if (busy && !(is_own && !retuned && board->antennas > 1 && !caller->moves)) {
        return REFUSED;
    }
    if (is_own) {
        return ITS_OWN + retuned + (distance / tolerance + (double)index / BSS_MAX_SOURCES * 4) / 5;
    }
    if (port->inherited && port->track == 0 && is_first) {
        return INHERITED + distance;
    }
    /* That of whoever has been silent for the longest. */
    return ANOTHERS + (double)port->free_from / (double)(start + 1);
}

/* Lets go of a caller that a new band or pin no longer allows where it is. */
static void review(bss_switchboard* board, const bss_band_survey* survey, bss_caller* caller)
{
    bss_port* port = &board->at[caller->port];
    if (port->track != caller->id + 1) {
        return;
    }
    bool belongs = !board->changed || caller->wanted;
    for (size_t i = 0; board->changed && i < board->count; i++) {
        const bss_port* other = &board->at[i];
        const bool fits =
            other->pinned && pin_misfit(&other->pin, &caller->who, board->antennas) < 1;
        belongs = belongs && (other == port ? fits || !port->pinned : !fits);
    }
    port->last = caller->who;
    port->free_from = belongs ? caller->time.end : survey->block.first;
    caller->port = belongs ? caller->port : BSS_NO_PORT;
}

static bool is_waiting(const bss_caller* caller)
{
    return caller->is_on && caller->wanted && caller->port == BSS_NO_PORT;
}

typedef struct {
    bss_caller* caller;
    size_t port;
    int64_t turn; /* callers choose in order of their starts; those on from the first, together */
    double cost;
} choice;

static choice best_choice(bss_switchboard* board, const bss_band_survey* survey)
{
    choice best = {.turn = INT64_MAX, .cost = REFUSED};
    for (bss_caller* caller = board->callers; caller < board->callers + BSS_MOST_CALLERS;
         caller++) {
        const int64_t start = bss_span_overlap(caller->time, survey->block).first;
        const int64_t turn = start < board->from + (int64_t)survey->waterfall.hop ? 0 : start;
        for (size_t port = 0; is_waiting(caller) && turn <= best.turn && port < board->capacity;
             port++) {
            const double cost = port_cost(board, port, caller, turn == 0, start);
            const bool stronger =
                best.caller && cost == best.cost && caller->who.power > best.caller->who.power;
            if (cost < REFUSED && (turn < best.turn || cost < best.cost || stronger)) {
                best = (choice){caller, port, turn, cost};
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

static void connect_caller(bss_switchboard* board, const bss_band_survey* survey, choice next)
{
    bss_port* port = &board->at[next.port];
    bss_caller* caller = next.caller;
    port->turn = port->inherited && port->track == 0 && next.turn == 0 && !caller->moves
                     ? turn_between(&port->last, &caller->who, board->antennas,
                                    bss_has_just_begun(survey, caller))
                     : 1;
    port->last = caller->who;
    if (caller->time.end >= port->free_from) {
        port->track = caller->id + 1;
        port->free_from = caller->time.end;
    }
    caller->port = (int)next.port;
    caller->connected = true;
    board->count = bss_max(board->count, next.port + 1);
}

void bss_switchboard_update(bss_switchboard* board, const bss_band_survey* survey)
{
    bss_caller* const end = board->callers + BSS_MOST_CALLERS;
    for (bss_caller* caller = board->callers; caller < end; caller++) {
        caller->connected = false;
        caller->port = caller->id < board->seen ? caller->port : BSS_NO_PORT;
        if (caller->port != BSS_NO_PORT) {
            review(board, survey, caller);
        }
        caller->port = caller->is_on ? caller->port : BSS_NO_PORT;
    }
    for (choice next; (next = best_choice(board, survey)).cost < REFUSED;) {
        connect_caller(board, survey, next);
    }
    for (const bss_caller* caller = board->callers; caller < end; caller++) {
        if (is_waiting(caller)) {
            board->left_out += caller->id >= board->seen;
            board->missed = caller->who;
        }
    }
    board->seen = survey->tracks.begun;
    board->changed = false;
}
