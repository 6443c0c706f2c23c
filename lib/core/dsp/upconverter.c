/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/upconverter.h"

#include "base/numbers.h"
#include "dsp/interpolator.h"
#include "dsp/oscillator.h"

#include <string.h>

enum { CAPACITY = BSS_MOST_RESAMPLER_TAPS + BSS_OSCILLATOR_TABLE + BSS_HALFBAND_SLACK };

typedef struct {
    size_t held;
    size_t spare; /* 0 or 1 samples at the front that only keep the doubling in step */
    float complex samples[CAPACITY];
} queue;

struct bss_upconverter {
    bss_tuning_plan plan;
    bss_oscillator oscillator;
    bss_interpolator resampler;
    bss_fixed fraction, step;
    uint64_t zeros; /* still to come before the first input */
    queue input;
    queue levels[BSS_MOST_HALVINGS + 1]; /* level i runs at 2^-i of the wideband rate */
};

bss_upconverter* bss_upconverter_take(bss_arena* arena)
{
    bss_upconverter* self = bss_arena_take_raw(arena, 1, sizeof *self);
    if (self) {
        self->resampler = bss_interpolator_take(arena, BSS_COMPLEX, BSS_MOST_RESAMPLER_TAPS);
    }
    return arena->failed ? NULL : self;
}

void bss_upconverter_start(bss_upconverter* upconverter, const bss_tuning* tuning)
{
    /* There are only images to remove, and the nearest begins at 1 / ratio - pass. */
    const double ratio = tuning->ratio;
    bss_tuning widened = *tuning;
    widened.pass = fmin(tuning->pass, BSS_WIDEST_PASS / ratio);
    widened.stop = bss_clamp(tuning->stop, 0.5 / ratio, 1 / ratio - widened.pass);
    const bss_tuning_plan* plan = &upconverter->plan;
    upconverter->plan = bss_plan_tuning(&widened);
    bss_oscillator_start(&upconverter->oscillator, tuning->centre);
    bss_interpolator_set(
        &upconverter->resampler,
        bss_lowpass_design(plan->pass * ratio, plan->stop * ratio, BSS_TUNING_REJECTION_DB));

    size_t early = 0; /* samples before time 0 with which a level begins */
    for (size_t i = 0; i < plan->halvings; i++) {
        upconverter->levels[i].held = 0;
        upconverter->levels[i].spare = early % 2;
        early = bss_divide_up(early, 2) + plan->halfbands[i]->pairs - 1;
    }
    upconverter->levels[plan->halvings].held = upconverter->levels[plan->halvings].spare = 0;
    upconverter->input.held = 0;

    const double step = ldexp(1 / ratio, (int)plan->halvings);
    const double lead = (double)upconverter->resampler.filter.length / 2 - 1 +
                        (double)early * step + tuning->start / ratio;
    upconverter->zeros = (uint64_t)ceil(lead);
    upconverter->fraction = (bss_fixed)((ceil(lead) - lead) * BSS_FIXED_ONE);
    upconverter->step = bss_to_fixed(step);
}

static size_t shortfall(const queue* level, size_t wanted)
{
    return wanted ? bss_max(wanted + level->spare, level->held) - level->held : 0;
}

/* For each level, the samples that it must gain so that level 0 has `frames`. Returns how many the
 * input must gain. */
static size_t plan_gains(const bss_upconverter* self, size_t frames, size_t* gains)
{
    size_t wanted = frames;
    for (size_t i = 0; i < self->plan.halvings; i++) {
        gains[i] = bss_round_up(shortfall(&self->levels[i], wanted), 2);
        wanted = gains[i] ? gains[i] / 2 + 2 * self->plan.halfbands[i]->pairs - 1 : 0;
    }
    const uint64_t count = gains[self->plan.halvings] =
        shortfall(&self->levels[self->plan.halvings], wanted);
    if (count == 0) {
        return 0;
    }
    /* The whole part of the last output's position, in two halves lest the product overflow. */
    enum { HALF = 16 };
    const uint64_t low = self->fraction + (count - 1) % (1U << HALF) * self->step;
    const uint64_t last =
        (((count - 1) >> HALF) * self->step + (low >> HALF)) >> (BSS_FRACTION_BITS - HALF);
    return bss_max(last + self->resampler.filter.length, self->input.held) - self->input.held;
}

size_t bss_upconverter_needs(const bss_upconverter* upconverter, size_t frames)
{
    size_t gains[BSS_MOST_HALVINGS + 1];
    const size_t needed = plan_gains(upconverter, frames, gains);
    return needed > upconverter->zeros ? needed - upconverter->zeros : 0;
}

static void drop(queue* level, size_t count)
{
    level->held -= count;
    memmove(level->samples, level->samples + count, level->held * sizeof *level->samples);
}

/* Returns how many of the samples came from `in`. */
static size_t take_input(bss_upconverter* self, size_t needed, const float complex* in,
                         size_t available)
{
    float complex* to = self->input.samples + self->input.held;
    const size_t zeros = needed < self->zeros ? needed : self->zeros;
    const size_t read = bss_min(needed - zeros, available);
    memset(to, 0, needed * sizeof *to);
    if (read > 0) {
        memcpy(to + zeros, in, read * sizeof *to);
    }
    self->zeros -= zeros;
    self->input.held += needed;
    return read;
}

static void pass_up(bss_upconverter* self, const size_t* gains)
{
    queue* level = &self->levels[self->plan.halvings];
    const size_t count = gains[self->plan.halvings];
    const bss_fixed next = self->fraction + count * self->step;
    bss_interpolate_fixed(&self->resampler, (const float*)self->input.samples, self->fraction,
                          self->step, (float*)(level->samples + level->held), count);
    level->held += count;
    self->fraction = next % BSS_FIXED_ONE;
    drop(&self->input, next / BSS_FIXED_ONE);
    for (size_t i = self->plan.halvings; i-- > 0;) {
        queue* below = level--;
        self->resampler.kernels->double_rate(self->plan.halfbands[i], below->samples + below->spare,
                                             level->samples + level->held, gains[i] / 2);
        level->held += gains[i];
        drop(below, gains[i] / 2);
    }
}

size_t bss_upconverter_run(bss_upconverter* upconverter, const float complex* in, size_t available,
                           float complex* out, size_t frames)
{
    size_t read = 0;
    for (size_t done = 0, count = 0; done < frames; done += count) {
        size_t gains[BSS_MOST_HALVINGS + 1];
        count = bss_min(bss_oscillator_run(&upconverter->oscillator), frames - done);
        read += take_input(upconverter, plan_gains(upconverter, count, gains), in + read,
                           available - read);
        pass_up(upconverter, gains);
        bss_oscillator_mix(&upconverter->oscillator, BSS_COMPLEX,
                           (const float*)upconverter->levels[0].samples, 0, out + done, count);
        bss_oscillator_advance(&upconverter->oscillator, count);
        drop(&upconverter->levels[0], count);
    }
    return read;
}
