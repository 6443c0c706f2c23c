/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/trellis.h"

#include "ais/frame.h"
#include "ais/loops.h"
#include "ais/pruning.h"
#include "base/numbers.h"

#include <string.h>

#define PREAMBLE_PENALTY 3.5F /* nats, for a symbol that is not the expected preamble's */
#define RAMP_GAIN 0.2F        /* a sample: the gain is unknown while a burst ramps up */
#define FADED_POWER 0.3F /* of the nominal, below which a burst has gone without a closing flag */
#define LEVEL_GAIN 0.12F /* a symbol, of the running noise level */

/* Of the strongest burst's power. A missing burst as strong leaves 0.3 to 0.8, and one that is 7 dB
 * weaker, under which the strongest can still be decoded, less than this. */
#define HOPELESS_ERROR 0.2F
#define MODEL_ERROR 0.005F /* of any burst's power */

#define QUIETEST 0.6 /* noise levels */
#define LOUDEST 1e12
#define POWER_GAIN 0.015F /* a sample, of the running power */

enum {
    LATEST_CLOSE = BSS_AIS_MAX_SYMBOLS - BSS_AIS_TAIL_SYMBOLS - BSS_AIS_MAX_SLIP,
    HOPELESS_SYMBOLS = 36, /* after which a search is abandoned */
    RIPE_SYMBOL = BSS_AIS_DATA_START + 24,
    END_CHECK_SYMBOLS = 4, /* between looks at whether a burst is over */
};

typedef struct {
    bss_ais_track* track;
    bss_ais_timing timing;
    bss_ais_loops loops;
    bss_ais_user_step step;
    float complex rotation, carrier;
    int8_t preamble[BSS_AIS_DATA_START];
    int symbol; /* the latest that has begun */
    bool active, finished;
} user_state;

struct bss_ais_trellis {
    bss_ais_survivors generations[2];
    bss_ais_survivors* survivors;
    int count;
    bss_ais_lattice lattice;

    const bss_ais_search* search;
    bool replaying; /* the best path alone, for its waveforms */
    user_state users[BSS_AIS_MAX_USERS];
    bss_ais_step step;
    float level, last_cost; /* the noise, relative to that which the search was told of */
    float error;            /* the same, but not held above QUIETEST */
    float power;            /* of the latest samples, over all antennas */
    int hopeless;           /* symbols, less those that were not */
    int length;             /* samples to search: fewer once it has been abandoned */
    bss_ais_work work;
    const bss_ais_tracking* tracking;
    const bss_ais_pruning* pruning;
};

bss_ais_trellis* bss_ais_trellis_create(bss_arena* arena)
{
    bss_ais_trellis* trellis = BSS_TAKE(arena, bss_ais_trellis, 1);
    if (trellis) {
        bss_ais_lattice_init(&trellis->lattice, arena);
        trellis->tracking = bss_ais_tracking_select();
        trellis->pruning = bss_ais_pruning_select();
    }
    return trellis;
}

static int best_survivor(const bss_ais_trellis* trellis)
{
    const float* cost = trellis->survivors->cost.real;
    int best = 0;
    for (int i = 1; i < trellis->count; i++) {
        best = cost[i] < cost[best] ? i : best;
    }
    return best;
}

static void force_symbol(bss_ais_trellis* trellis, int user)
{
    user_state* state = &trellis->users[user];
    state->step.closing = trellis->pruning->append(trellis->survivors, user, 0, trellis->count,
                                                   state->track->symbols[state->symbol], 0,
                                                   state->symbol >= BSS_AIS_EARLIEST_CLOSE);
}

/* Prunes the survivors, and continues each that is left with both values of a user's symbol. */
static void fork_symbol(bss_ais_trellis* trellis, int user)
{
    user_state* state = &trellis->users[user];
    const bss_ais_survivors* old = trellis->survivors;
    bss_ais_fork* fork = bss_ais_lattice_fork(&trellis->lattice, user, state->symbol);
    fork->count = trellis->pruning->select(old, trellis->count, &trellis->step,
                                           trellis->search->beam, fork->nodes);
    trellis->survivors = &trellis->generations[old == &trellis->generations[0]];
    trellis->count = 2 * fork->count;
    trellis->pruning->clone(old, trellis->survivors, &trellis->step, fork);

    const bool in_preamble = state->symbol >= BSS_AIS_ANCHOR && state->symbol < BSS_AIS_DATA_START;
    state->step.closing = false;
    for (int half = 0; half < 2; half++) {
        const int8_t symbol = half ? 1 : -1;
        const float cost =
            in_preamble && symbol != state->preamble[state->symbol] ? PREAMBLE_PENALTY : 0;
        state->step.closing |= trellis->pruning->append(
            trellis->survivors, user, half * fork->count, (half + 1) * fork->count, symbol, cost,
            state->symbol >= BSS_AIS_EARLIEST_CLOSE);
    }
}

static void fill(bss_ais_trellis* trellis, int user, int field, float value)
{
    for (int i = 0; i < trellis->count; i++) {
        trellis->survivors->user[user][field].real[i] = value;
    }
}

static void list_active_users(bss_ais_trellis* trellis)
{
    trellis->step.users = 0;
    for (int u = 0; u < trellis->search->users; u++) {
        if (trellis->users[u].active) {
            trellis->step.user[trellis->step.users++] = &trellis->users[u].step;
        }
    }
}

/* At the start of the ramp nothing is known; at the anchor, the steering gives the gain. */
static void restart_signal(bss_ais_trellis* trellis, int user, float value)
{
    fill(trellis, user, BSS_AIS_SIGNAL_RE, value);
    fill(trellis, user, BSS_AIS_SIGNAL_IM, 0);
    fill(trellis, user, BSS_AIS_DRIFT, 0);
    fill(trellis, user, BSS_AIS_INDEX, trellis->users[user].track->index);
    fill(trellis, user, BSS_AIS_SENSITIVITY, 0);
}

static bool has_ended(const bss_ais_trellis* trellis, int user)
{
    const user_state* state = &trellis->users[user];
    const bss_ais_track* track = state->track;
    if (trellis->replaying || track->verified) {
        return state->symbol >= track->frame_end + (track->closed ? BSS_AIS_TAIL_SYMBOLS : 0) ||
               state->symbol == BSS_AIS_MAX_SYMBOLS;
    }
    if (state->symbol < BSS_AIS_DATA_START || state->symbol % END_CHECK_SYMBOLS != 0) {
        return false;
    }
    const bss_ais_column* fields = trellis->survivors->user[user];
    const int best = best_survivor(trellis);
    const int tail = fields[BSS_AIS_HISTORY].whole[best] / BSS_AIS_IN_TAIL;
    const float re = fields[BSS_AIS_SIGNAL_RE].real[best];
    const float im = fields[BSS_AIS_SIGNAL_IM].real[best];
    /* Two tracks can keep each other up by cancelling, so the samples' own power counts too. */
    const bool faded =
        re * re + im * im < FADED_POWER || trellis->power * state->step.inverse_power < FADED_POWER;
    return state->symbol >= LATEST_CLOSE ||
           (tail ? tail > BSS_AIS_TAIL_SYMBOLS : faded || state->symbol >= track->longest);
}

static void finish_user(bss_ais_trellis* trellis, int user)
{
    user_state* state = &trellis->users[user];
    const bss_ais_column* fields = trellis->survivors->user[user];
    if (trellis->replaying) {
        state->track->tracked_index = fields[BSS_AIS_INDEX].real[0];
        state->track->tracked_carrier = state->track->sync.carrier + fields[BSS_AIS_DRIFT].real[0];
    }
    state->active = false;
    state->finished = true;
    list_active_users(trellis);
}

static void begin_symbol(bss_ais_trellis* trellis, int user)
{
    user_state* state = &trellis->users[user];
    const bss_ais_track* track = state->track;
    const int symbol = ++state->symbol;
    if (symbol == 0) {
        state->active = true;
        list_active_users(trellis);
        restart_signal(trellis, user, 0);
        fill(trellis, user, BSS_AIS_HISTORY, 0);
        state->step.amplitude_gain = state->step.phase_gain = RAMP_GAIN;
    } else if (has_ended(trellis, user)) {
        finish_user(trellis, user);
        return;
    }
    if (symbol == BSS_AIS_ANCHOR) {
        restart_signal(trellis, user, 1);
    }
    if (symbol >= BSS_AIS_ANCHOR) {
        bss_ais_loops_update(&state->loops, trellis->level * state->step.inverse_power,
                             &state->step);
    }
    if (trellis->replaying ||
        (track->verified && symbol >= BSS_AIS_DATA_START && symbol < track->frame_end)) {
        force_symbol(trellis, user);
    } else {
        fork_symbol(trellis, user);
    }
    state->step.ramping = symbol < BSS_AIS_ANCHOR;
}

/* Noise that rises, as when an unknown burst begins, weighs less and slows the loops. */
static void follow_noise_level(bss_ais_trellis* trellis)
{
    const bss_ais_search* search = trellis->search;
    const float cost = trellis->pruning->least(&trellis->survivors->cost, trellis->count);
    const float expected = search->noise_power * (float)(search->antennas * BSS_AIS_OVERSAMPLING);
    const float level = trellis->level * (cost - trellis->last_cost) / expected;
    trellis->level =
        (float)bss_clamp(trellis->level + LEVEL_GAIN * (level - trellis->level), QUIETEST, LOUDEST);
    trellis->error += LEVEL_GAIN * (level - trellis->error);
    trellis->step.precision = 1 / trellis->level;
    trellis->last_cost = cost;
}

/* The bursts that have yet to reach their data must have their turn, and frames that are nearly
 * over may still be good. */
static bool is_hopeless(bss_ais_trellis* trellis)
{
    const bss_ais_search* search = trellis->search;
    float strongest = 0;
    float tolerated = search->tolerated_error;
    bool ripe = true;
    for (int u = 0; u < search->users; u++) {
        const user_state* state = &trellis->users[u];
        tolerated += state->active ? MODEL_ERROR / state->step.inverse_power : 0;
        if (!state->track->verified && !state->finished) {
            strongest = fmaxf(strongest, 1 / state->step.inverse_power);
            ripe &= state->symbol > RIPE_SYMBOL && !state->step.closing;
        }
    }
    const float error = trellis->error * search->noise_power * (float)search->antennas;
    const bool bad = error > tolerated + HOPELESS_ERROR * strongest;
    trellis->hopeless += bad ? 1 : -(trellis->hopeless > 0);
    return ripe && trellis->hopeless >= HOPELESS_SYMBOLS;
}

static void start_user(bss_ais_trellis* trellis, int user)
{
    const bss_ais_search* search = trellis->search;
    bss_ais_track* track = search->tracks[user];
    user_state* state = &trellis->users[user];
    const float lead = BSS_AIS_ANCHOR_SAMPLES * track->sync.carrier;
    *state = (user_state){
        .track = track,
        .timing = bss_ais_timing_at(track->sync.start),
        .loops = bss_ais_loops_start(track, search->phase_diffusion),
        .step.user = user,
        .rotation = cexpf(I * track->sync.carrier),
        .carrier = cexpf(-I * lead),
        .symbol = -1,
    };
    bss_ais_preamble(track->sync.preamble, state->preamble);
    float power = 1e-6F;
    for (int m = 0; m < search->antennas; m++) {
        power += crealf(search->steering[user][m] * conjf(search->steering[user][m]));
    }
    state->step.inverse_power = 1 / power;
    track->first = state->timing.first;
    track->length = 0;
}

/* Returns whether there is more to do. Settled users keep what the search does not reach. */
static bool prepare_sample(bss_ais_trellis* trellis, int time)
{
    const bss_ais_search* search = trellis->search;
    bool unfinished = false;
    for (int u = 0; u < search->users; u++) {
        user_state* state = &trellis->users[u];
        const int age = time - state->timing.first;
        if (!state->finished && age >= 0) {
            if (age % BSS_AIS_OVERSAMPLING == 0) {
                begin_symbol(trellis, u);
            }
            state->step.weight = state->timing.weight[age % BSS_AIS_OVERSAMPLING];
            state->carrier *= state->rotation;
            for (int m = 0; m < search->antennas; m++) {
                state->step.steering[m] = search->steering[u][m] * state->carrier;
            }
        }
        unfinished |= !state->finished && (trellis->replaying || !state->track->settled);
    }
    return unfinished;
}

static void record_waveforms(bss_ais_trellis* trellis)
{
    for (int u = 0; u < trellis->step.users; u++) {
        const int user = trellis->step.user[u]->user;
        const bss_ais_column* fields = trellis->survivors->user[user];
        bss_ais_track* track = trellis->users[user].track;
        track->waveform[track->length++] =
            trellis->users[user].carrier *
            __builtin_complex(fields[BSS_AIS_SIGNAL_RE].real[0], fields[BSS_AIS_SIGNAL_IM].real[0]);
    }
}

static void run(bss_ais_trellis* trellis, bool replaying)
{
    const bss_ais_search* search = trellis->search;
    trellis->replaying = replaying;
    trellis->survivors = &trellis->generations[0];
    trellis->count = 1;
    trellis->survivors->cost.real[0] = trellis->last_cost = 0;
    trellis->level = trellis->error = 1;
    trellis->power = 0;
    trellis->step = (bss_ais_step){.precision = 1, .antennas = search->antennas};
    for (int u = 0; u < search->users; u++) {
        start_user(trellis, u);
    }
    for (int n = 0; n < trellis->length && prepare_sample(trellis, search->origin + n); n++) {
        trellis->power *= 1 - POWER_GAIN;
        for (int m = 0; m < search->antennas; m++) {
            trellis->step.sample[m] = search->samples[m][n];
            trellis->power +=
                POWER_GAIN * crealf(search->samples[m][n] * conjf(search->samples[m][n]));
        }
        trellis->tracking->advance(trellis->survivors, trellis->count, &trellis->step);
        if (replaying) {
            record_waveforms(trellis);
        }
        if (n % BSS_AIS_OVERSAMPLING == BSS_AIS_OVERSAMPLING - 1) {
            follow_noise_level(trellis);
            trellis->work +=
                BSS_AIS_OVERSAMPLING * (float)trellis->step.users *
                (BSS_AIS_SAMPLE_WORK / 2 + BSS_AIS_SURVIVOR_WORK * (float)trellis->count);
            trellis->length = !replaying && is_hopeless(trellis) ? n + 1 : trellis->length;
        }
    }
    for (int u = 0; u < search->users; u++) {
        if (!replaying) {
            search->tracks[u]->abandoned =
                trellis->users[u].active && trellis->length < search->length;
        }
        if (trellis->users[u].active) {
            trellis->users[u].symbol++;
            finish_user(trellis, u);
        }
    }
}

static void find_frame_end(bss_ais_track* track, int symbols)
{
    const int end = bss_ais_find_closing_flag(track->symbols, symbols);
    track->closed = end <= symbols;
    track->frame_end = track->closed ? end : symbols;
    memset(track->symbols + symbols, 1, sizeof track->symbols - (size_t)symbols);
}

bss_ais_work bss_ais_trellis_search(bss_ais_trellis* trellis, const bss_ais_search* search)
{
    trellis->search = search;
    trellis->lattice.length = trellis->hopeless = 0;
    trellis->length = search->length;
    trellis->work = 0;
    run(trellis, false);
    bss_ais_lattice_trace(&trellis->lattice, best_survivor(trellis), search->tracks);
    for (int u = 0; u < search->users; u++) {
        if (!search->tracks[u]->verified) {
            find_frame_end(search->tracks[u],
                           trellis->users[u].symbol < 0 ? 0 : trellis->users[u].symbol);
        }
    }
    trellis->length = search->length;
    run(trellis, true);
    return trellis->work;
}

const bss_ais_lattice* bss_ais_trellis_lattice(const bss_ais_trellis* trellis)
{
    return &trellis->lattice;
}
