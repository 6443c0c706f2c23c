/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The receiver from input samples to events: survey the spectrum, open a channel on each occupied
 * band, and run the channels. The receiver, the describer and the separation method all drive it.
 */
#pragma once

#include "base/arena.h"
#include "base/fields.h"

#include "psk/outputs.h"
#include "psk/survey.h"

typedef struct bss_psk_pipeline bss_psk_pipeline;

/* The configuration has been checked. `most_overlapped` bounds the signals in one band, and
 * `channels` the bands that are followed at once. If it `may_lag`, a second thread holds the work
 * back by up to BSS_PSK_LEAD samples. */
bss_psk_pipeline* bss_psk_pipeline_take(bss_arena* arena, const bss_psk_receiver_config* config,
                                        size_t most_overlapped, size_t channels, bool may_lag);

/* Takes the finite frames `from` to `end` of each antenna, however many. Returns the pieces of work
 * on which it gave up effort. */
size_t bss_psk_pipeline_step(bss_psk_pipeline* pipeline, const float* const* antennas, size_t from,
                             size_t end, double effort);

/* Works to the end of the input so far and ends all signals, as at a gap. More input may follow. */
void bss_psk_pipeline_flush(bss_psk_pipeline* pipeline);

/* Drops all that it holds, with no events, and begins a new stream at sample 0. */
void bss_psk_pipeline_restart(bss_psk_pipeline* pipeline);

const bss_psk_output* bss_psk_pipeline_output(const bss_psk_pipeline* pipeline, size_t index);

/* The input sample before which no more waveforms are to be expected. */
uint64_t bss_psk_pipeline_settled(const bss_psk_pipeline* pipeline);

/* Why no signal is on. */
const char* bss_psk_pipeline_reason(const bss_psk_pipeline* pipeline);

void bss_psk_pipeline_report(const bss_psk_pipeline* pipeline, bss_fields* fields);
