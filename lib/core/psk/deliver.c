/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From a channel's block to the outputs. */
#include "psk/channel.h"

#include <string.h>

/* A signal that ends sooner is not the one that a search saw. */
enum { SEGMENT = BSS_PSK_SEGMENT, FEWEST_SYMBOLS = 64 };

bss_psk_description bss_psk_describe_signal(const bss_psk_channel* channel,
                                            const bss_psk_signal* signal)
{
    const double ratio = channel->tuning.ratio;
    const double power = bss_psk_total_power(signal->gain) + 1e-60;
    bss_psk_description description = {
        signal->alphabet.bits,
        1 / (signal->clock.period * ratio),
        remainder(channel->tuning.centre + signal->frequency / BSS_TWO_PI / ratio, 1),
        signal->pulse.roll_off,
        channel->tuning.pass + channel->tuning.stop,
        bss_psk_input_time(channel, fmax(bss_psk_time_of(&signal->clock, signal->next), 0)),
        power / (double)channel->samples.antennas,
        .snr = fmax(signal->snr, 1e-3)};
    for (size_t a = 0; a < channel->samples.antennas; a++) {
        description.signature[a] =
            signal->gain[a] * bss_phasor(-carg(signal->gain[0])) / sqrt(power);
    }
    return description;
}

/* The symbols before this have been detected for good. */
static int64_t settled_end(const bss_psk_channel* self, const bss_psk_block* block, size_t s)
{
    const bss_psk_lane* lane = &block->lanes[s];
    size_t count;
    bss_psk_symbols_between(lane, (double)(self->at - block->origin), INFINITY, &count);
    return lane->first + (int64_t)count;
}

/* Signals that wait for an output take them in the order of their fit to a pin, then of power. */
static void open_outputs(bss_psk_channel* self, bss_psk_workspace* workspace)
{
    for (;;) {
        bss_psk_signal* best = NULL;
        double least = INFINITY;
        for (size_t s = 0; s < self->model.count; s++) {
            bss_psk_signal* signal = &self->model.signals[s];
            if (signal->output || signal->duplicate ||
                signal->next >= settled_end(self, workspace->block, s)) {
                continue;
            }
            const bss_psk_description description = bss_psk_describe_signal(self, signal);
            signal->duplicate = signal->end - signal->first < FEWEST_SYMBOLS ||
                                bss_psk_outputs_have(workspace->outputs, &description, self);
            const double misfit = bss_psk_outputs_misfit(workspace->outputs, &description) -
                                  1e-6 * log(description.power);
            if (!signal->duplicate && misfit < least) {
                least = misfit;
                best = signal;
            }
        }
        if (!best) {
            return;
        }
        const bss_psk_description description = bss_psk_describe_signal(self, best);
        best->output = bss_psk_outputs_open(workspace->outputs, &description, self);
    }
}

/* The search may overrule the nearest point. The soft symbol is then drawn into its cell. */
static void keep_within_cells(const bss_psk_alphabet* alphabet, const float complex* decided,
                              float complex* soft, size_t count)
{
    const float radius = 0.95F * sqrtf(alphabet->margin);
    for (size_t k = 0; k < count; k++) {
        const float complex error = soft[k] - decided[k];
        if (bss_power(error) > radius * radius &&
            bss_psk_nearest(alphabet, soft[k]) != bss_psk_nearest(alphabet, decided[k])) {
            soft[k] = decided[k] + error * (radius / cabsf(error));
        }
    }
}

/* The slicer's own symbols, brought to the refitted gains. */
static void correct_gains(bss_psk_block* block, const bss_psk_lane* lane)
{
    size_t k = 0;
    for (size_t j = 0; j < block->segments; j++) {
        const float complex gain = lane->gains[0][j];
        const float complex correction =
            block->sliced_gains[j] * conjf(gain) / (float)(bss_power(gain) + 1e-37);
        const size_t end = bss_psk_segment_end(block, lane, j);
        for (; k < end; k++) {
            block->soft[k] *= correction;
        }
    }
}

/* A soft symbol is the one decided, plus what the matched filter finds of it in the residual. */
static void give_symbols(bss_psk_channel* self, bss_psk_workspace* workspace, size_t s,
                         size_t first, size_t count)
{
    bss_psk_block* block = workspace->block;
    const bss_psk_signal* signal = &self->model.signals[s];
    const bss_psk_lane* lane = &block->lanes[s];
    const bss_psk_instants at = {lane->at.time + (double)first * lane->at.period, lane->at.period,
                                 count};
    float complex* soft = block->soft + first;
    float* costs[BSS_PSK_MOST_POINTS];
    for (size_t p = 0; p < signal->alphabet.size; p++) {
        costs[p] = lane->costs[p] + first;
    }
    if (block->plain) {
        correct_gains(block, lane);
    } else {
        block->kernels->match(&lane->filter.polyphase, at, block->baseband, soft);
        block->arrays->add_scaled(BSS_COMPLEX, soft, lane->symbols + first, 1, count);
    }
    if (block->searched) {
        keep_within_cells(&signal->alphabet, lane->symbols + first, soft, count);
    } else {
        block->kernels->distances(&signal->alphabet, soft, block->snrs + first, count, costs);
    }
    const bss_psk_description description = bss_psk_describe_signal(self, signal);
    bss_psk_give_symbols(workspace->outputs, signal->output, &description, soft, costs, count);
}

/* The signal's own waveform and the residual, at the antennas' mean power and the first's phase. */
static void restore_waveform(bss_psk_block* block, const bss_psk_lane* lane)
{
    for (size_t j = 0; j < block->segments; j++) {
        double power = 0;
        for (size_t a = 0; a < block->antennas; a++) {
            power += bss_power(lane->gains[a][j]) / (double)block->antennas;
        }
        const float complex gain = sqrt(power) * bss_phasor(cargf(lane->gains[0][j]));
        float complex* part = block->baseband + j * SEGMENT;
        block->arrays->modulate(part, part, 0, lane->carrier + j * SEGMENT,
                                gain * (float)lane->at.period, SEGMENT);
        block->arrays->add_scaled(BSS_COMPLEX, part, lane->wave + j * SEGMENT, gain, SEGMENT);
    }
}

static double tail_of(const bss_psk_signal* signal)
{
    return 0.5 * BSS_PSK_PULSE_SPAN * signal->clock.period;
}

static void give_waveform(bss_psk_channel* self, bss_psk_workspace* workspace, size_t s,
                          int64_t from)
{
    bss_psk_block* block = workspace->block;
    const bss_psk_signal* signal = &self->model.signals[s];
    bss_psk_output* output = signal->output;
    const double ratio = self->tuning.ratio;
    if (output->next_sample == UINT64_MAX) {
        const double start = output->start - tail_of(signal) * ratio;
        output->next_sample = (uint64_t)ceil(fmax(start, bss_psk_input_time(self, (double)from)));
    }
    const double last =
        fmin((double)self->at, bss_psk_time_of(&signal->clock, signal->end) + tail_of(signal));
    const uint64_t end =
        (uint64_t)bss_clamp(ceil(bss_psk_input_time(self, last)), 0, (double)self->fed);
    restore_waveform(block, &block->lanes[s]);
    while (output->next_sample < end) {
        const size_t count = bss_min(end - output->next_sample, BSS_PSK_MAX_PIECE);
        const double since = (double)output->next_sample - (double)self->origin;
        float* samples = (float*)workspace->waveform;
        bss_interpolate(&workspace->interpolator, (float*)block->baseband,
                        block->segments * SEGMENT, since / ratio - (double)block->origin, 1 / ratio,
                        samples, count);
        block->products->rotate(samples, (const float[2]){0},
                                bss_phasor(BSS_TWO_PI * self->tuning.centre * since),
                                BSS_TWO_PI * self->tuning.centre, samples, count);
        bss_psk_give_waveform(workspace->outputs, output, workspace->waveform, count);
    }
}

void bss_psk_deliver(bss_psk_channel* channel, bss_psk_workspace* workspace, int64_t from)
{
    bss_psk_block* block = workspace->block;
    bss_psk_model* model = &channel->model;
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        signal->next = signal->next > block->lanes[s].first ? signal->next : block->lanes[s].first;
    }
    open_outputs(channel, workspace);
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        const bss_psk_lane* lane = &block->lanes[s];
        const int64_t end = settled_end(channel, block, s);
        if (signal->output && (!block->plain || workspace->config.waveforms)) {
            bss_psk_combine(block, lane, block->residual, &block->precision, true);
        }
        if (signal->output && end > signal->next) {
            give_symbols(channel, workspace, s, (size_t)(signal->next - lane->first),
                         (size_t)(end - signal->next));
        }
        if (signal->output && workspace->config.waveforms) {
            give_waveform(channel, workspace, s, from);
        }
        signal->next = end > signal->next ? end : signal->next;
    }
    for (size_t s = model->count; s-- > 0;) {
        const bss_psk_signal* signal = &model->signals[s];
        if (bss_psk_time_of(&signal->clock, signal->end) + tail_of(signal) < (double)channel->at) {
            if (signal->output) {
                bss_psk_outputs_close(workspace->outputs, signal->output);
            }
            bss_psk_remove(model, s);
        }
    }
}
