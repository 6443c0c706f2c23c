/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Shifts a band of several channels to 0 Hz, filters it, and resamples it by any ratio.
 *
 * A cascade of halfband filters and then one polyphase filter, so the cost for each input sample
 * does not grow with the ratio. The output has no delay (see bss_tuning), and is the same to the
 * last bit however the input is cut. The signal is taken as zero before its first sample. */
#pragma once

#include "base/arena.h"

#include <gnuradio/bss/core/base.h>

#include <complex.h>

/* Frequencies are in cycles a wideband sample. Narrowband sample k stands at wideband time
 * start + k ratio, and has been multiplied by exp(-j 2 pi centre n), n being wideband time. */
typedef struct {
    double centre;
    double ratio; /* wideband samples for each narrowband one: 1/64 to 2^20, whole or not */
    double pass;  /* flat within 0.02 dB this far either side of the centre; 1e-7 to 0.48 */
    double stop;  /* about 70 dB down from here; held within 1.05 pass and 1 / ratio */
    double start; /* 0 or more */
} bss_tuning;

/* Flat over 80% of the narrowband rate, and free of aliases there. */
static inline bss_tuning bss_tuning_for(double centre, double ratio)
{
    const double band = ratio > 1 ? 1 / ratio : 1;
    return (bss_tuning){centre, ratio, 0.4 * band, 0.6 * band, 0};
}

typedef struct bss_tuner bss_tuner;

/* `type` is the input's; the output is complex, and a real tone comes out at half its amplitude.
 * NULL, with the arena failed, when memory runs out. */
bss_tuner* bss_tuner_take(bss_arena* arena, bss_sample_type type, size_t channels);

/* Begins a stream at time 0, of the first `channels` channels. Allocates nothing. */
void bss_tuner_start(bss_tuner* tuner, const bss_tuning* tuning, size_t channels);

/* A DC offset, to be taken from a channel's input from now on. */
void bss_tuner_set_offset(bss_tuner* tuner, size_t channel, float _Complex offset);

/* Takes any number of frames. Returns how many samples it wrote to each output: at most
 * bss_tuner_most_output, and all but those within bss_tuner_latency of the input's end. */
size_t bss_tuner_run(bss_tuner* tuner, const float* const* in, size_t frames,
                     float _Complex* const* out);

/* Ends the stream with zeros, and writes the remaining samples that stand before its end: at most
 * bss_tuner_most_output of the latency. */
size_t bss_tuner_flush(bss_tuner* tuner, float _Complex* const* out);

size_t bss_tuner_most_output(const bss_tuning* tuning, size_t frames);

/* How many input samples the filters reach either side of an output. */
size_t bss_tuner_latency(const bss_tuning* tuning);
