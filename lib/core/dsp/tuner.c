/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/tuner.h"

#include "base/numbers.h"
#include "dsp/interpolator.h"
#include "dsp/oscillator.h"

#include <string.h>

enum { MOST_HALVINGS = 21, MOST_RESAMPLER_TAPS = 512 };
static const double widest_pass = 0.48, rejection_db = 70;

typedef struct {
    double pass, stop; /* as held within their limits */
    size_t halvings;
    const bss_halfband* halfbands[MOST_HALVINGS]; /* from the wideband end */
} cascade;

/* Equiripple, with aliases at least 81 dB down. */
static const bss_halfband halfbands[] = {
    {0.034, 2, {0.28215192F, -0.03215192F}},
    {0.075, 3, {0.29599028F, -0.05359968F, 0.00760940F}},
    {0.105, 4, {0.30346814F, -0.06826797F, 0.01738630F, -0.00258647F}},
    {0.148, 6, {0.31091373F, -0.08563769F, 0.03458190F, -0.01304862F, 0.00389010F, -0.00069943F}},
    {0.2,
     12,
     {0.31645718F, -0.10064435F, 0.05493294F, -0.03395780F, 0.02169575F, -0.01376437F, 0.00848392F,
      -0.00496827F, 0.00272014F, -0.00133901F, 0.00057488F, -0.00019102F}},
};

/* These keep the plan within MOST_HALVINGS and MOST_RESAMPLER_TAPS. */
static const double least_pass = 1e-7;
static const double sharpest = 1.05; /* stop over pass */

/* Halves the rate for as long as a halfband filter can keep the band clean. */
static cascade plan_cascade(const bss_tuning* tuning)
{
    const double band = 1 / tuning->ratio;
    cascade plan = {.pass =
                        bss_clamp(tuning->pass, least_pass, fmin(widest_pass, band / sharpest))};
    plan.stop = bss_clamp(tuning->stop, sharpest * plan.pass, fmin(band, 1 - plan.pass));
    double stop = plan.stop;
    for (size_t shortest = 0; shortest < BSS_COUNT(halfbands);) {
        if (stop > halfbands[shortest].clean) {
            shortest++;
        } else {
            plan.halfbands[plan.halvings++] = &halfbands[shortest];
            stop *= 2;
        }
    }
    return plan;
}

enum {
    /* A halfband waits for this many samples, until the call ends. */
    BATCH = 512,
    CAPACITY = MOST_RESAMPLER_TAPS + BSS_OSCILLATOR_TABLE + BSS_HALFBAND_SLACK,
    /* Outputs of each halfband before time 0, into which its first inputs ring. */
    PRE_RINGING = 2 * BSS_MOST_HALFBAND_PAIRS,
};

struct bss_tuner {
    bss_sample_type type;
    size_t channels;
    bss_tuning tuning;
    cascade plan;
    bss_oscillator oscillator;
    float complex offsets[BSS_MAX_CHANNELS];
    /* The input of each halfband, and after them of the resampler. */
    float complex* queues[BSS_MAX_CHANNELS];
    size_t held[MOST_HALVINGS + 1];
    bss_interpolator resampler;
    uint64_t skip; /* whole samples of its queue before the next output's first tap */
    bss_fixed fraction, step;
    uint64_t taken, given;
};

static size_t reach_of(const bss_halfband* filter)
{
    return 2 * filter->pairs - 1;
}

static float complex* queue(const bss_tuner* self, size_t stage, size_t channel)
{
    return self->queues[channel] + stage * CAPACITY;
}

static bss_lowpass final_filter(const cascade* plan)
{
    return bss_lowpass_design(ldexp(plan->pass, (int)plan->halvings),
                              ldexp(plan->stop, (int)plan->halvings), rejection_db);
}

size_t bss_tuner_latency(const bss_tuning* tuning)
{
    const cascade plan = plan_cascade(tuning);
    size_t latency = (final_filter(&plan).length / 2 + 1) << plan.halvings;
    for (size_t stage = 0; stage < plan.halvings; stage++) {
        latency += reach_of(plan.halfbands[stage]) << stage;
    }
    return latency;
}

size_t bss_tuner_most_output(const bss_tuning* tuning, size_t frames)
{
    const size_t coarsest_step = (size_t)1 << plan_cascade(tuning).halvings;
    return (size_t)((double)(frames + coarsest_step) / tuning->ratio) + 2;
}

bss_tuner* bss_tuner_take(bss_arena* arena, bss_sample_type type, size_t channels)
{
    bss_tuner* self = BSS_TAKE(arena, bss_tuner, 1);
    if (!self) {
        return NULL;
    }
    self->type = type;
    self->resampler = bss_interpolator_take(arena, BSS_COMPLEX, MOST_RESAMPLER_TAPS);
    for (size_t c = 0; c < channels; c++) {
        self->queues[c] =
            bss_arena_take_raw(arena, BSS_COUNT(self->held) * CAPACITY, sizeof(float complex));
    }
    return arena->failed ? NULL : self;
}

static void append_zeros(bss_tuner* self, size_t stage, size_t count)
{
    for (size_t c = 0; c < self->channels; c++) {
        memset(queue(self, stage, c) + self->held[stage], 0, count * sizeof(float complex));
    }
    self->held[stage] += count;
}

void bss_tuner_start(bss_tuner* tuner, const bss_tuning* tuning, size_t channels)
{
    tuner->channels = channels;
    tuner->tuning = *tuning;
    tuner->plan = plan_cascade(tuning);
    tuner->taken = tuner->given = 0;
    memset(tuner->offsets, 0, sizeof tuner->offsets);
    memset(tuner->held, 0, sizeof tuner->held);
    bss_oscillator_start(&tuner->oscillator, -tuning->centre);
    bss_interpolator_set(&tuner->resampler, final_filter(&tuner->plan));

    const size_t last = tuner->plan.halvings;
    size_t early = 0; /* samples before time 0 that a stage gets from the one before */
    for (size_t stage = 0; stage < last; stage++, early = PRE_RINGING) {
        append_zeros(tuner, stage,
                     2 * PRE_RINGING + reach_of(tuner->plan.halfbands[stage]) - early);
    }
    append_zeros(tuner, last, tuner->resampler.filter.length / 2 - 1);
    const double start = ldexp(tuning->start, -(int)last);
    tuner->skip = early + (uint64_t)start;
    tuner->fraction = (bss_fixed)((start - floor(start)) * BSS_FIXED_ONE);
    tuner->step = bss_to_fixed(ldexp(tuning->ratio, -(int)last));
}

void bss_tuner_set_offset(bss_tuner* tuner, size_t channel, float complex offset)
{
    tuner->offsets[channel] = offset;
}

static void drop(bss_tuner* self, size_t stage, size_t count)
{
    self->held[stage] -= count;
    for (size_t c = 0; c < self->channels && count > 0; c++) {
        float complex* samples = queue(self, stage, c);
        memmove(samples, samples + count, self->held[stage] * sizeof *samples);
    }
}

static void halve(bss_tuner* self, size_t stage)
{
    const bss_halfband* filter = self->plan.halfbands[stage];
    const size_t count =
        (self->held[stage] + 1 - bss_min(2 * reach_of(filter), self->held[stage])) / 2;
    for (size_t c = 0; c < self->channels && count > 0; c++) {
        self->resampler.kernels->halve_rate(filter, queue(self, stage, c),
                                            queue(self, stage + 1, c) + self->held[stage + 1],
                                            count);
    }
    self->held[stage + 1] += count;
    drop(self, stage, 2 * count);
}

/* Writes at most `most` outputs, from out[][at] on, and returns how many. */
static size_t resample(bss_tuner* self, float complex* const* out, size_t at, size_t most)
{
    const size_t stage = self->plan.halvings;
    const uint64_t needed = self->skip + self->resampler.filter.length;
    size_t count = 0;
    if (self->held[stage] >= needed) {
        const bss_fixed span = (self->held[stage] - needed + 1) * BSS_FIXED_ONE - self->fraction;
        count = bss_min((span + self->step - 1) / self->step, most);
    }
    for (size_t c = 0; c < self->channels && count > 0; c++) {
        bss_interpolate_fixed(&self->resampler, (const float*)(queue(self, stage, c) + self->skip),
                              self->fraction, self->step, (float*)(out[c] + at), count);
    }
    const bss_fixed next = self->fraction + count * self->step;
    self->fraction = next % BSS_FIXED_ONE;
    self->skip += next / BSS_FIXED_ONE;
    const size_t used = self->skip < self->held[stage] ? self->skip : self->held[stage];
    self->skip -= used;
    drop(self, stage, used);
    self->given += count;
    return count;
}

/* Passes the first queue down the stages, as far as each has `batch` samples. */
static size_t pass_down(bss_tuner* self, size_t batch, float complex* const* out, size_t at,
                        size_t most)
{
    for (size_t stage = 0; stage < self->plan.halvings; stage++) {
        if (self->held[stage] < batch) {
            return 0;
        }
        halve(self, stage);
    }
    return resample(self, out, at, most);
}

size_t bss_tuner_run(bss_tuner* tuner, const float* const* in, size_t frames,
                     float complex* const* out)
{
    size_t written = 0;
    for (size_t done = 0; done < frames;) {
        const size_t count = bss_min(bss_oscillator_run(&tuner->oscillator), frames - done);
        for (size_t c = 0; c < tuner->channels; c++) {
            bss_oscillator_mix(&tuner->oscillator, tuner->type, in[c] + done * tuner->type,
                               tuner->offsets[c], queue(tuner, 0, c) + tuner->held[0], count);
        }
        bss_oscillator_advance(&tuner->oscillator, count);
        tuner->held[0] += count;
        done += count;
        written += pass_down(tuner, done < frames ? BATCH : 0, out, written, SIZE_MAX);
    }
    tuner->taken += frames;
    return written;
}

/* Once a halfband has rung out it gives only zeros, so these can go straight to the next stage. */
size_t bss_tuner_flush(bss_tuner* tuner, float complex* const* out)
{
    const double total = ceil(((double)tuner->taken - tuner->tuning.start) / tuner->tuning.ratio);
    const size_t wanted = (size_t)fmax(total - (double)tuner->given, 0);
    const size_t last = tuner->plan.halvings;
    for (size_t stage = 0; stage < last; stage++) {
        append_zeros(tuner, stage, 2 * reach_of(tuner->plan.halfbands[stage]));
        halve(tuner, stage);
    }
    size_t written = 0;
    while (written < wanted) {
        append_zeros(tuner, last, tuner->resampler.filter.length);
        written += resample(tuner, out, written, wanted - written);
    }
    return written;
}
