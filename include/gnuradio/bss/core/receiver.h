/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A running receiver: samples in, messages out to the listener that it was created with.
 *
 * The messages do not depend on how the input is cut into calls. Samples that are not finite, or
 * above BSS_LARGEST_SAMPLE, count as zero. A handle belongs to one thread at a time. */
#pragma once

#include <gnuradio/bss/core/stream.h>

BSS_BEGIN_API

/* The usual `time_share` of a live receiver: the share of the signal's own duration that its work
 * may take. Past that it lowers its effort, and announces an "overload" now and then. */
#define BSS_LIVE_TIME_SHARE 0.8

typedef struct bss_receiver bss_receiver;

size_t bss_receiver_channels(const bss_receiver* receiver);
bss_sample_type bss_receiver_type(const bss_receiver* receiver);

/* Takes all of the frames, from one array for each channel. */
void bss_receiver_process(bss_receiver* receiver, const float* const* channels, size_t frames);

/* Says that the radio lost samples just before the next frame. */
void bss_receiver_mark_break(bss_receiver* receiver);

/* Says that from the next frame on, the input's centre is at `frequency` Hz. */
void bss_receiver_retune(bss_receiver* receiver, double frequency);

/* Gives out the last messages. Samples after this are ignored. */
void bss_receiver_finish(bss_receiver* receiver);

/* Announces a "status": `seconds` of signal, the receiver's own counts, `shed` (work given up to
 * keep time) and `bad_samples`. */
void bss_receiver_report(const bss_receiver* receiver, const bss_listener* listener);

void bss_receiver_destroy(bss_receiver* receiver);

BSS_END_API
