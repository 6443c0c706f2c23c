/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds every transmission in a band and gives each back alone, tuned and decimated.
 *
 * A "transmission" event holds one piece of one transmission. The pieces of a transmission come in
 * order and join without a gap; those of different transmissions interleave. Its fields:
 *   id           counts transmissions from 0
 *   first, last  flags: whether this piece begins or ends it. A last piece may have no samples
 *   start, end   input samples: of the transmission's sample 0, and just past this piece
 *   offset       Hz from the input's centre. The samples are mixed down by exactly this
 *   rate         of the samples: the input's over a power of two
 *   transmitter  a label from 0, the same for transmissions from one direction. One antenna has no
 *                directions, and goes by frequency and power
 *   samples      complex, near unit power, at most BSS_SCANNER_PIECE of them
 * and these, measured over the transmission so far, so that the last piece has the best:
 *   bandwidth    Hz that hold 99% of its power
 *   power_db     on the average antenna, against an input sample of magnitude 1
 *   sinr_db      of the samples
 *   signature    antennas x 1, of length 1, with the first antenna's entry real
 *   doppler      Hz: the Doppler spread, only for a transmission that is followed through fading
 *
 * The "status" has `transmissions` (so far), `active`, `transmitters`, `dropped` (found when too
 * many were on at once), `noise_db` (the median noise floor, as the power that it would have over
 * the whole band), `delays` (samples, for each antenna) and `lag` (seconds). */
#pragma once

#include <gnuradio/bss/core/receiver.h>

BSS_BEGIN_API

#define BSS_SCANNER_PIECE 8192

typedef struct {
    size_t antennas;      /* 1 to BSS_MAX_CHANNELS */
    bss_sample_type type; /* of real samples, only the positive frequencies are scanned */
    double rate;          /* samples a second, 1 to 1e10 */
    /* Only transmissions centred within `bandwidth` / 2 of `offset` Hz are given out. That band
     * must lie within the capture. A bandwidth of 0, with an offset of 0, is all of it. */
    double offset, bandwidth;
    bool align; /* find and remove delays between the antennas, up to two thirds of the lag */
    /* Adds "modulation" (of PSK and QAM, else "unknown"), "symbol_rate" and "carrier" (Hz from the
     * input's centre; both NaN if unknown) to each piece. It costs a few ms a transmission. */
    bool describe;
    /* The most to use. The events are the same for any number, and all come on the caller's thread;
     * but above 1 they come later, and work goes on between the calls. */
    size_t threads;
    bss_listener listener;
} bss_scanner_config;

bss_scanner_config bss_scanner_defaults(size_t antennas, double rate);
bss_status bss_scanner_create(const bss_scanner_config* config, bss_receiver** scanner,
                              bss_error* error);

BSS_END_API
