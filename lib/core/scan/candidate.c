/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "band", as a candidate for `auto`. */

#include "scan/evidence.h"
#include "scan/method.h"

#include <string.h>

/* The stream goes back to the steady model after this many blocks that it would have served. */
enum { STEADY_BLOCKS = 64 };
/* Tracks beyond the sources heard, in one window, that plain traffic explains. */
enum { FEW_TRACKS = 4 };

/* Where the steady model does this well, and nobody is keying, there is nothing to gain. */
static const double PLENTY_DB = 16;
static const double DELICATE_DB = 15;

/* Who the steady model heard when last it asked. It often asks only once a key-up lies behind it.
 */
typedef struct bss_roll_call {
    bool heard[BSS_MAX_SOURCES];
    uint64_t position;
    bool newcomer[BSS_MAX_SOURCES]; /* not heard the time before */
    size_t newcomers, leavers;
} roll_call;

static void call_roll(roll_call* roll, const bss_situation* situation)
{
    if (situation->position == roll->position && roll->position > 0) {
        return;
    }
    roll->position = situation->position;
    roll->newcomers = roll->leavers = 0;
    for (size_t i = 0; i < BSS_MAX_SOURCES; i++) {
        const bool heard = i < situation->ports.count && situation->ports.heard[i];
        roll->newcomer[i] = heard && !roll->heard[i] && situation->position > 0;
        roll->newcomers += roll->newcomer[i];
        roll->leavers += roll->heard[i] && !heard;
        roll->heard[i] = heard;
    }
}

static bool one_keyed_up(const roll_call* roll)
{
    return roll->newcomers == 1 && roll->leavers == 0;
}

static bool may_suit(const void* state, const bss_situation* situation)
{
    const bss_band_method* self = state;
    call_roll(self->roll_call, situation);
    const bool is_full = situation->sources == situation->antennas;
    /* Keyed sources that the steady model holds apart, with antennas to spare, are served already.
     */
    const bool is_served = situation->one_channel && !is_full && situation->sources > 0 &&
                           (situation->position == 0 || situation->calm);
    return situation->position >= self->resumes_at &&
           (one_keyed_up(self->roll_call) || (situation->keyed && !is_served) ||
            (!situation->one_channel && (is_full || !(situation->sinr_db > PLENTY_DB))));
}

static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    bss_band_method* self = state;
    bss_band_survey* survey = &self->survey;
    bss_band_survey_restart(survey, self->finest);
    survey->input.end = (int64_t)aligned->frames;
    self->started = false;
    const bss_reel reel = {*aligned, 0, survey->input};
    bss_band_survey_find_padding(survey, &reel);
    bool keyed = false;
    /* On a full array of weak sources, the steady model is the more exact. */
    const bool delicate = situation->sources == situation->antennas && situation->antennas > 1 &&
                          !situation->dependent && situation->sinr_db < DELICATE_DB;
    bool disturbed = delicate || situation->moving || situation->antennas < aligned->count;
    while (survey->block.end < survey->input.end) {
        bss_band_survey_advance(survey, &reel, true);
        if (!situation->one_channel && bss_band_has_channels(survey)) {
            return true;
        }
        keyed = keyed || bss_band_is_keyed(survey) ||
                (one_keyed_up(self->roll_call) && bss_band_count(survey) == situation->sources);
        /* A source that fades leaves a long train of tracks, with never a gap. */
        const bool is_train = survey->tracks.count > situation->sources + FEW_TRACKS &&
                              !bss_band_falls_silent(survey);
        disturbed = disturbed || is_train || bss_band_is_disturbed(survey, true);
    }
    return keyed && !disturbed;
}

static bool insists(const void* state)
{
    const bss_band_method* self = state;
    return self->selective || bss_switchboard_pins(&self->board) > 0;
}

static void take_over(void* state, const bss_situation* situation)
{
    bss_band_method* self = state;

    self->yields = !insists(self);
    bss_band_method_start(self, self->finest, situation->position,
                          situation->position > 0 ? &situation->ports : &(bss_ports){0});
    for (size_t i = 0; i < self->board.count; i++) {
        self->board.at[i].mid_transmission =
            self->board.at[i].inherited && !self->roll_call->newcomer[i];
    }
}

static bool hand_back(void* state, bss_ports* ports)
{
    bss_band_method* self = state;
    const bss_band_survey* survey = &self->survey;
    if (insists(self) || survey->frozen || bss_band_count(survey) == 0 ||
        bss_band_is_keyed(survey) || bss_band_has_channels(survey)) {
        self->last_needed = survey->block.end;
    }
    bss_band_method_ports(self, ports);
    memcpy(self->roll_call->heard, ports->heard, ports->count * sizeof(bool));
    self->yields = !insists(self);
    return self->yielded || survey->block.end - self->last_needed >
                                STEADY_BLOCKS * (int64_t)bss_block_frames(survey->shape);
}

void bss_candidate_band(const bss_separator_config* config, bss_arena* arena,
                        bss_candidate* candidate)
{
    bss_stage stage;
    bss_band_method* self =
        config->type == BSS_COMPLEX ? bss_band_method_take(config, arena, &stage) : NULL;
    if (self) {
        self->roll_call = BSS_TAKE(arena, roll_call, 1);
        *candidate = (bss_candidate){.stage = stage,
                                     .evidence_frames = config->rate > 0 ? stage.reach : stage.hop,
                                     .may_suit = may_suit,
                                     .suits = suits,
                                     .take_over = take_over,
                                     .hand_back = hand_back,
                                     .insists = insists};
    }
}
