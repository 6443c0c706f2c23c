/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "band", as a candidate for `auto`. */

#include "base/numbers.h"
#include "scan/evidence.h"
#include "scan/method.h"

/* The stream goes back to the steady model after this many blocks that it would have served. */
enum { STEADY_BLOCKS = 64 };

/* Tracks beyond the sources heard, in one window, that plain traffic explains. */
enum { FEW_TRACKS = 4 };
enum { HOPS = 3 }; /* key-ups of each source in one block */

/* The SINR that QPSK or FM needs, with a margin for fading. */
static const double USABLE_DB = 15;

static bool may_suit(const void* state, const bss_situation* situation)
{
    const bss_band_method* self = state;
    const bool is_full = situation->sources == situation->antennas;
    const bool has_changed = situation->position > 0 && !situation->calm && situation->sources > 0;
    /* Keyed sources that the steady model holds apart, with antennas to spare, are served already,
     * unless the nulls for those that are off cost too much. */
    const bool is_served = !is_full && situation->sources > 0 &&
                           !(situation->sources > 1 && situation->sinr_db < USABLE_DB);
    return situation->position >= self->resumes_at &&
           (has_changed || (situation->keyed && !is_served) || !situation->one_channel);
}

/* The steady model often asks only once a key-up lies behind it, so this looks back too. */
static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    bss_band_method* self = state;
    bss_band_survey* survey = &self->survey;
    bss_band_method_begin(self, situation->position, situation->history);
    const bss_window window = {.in = bss_read(aligned),
                               .frames = aligned->frames,
                               .last = true,
                               .position = situation->position};
    const bss_reel reel = bss_band_method_reel(self, &window);
    bool keyed = false;
    bool fades = false;
    self->may_fade = false;
    const bool is_clean = situation->sinr_db > USABLE_DB;
    /* On a full array of weak sources, the steady model is the more exact. */
    const bool delicate = situation->sources == situation->antennas && situation->antennas > 1 &&
                          !situation->dependent && !situation->keyed &&
                          situation->sinr_db < USABLE_DB;
    bool disturbed = delicate || situation->antennas < aligned->count;
    while (survey->block.end < survey->input.end && !(disturbed && situation->one_channel)) {
        bss_band_survey_advance(survey, &reel, true);

        self->may_fade |= survey->tracks.antennas > 1 &&
                          (bss_band_fades(survey) ||
                           survey->tracks.count >
                               bss_max(situation->sources, bss_band_steady(survey)) + FEW_TRACKS);

        /* The same few transmitters hop, and the steady model has them all; or no ports could keep
         * up. */
        if (bss_band_key_ups(survey) > HOPS * (is_clean ? situation->sources : BSS_MAX_SOURCES)) {
            return false;
        }
        if (!situation->one_channel && bss_band_has_channels(survey)) {
            return true;
        }
        /* A later edge will have the steady model ask again. */
        const bool is_near = self->lead_in == 0 || survey->block.first == self->lead_in;
        keyed = keyed || (is_near && bss_band_is_keyed(survey, 0));
        fades = fades || bss_band_fades(survey);
        disturbed = disturbed || fades || bss_band_is_disturbed(survey, true);
    }
    /* Bursts that move defeat the steady model, and may be too short for `fading`. */
    const bool is_last_resort = fades && situation->dependent && situation->keyed;
    return keyed && (!disturbed || is_last_resort);
}

static bool doubts(const void* state)
{
    return ((const bss_band_method*)state)->may_fade;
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
    bss_band_method_begin(self, situation->position, situation->history);
    bss_switchboard_restart(
        &self->board, situation->position > 0 ? &situation->ports : &(bss_ports){0}, self->lead_in);
}

static bool hand_back(void* state, bss_ports* ports)
{
    bss_band_method* self = state;
    const bss_band_survey* survey = &self->survey;
    if (insists(self) || survey->frozen || bss_band_count(survey) == 0 ||
        bss_band_is_keyed(survey, survey->block.first) || bss_band_has_channels(survey)) {
        self->last_needed = survey->block.end;
    }
    bss_band_method_ports(self, ports);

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

        *candidate = (bss_candidate){.stage = stage,
                                     .evidence_frames = config->rate > 0 ? stage.reach : stage.hop,
                                     .follows_dc = true,
                                     .may_suit = may_suit,
                                     .suits = suits,
                                     .doubts = doubts,
                                     .take_over = take_over,
                                     .hand_back = hand_back,
                                     .insists = insists};
    }
}
