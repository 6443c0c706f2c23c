/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Times the PSK receiver, told nothing, as harness.h describes. Each output holds its symbols,
 * then zeros. */
#include "harness.h"

#include <gnuradio/bss/core/psk_receiver.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    bench_job job;
    float* symbols[BSS_PSK_MAX_SIGNALS];
    size_t counts[BSS_PSK_MAX_SIGNALS];
} trial;

static void keep_symbols(void* context, const bss_event* event)
{
    trial* self = context;
    const bss_field* piece = bss_event_field(event, "symbols");
    if (piece && self->counts[event->output] + piece->columns <= self->job.frames) {
        size_t* count = &self->counts[event->output];
        memcpy(self->symbols[event->output] + 2 * *count, piece->floats,
               2 * piece->columns * sizeof(float));
        *count += piece->columns;
    }
}

static void receive(void* context)
{
    trial* self = context;
    const bench_job* job = &self->job;
    bss_psk_receiver_config config = bss_psk_receiver_defaults(1);
    config.antennas = job->channels;
    config.listener = (bss_listener){keep_symbols, self};
    bss_receiver* receiver = NULL;
    bss_error error;
    if (bss_psk_receiver_create(&config, &receiver, &error) != BSS_OK) {
        bench_fail(error.message);
    }
    const float* antennas[BSS_PSK_MAX_ANTENNAS];
    for (size_t i = 0; i < job->channels; i++) {
        antennas[i] = job->input + 2 * i * job->frames;
    }
    memset(self->counts, 0, sizeof self->counts);
    bss_receiver_process(receiver, antennas, job->frames);
    bss_receiver_finish(receiver);
    bss_receiver_destroy(receiver);
}

int main(int argc, char** argv)
{
    trial self = {.job = bench_read_job(argc, argv)};
    if (self.job.floats_a_sample != 2 || self.job.sources > BSS_PSK_MAX_SIGNALS) {
        bench_fail("the input must be complex, with at most 4 signals");
    }
    for (size_t i = 0; i < BSS_PSK_MAX_SIGNALS; i++) {
        self.symbols[i] = calloc(2 * self.job.frames, sizeof(float));
        if (!self.symbols[i]) {
            bench_fail("out of memory");
        }
    }
    bench_time(receive, &self);
    bench_write_outputs(&self.job, self.symbols, self.job.sources);
    for (size_t i = 0; i < BSS_PSK_MAX_SIGNALS; i++) {
        free(self.symbols[i]);
    }
    return 0;
}
