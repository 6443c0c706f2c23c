/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds overlapped PSK and QAM signals with nothing given, on one antenna or several, and detects
 * their symbols jointly.
 *
 * A signal holds one output from its "found" to its "lost"; the next burst is a new signal. Each
 * of its events has that `output`, and the field "id", which counts signals from 0.
 *
 * "found", "symbols" and "lost" describe the signal as it is known by then:
 *     modulation       "bpsk", "qpsk", "8psk" or "16qam"
 *     bits_per_symbol
 *     symbol_rate      Bd
 *     offset           Hz from the input's centre; from 0 Hz for real input
 *     roll_off         of the root raised cosine that is nearest to the pulse learnt
 *     start            the input sample, with its fraction, at the middle of its first symbol
 *     count            symbols given out so far, those of this event included
 *     power_db         at the mean antenna, against a full scale of 1
 *     esn0_db          summed over the antennas, with the other signals cancelled
 *     ber              the bit error rate that the soft bits predict, over all symbols so far
 *     rotation         what has settled the carrier's phase: "unknown", "differential" or "sync"
 *     signature        antennas x 1: its gain at each antenna, at unit length
 * "symbols" adds the next piece, of at most BSS_PSK_MAX_PIECE symbols. The event's `sample` is
 * that of the piece's first symbol.
 *     symbols          complex, soft, at unit power, and nearest to the point decided
 *     bits             a byte for each bit; a symbol's highest bit is first
 *     llrs             log(P(1) / P(0)) for each bit, as GNU Radio's FEC decoders take them
 *     sync             where in this piece's bits each sync word ends, if one is given
 * "waveform", if asked for, has the next piece of at most BSS_PSK_MAX_PIECE input samples, from
 * the event's `sample` on, with no gaps between "found" and "lost":
 *     samples          the input with the other signals cancelled, as real or complex as the input
 */
#pragma once

#include <gnuradio/bss/core/receiver.h>

BSS_BEGIN_API

#define BSS_PSK_MAX_ANTENNAS 8
#define BSS_PSK_MAX_SIGNALS 4
#define BSS_PSK_MAX_PIECE 8192
#define BSS_PSK_MAX_SYNC_BITS 64
#define BSS_PSK_LIVE_TIME_SHARE 0.8

/* The value is the bits that a symbol carries. */
typedef enum {
    BSS_PSK_ANY = 0,
    BSS_PSK_BPSK = 1,
    BSS_PSK_QPSK = 2,
    BSS_PSK_8PSK = 3,
    BSS_PSK_16QAM = 4
} bss_psk_modulation;

/* What is known of a signal. */
typedef struct {
    bss_psk_modulation modulation;
    double symbol_rate; /* Bd, to within 1%: 1/1000 to 1/2 of the sample rate; 0 if unknown */
    double offset;      /* Hz, to within a tenth of the symbol rate; NaN if unknown */
} bss_psk_hint;

typedef struct {
    size_t antennas; /* 1 to BSS_PSK_MAX_ANTENNAS, sampled together */
    bss_sample_type type;
    double rate;    /* samples a second */
    size_t signals; /* the most that are on at once, and the outputs: 1 to BSS_PSK_MAX_SIGNALS */
    bss_psk_hint known; /* true of every signal; nothing else is looked for */
    /* An output with a pin takes only a signal that fits it. Signals that fit no free output are
     * still detected and cancelled, but not given out. */
    bss_psk_hint pins[BSS_PSK_MAX_SIGNALS];
    /* The bits lie in the step of phase from each symbol to the next, which for BPSK is 1 where
     * the sign changes; for 16QAM, in the step of quadrant. */
    bool differential;
    /* 16 to BSS_PSK_MAX_SYNC_BITS characters '0' and '1', or NULL. Each signal is turned so that
     * its bits hold this word. It need last only for `create`. */
    const char* sync_word;
    bool waveforms;   /* announce each signal's "waveform" too */
    size_t survivors; /* the most paths that the joint search keeps, 4 to 256 */
    /* The share of the signal's own duration that the work may take, above which the effort
     * falls. 0 for no limit, and then the result never depends on the machine. */
    double time_share;
    bss_listener listener;
    size_t threads; /* the most to use. Above 1 the events are the same, but may come later */
} bss_psk_receiver_config;

/* One complex antenna, up to four signals, and nothing known. */
bss_psk_receiver_config bss_psk_receiver_defaults(double rate);

/* Sets `modulation` from "auto", "bpsk", "qpsk", "8psk" or "16qam". */
bss_status bss_psk_modulation_named(const char* name, bss_psk_modulation* modulation,
                                    bss_error* error);

/* Finishing gives out the last symbols, and a "lost" for each signal. The "status" has:
 *     signals          on now
 *     found            in all so far
 *     reason           while none is on: why, in a line
 *     survivors        the mean number of paths alive in the joint search; 0 if none is needed */
bss_status bss_psk_receiver_create(const bss_psk_receiver_config* config, bss_receiver** receiver,
                                   bss_error* error);

BSS_END_API
