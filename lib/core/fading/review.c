/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tracking mends small errors by itself, but it cannot see that a source has come or gone. */
#include "base/numbers.h"
#include "fading/state.h"

enum { MOST_PATIENCE = 16 }; /* periods between challenges, while they keep losing */

static const double noise_rise = 2;        /* in the directions that no source reaches */
static const double dispersion_rise = 0.2; /* as from a leak of -10 dB */
static const double faintest_sinr = 2;
/* Over the time that the Doppler estimate remembers, so slow a channel is as good as steady. */
static const double least_motion = 2e-3; /* cycles a period */

static bool is_troubled(const bss_follower* self)
{
    const bss_period* period = &self->period;
    bool troubled = period->stray_power > noise_rise * self->usual_noise * period->heard;
    for (size_t j = 0; j < self->tracker->sources; j++) {
        const double dispersion = period->dispersions[j] / period->heard;
        /* An output that is all but Gaussian may be a blend, or mere noise. */
        troubled |= dispersion >
                    fmin(self->usual_dispersions[j], 1 - 2 * dispersion_rise) + dispersion_rise;
        troubled |= self->excess[j] > dispersion_rise / 2;
        troubled |= period->best_sinr[j] < faintest_sinr;
    }
    return troubled;
}

/* Two sources look like one for as long as their signatures cross. */
static bool may_have_lost_a_source(const bss_follower* self)
{
    const bss_block_model* model = &self->tracker->model;
    bool is_faint = false;
    for (size_t j = 0; j < self->tracker->sources; j++) {
        is_faint |= bss_matrix_column_power(&model->mixing, j) < faintest_sinr * model->noise;
    }
    return is_faint || self->patience > 1;
}

/* The larger model must be clearly better; of two of a size, the new one must. */
static bool challenger_wins(bss_follower* self, const bss_signals* past)
{
    const bss_acquisition found = bss_fading_acquire(self->challenger, &self->surveyor, past, true);
    const double cost = self->period.cost / self->period.heard;
    if (found.sources < self->tracker->sources) {
        return found.cost < cost + BSS_CLEAR_GAIN && may_have_lost_a_source(self);
    }
    return found.cost + BSS_CLEAR_GAIN < cost;
}

static void note_usual(bss_follower* self, const bss_signals* past)
{
    bss_fading_tracker* tracker = self->tracker;
    bool moving = false;
    for (size_t j = 0; j < tracker->sources; j++) {
        self->usual_dispersions[j] =
            fmin(self->usual_dispersions[j], self->period.dispersions[j] / self->period.heard);
        moving |= bss_fading_tracker_doppler(tracker, j) * (double)self->span > least_motion;
    }
    self->idle_periods = moving ? 0 : self->idle_periods + 1;
    self->usual_noise = fmin(self->usual_noise, tracker->model.noise);
    if (tracker->sources == tracker->channels) {
        tracker->floor = bss_survey_spectrum(&self->surveyor, past).floor;
    }
}

void bss_follower_review(bss_follower* self, const bss_signals* past)
{
    if (self->period.heard == 0) {
        self->acquiring = true;
        return;
    }
    note_usual(self, past);
    if (!is_troubled(self)) {
        self->reviews_to_skip = self->patience = 0;
    } else if (self->reviews_to_skip > 0) {
        self->reviews_to_skip--;
    } else if (challenger_wins(self, past)) {
        bss_follower_adopt(self);
        self->restarts++;
    } else {
        self->reviews_to_skip = self->patience;
        self->patience = bss_min(2 * self->patience + 1, MOST_PATIENCE);
    }
    self->period = (bss_period){0};
}
