/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "band", as a candidate for `auto`. */
#include "base/numbers.h"
#include "scan/evidence.h"
#include "scan/method.h"

/* The stream goes back to the steady model after this many blocks that it would have served. */
enum { STEADY_BLOCKS = 64 };

/* Where the steady model does this well, and nobody is keying, there is nothing to gain. */
static const double PLENTY_DB = 16;
/* A stream of unknown rate gets the least lag at which its narrowest band has this many bins, but
 * no less than this, so that narrower ones can still be told apart. */
static const double BINS_A_BAND = 64;
static const double LEAST_LAG_FRAMES = 20000;

static bool may_suit(const void* state, const bss_situation* situation)
{
    const bss_band_method* self = state;
    return situation->position >= self->resumes_at &&
           (situation->keyed || (!situation->one_channel && !(situation->sinr_db > PLENTY_DB)));
}

static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    bss_band_method* self = state;
    bss_band_survey* survey = &self->survey;
    bss_band_survey_restart(survey, self->finest);
    survey->input.end = (int64_t)aligned->frames;
    self->started = false;
    bool keyed = false;
    bool disturbed = situation->moving || situation->antennas < aligned->count;
    while (survey->block.end < survey->input.end) {
        bss_band_survey_advance(survey, &(bss_reel){*aligned, 0, survey->input}, true);
        if (!situation->one_channel && bss_band_has_channels(survey)) {
            return true;
        }
        keyed = keyed || bss_band_is_keyed(survey);
        disturbed = disturbed || bss_band_is_disturbed(survey);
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
    bss_survey_shape shape = self->finest;
    if (self->rate == 0 && !insists(self)) {
        const double finer = BINS_A_BAND / bss_band_narrowest(&self->survey) / (double)shape.bins;
        shape = bss_survey_shape_within(
            fmax(fmin(finer, 1) * (double)bss_survey_lag(shape), LEAST_LAG_FRAMES));
    }
    self->yields = !insists(self);
    bss_band_method_start(self, shape, situation->position,
                          situation->position > 0 ? &situation->ports : &(bss_ports){0});
}

static bool hand_back(void* state, bss_ports* ports)
{
    bss_band_method* self = state;
    const bss_band_survey* survey = &self->survey;
    if (insists(self) || survey->frozen || bss_band_narrowest(survey) == INFINITY ||
        bss_band_is_keyed(survey) || bss_band_has_channels(survey)) {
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
    const bss_band_method* self =
        config->type == BSS_COMPLEX ? bss_band_method_take(config, arena, &stage) : NULL;
    if (self) {
        *candidate = (bss_candidate){.stage = stage,
                                     .evidence_frames = config->rate > 0 ? stage.reach : stage.hop,
                                     .may_suit = may_suit,
                                     .suits = suits,
                                     .take_over = take_over,
                                     .hand_back = hand_back,
                                     .insists = insists};
    }
}
