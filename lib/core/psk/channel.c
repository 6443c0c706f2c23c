/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/channel.h"

#include "math/quantile.h"
#include "psk/edges.h"

#include <string.h>

enum {
    RATIO_DIGITS = 5,
    FEED = 4096, /* input samples at a time */
    BEHIND = (BSS_PSK_MOST_MARGIN + 4) * BSS_PSK_SEGMENT,
    LAST_STRETCH = 2 * BSS_PSK_SEGMENT,
    CAPACITY = 2 * BSS_PSK_LAST_WINDOW + BSS_PSK_LOOK_BACK,
};
/* In widths of the band: the working rate, and the tuner's edges either side. */
#define WORKING_RATE 2.3
#define PASS 0.7
#define STOP 1.6
#define LEAST_STOP 0.66     /* beside a strong neighbour */
#define STILL_FLAT 0.12     /* of the way from one to the other, within 0.05 dB */
#define NARROWEST_BAND 5e-4 /* cycles an input sample */

void bss_psk_channel_take(bss_psk_channel* channel, bss_arena* arena, bss_sample_type type,
                          size_t antennas)
{
    channel->tuner = bss_tuner_take(arena, type, antennas);
    channel->samples.antennas = antennas;
    for (size_t a = 0; a < antennas; a++) {
        channel->buffers[a] = bss_arena_take_raw(arena, CAPACITY, sizeof(float complex));
    }
}

static bss_tuning tuning_for(const bss_psk_band* band, bss_sample_type type)
{
    /* The filter must keep out a real signal's mirror image, and the spectrum's own repeats. */
    const double room = type == BSS_REAL ? fmin(band->centre, 0.5 - band->centre) : 0.5;
    const double width = fmax(band->width, NARROWEST_BAND);
    const double edge = fmax(room, width / 2);
    const double stop =
        fmin(bss_clamp(band->clearance, LEAST_STOP * width, STOP * width), 1.15 * edge);
    /* With few binary digits in the ratio, the tuner need not interpolate between its filters. */
    int exponent;
    const double digits = round(ldexp(frexp(1 / (WORKING_RATE * width), &exponent), RATIO_DIGITS));
    return (bss_tuning){band->centre, ldexp(digits, exponent - RATIO_DIGITS),
                        fmin(fmin(PASS * width, 0.85 * edge), 0.82 * stop), stop, 0};
}

/* From a channel's times and frequencies to those of another tuning. */
typedef struct {
    const bss_tuning *old, *tuning;
    double stretch, shift;
} retuning;

static void retune_carrier(const retuning* by, double* frequency, double* anchor,
                           double complex* gains)
{
    const double time = *anchor * by->stretch + by->shift;
    const double cycles =
        by->old->centre * by->old->ratio * *anchor - by->tuning->centre * by->tuning->ratio * time;
    for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
        gains[a] *= bss_phasor(BSS_TWO_PI * cycles);
    }
    *anchor = time;
    *frequency = *frequency / by->stretch + BSS_TWO_PI *
                                                remainder(by->old->centre - by->tuning->centre, 1) *
                                                by->tuning->ratio;
}

static void retune_signal(const retuning* by, bss_psk_signal* signal)
{
    const double stretch = by->stretch;
    retune_carrier(by, &signal->frequency, &signal->anchor, signal->gain);
    memset(signal->trend, 0, sizeof signal->trend);
    bss_psk_clock* clock = &signal->clock;
    const double square = stretch * stretch;
    *clock = (bss_psk_clock){clock->index,
                             clock->time * stretch + by->shift,
                             clock->period * stretch,
                             clock->time_variance * square,
                             clock->covariance * square,
                             clock->period_variance * square};
}

void bss_psk_channel_tune(bss_psk_channel* channel, const bss_psk_history* history,
                          const bss_psk_band* band, uint64_t from)
{
    const bss_tuning tuning = tuning_for(band, history->type);
    bss_psk_model* model = &channel->model;
    const double resume =
        channel->open ? bss_psk_input_time(channel, (double)channel->at) : (double)from;
    const double lead_in = channel->open ? BEHIND * tuning.ratio : 0;
    const uint64_t origin = (uint64_t)fmax(resume - lead_in, (double)history->from);
    const retuning by = {&channel->tuning, &tuning, channel->tuning.ratio / tuning.ratio,
                         ((double)channel->origin - (double)origin) / tuning.ratio};
    for (size_t s = 0; s < model->count; s++) {
        retune_signal(&by, &model->signals[s]);
    }
    for (size_t t = 0; t < model->tones.count && model->count > 0; t++) {
        bss_psk_tone* tone = &model->tones.items[t];
        retune_carrier(&by, &tone->frequency, &tone->anchor, tone->gain);
    }
    if (model->count > 0) {
        bss_matrix_scale(&model->noise, by.stretch);
        model->residual = 0;
    }
    channel->open = true;
    channel->ended = false;
    channel->band = *band;
    channel->tuning = tuning;
    channel->origin = channel->fed = origin;
    channel->at = (int64_t)fmax((resume - (double)origin) / tuning.ratio, 0);
    channel->samples = (bss_psk_samples){
        history->antennas,
        .pass = (tuning.pass + STILL_FLAT * (tuning.stop - tuning.pass)) * tuning.ratio,
        .floor = band->floor / tuning.ratio,
        .dc.frequency = -BSS_TWO_PI * tuning.centre * tuning.ratio};
    memcpy(channel->samples.at, channel->buffers, sizeof channel->buffers);
    channel->hunt = (bss_psk_hunt){0};
    bss_psk_hunt_begin(channel);
    bss_tuner_start(channel->tuner, &tuning, history->antennas);
}

/* Makes room for more working samples, and says where they go. */
static void make_room(bss_psk_channel* self, size_t count, float complex** ends)
{
    bss_psk_samples* samples = &self->samples;
    /* Just after a retune the channel's place lies ahead of its samples. */
    const int64_t needed = self->at - BEHIND < samples->to ? self->at - BEHIND : samples->to;
    /* Early where little is kept, so that the samples stay in the cache. */
    const bool cheap = needed - samples->from > 4 * (samples->to - needed);
    if (needed > samples->from &&
        (cheap || (size_t)(samples->to - samples->from) + count > CAPACITY)) {
        for (size_t a = 0; a < samples->antennas; a++) {
            memmove(samples->at[a], samples->at[a] + (needed - samples->from),
                    (size_t)(samples->to - needed) * sizeof(float complex));
        }
        samples->from = needed;
    }
    for (size_t a = 0; a < samples->antennas; a++) {
        ends[a] = samples->at[a] + (samples->to - samples->from);
    }
}

/* False if it waits for samples. */
static bool follow(bss_psk_channel* self, bss_psk_workspace* workspace)
{
    bss_psk_block* block = workspace->block;
    bss_psk_model* model = &self->model;
    const int64_t from = self->at;
    const int64_t left = self->samples.to - from;
    if (!self->ended && left < bss_psk_step_reach(model)) {
        return false;
    }
    const bool near_the_end = left < bss_psk_step_reach(model) && self->ended;
    /* The walk pauses just short of the end, to find each signal's last symbol. */
    const bool untrimmed = self->ended && left > LAST_STRETCH;
    for (size_t s = 0; s < model->count && self->ended && !untrimmed; s++) {
        const bss_psk_signal* signal = &model->signals[s];
        if (signal->end > bss_psk_symbol_at(&signal->clock, (double)self->samples.to) &&
            signal->next > signal->first) {
            bss_psk_trim(block, &self->samples, model, s, self->samples.to, 1);
        }
    }
    bss_psk_walk walk = {1,
                         from,
                         self->samples.to - (untrimmed ? LAST_STRETCH : 0),
                         .finds_edges = true,
                         .watches = from >= self->hunt.deaf_until && !near_the_end,
                         .hurried = workspace->effort < 0.5};
    if (!bss_psk_step(block, &self->samples, model, &walk)) {
        bss_psk_hunt_begin(self);
        return true;
    }
    self->at = walk.at;
    workspace->survivors += block->mean_survivors;
    workspace->searches += block->searched;
    workspace->shed += block->searched && workspace->effort < 1;
    bss_psk_deliver(self, workspace, from);
    if (model->count == 0 || self->at >= self->hunt.retry_at) {
        bss_psk_hunt_begin(self);
    }
    return true;
}

static void work(bss_psk_channel* self, bss_psk_workspace* workspace)
{
    bool going = true;
    while (going && self->at < self->samples.to) {
        going = self->hunt.running ? bss_psk_hunt_run(self, workspace) : follow(self, workspace);
    }
}

/* A radio's DC offset, unless the band's own signal could have made a mean as large. */
static void remove_offset(bss_psk_channel* self, const bss_psk_history* history)
{
    const size_t count = bss_min(history->averaged, BSS_PSK_MEANS);
    const double chance = 20 * fmax(self->band.density, self->band.floor) / BSS_PSK_STEP;
    for (size_t a = 0; a < history->antennas; a++) {
        float means[2][BSS_PSK_MEANS];
        memcpy(means, history->means[a], sizeof means);
        const float complex median =
            bss_quantile(means[0], count, 0.5) + I * bss_quantile(means[1], count, 0.5);
        const bool significant =
            self->band.density > 0 && bss_power(median) * (double)count > chance;
        self->samples.dc.gain[a] = significant ? median : 0;
        bss_tuner_set_offset(self->tuner, a, significant ? median : 0);
    }
}

void bss_psk_channel_run(bss_psk_channel* channel, bss_psk_workspace* workspace,
                         const bss_psk_history* history)
{
    remove_offset(channel, history);
    while (channel->fed < history->to) {
        const size_t frames = bss_min(history->to - channel->fed, FEED - channel->fed % FEED);
        const float* in[BSS_PSK_ANTENNAS];
        float complex* ends[BSS_PSK_ANTENNAS];
        for (size_t a = 0; a < history->antennas; a++) {
            in[a] = bss_psk_sample_at(history, a, channel->fed);
        }
        make_room(channel, bss_tuner_most_output(&channel->tuning, frames), ends);
        channel->samples.to += (int64_t)bss_tuner_run(channel->tuner, in, frames, ends);
        channel->fed += frames;
        work(channel, workspace);
    }
}

void bss_psk_channel_close(bss_psk_channel* channel, bss_psk_workspace* workspace)
{
    float complex* ends[BSS_PSK_ANTENNAS];
    make_room(channel, bss_tuner_most_output(&channel->tuning, bss_tuner_latency(&channel->tuning)),
              ends);
    channel->samples.to += (int64_t)bss_tuner_flush(channel->tuner, ends);
    channel->ended = true;
    work(channel, workspace);
    for (size_t s = 0; s < channel->model.count; s++) {
        if (channel->model.signals[s].output) {
            bss_psk_outputs_close(workspace->outputs, channel->model.signals[s].output);
        }
    }
    channel->model.count = 0;
    channel->open = false;
}
