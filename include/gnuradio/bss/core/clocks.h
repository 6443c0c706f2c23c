/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Feeding a stream from radios that have sample clocks of their own.
 *
 * Such radios deliver different numbers of samples in a second. The separator and the aligner keep
 * in step by slipping: they take a few frames more, or fewer, from one channel, and announce a
 * "slip" with its `channel` and `frames`. Nothing is lost, and the outputs do not jump.
 *
 * bss_stream_process() takes equally many frames from every channel, so there the slower ones pile
 * up inside the stream. It has room for 2^20 frames of that, or for 200 ppm of a known length up to
 * 2^22, and then warns. With bss_stream_process_each() nothing piles up. */
#pragma once

#include <gnuradio/bss/core/stream.h>

BSS_BEGIN_API

/* As bss_stream_process(), but channel c offers frames[c], which becomes the number that were taken
 * from it. Returns the frames written to each output. */
size_t bss_stream_process_each(bss_stream* stream, const float* const* channels, size_t* frames,
                               float* const* outputs, size_t room);

/* Whether any of these frames would be taken, once no output is pending. SIZE_MAX is plenty. */
bool bss_stream_would_take(const bss_stream* stream, const size_t* frames);

/* The output frame that stands beside the next frame of a channel, its delay aside. */
uint64_t bss_stream_next_frame(const bss_stream* stream, size_t channel);

BSS_END_API
