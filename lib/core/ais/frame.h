/* SPDX-License-Identifier: GPL-3.0-or-later */
/* HDLC framing: payload bytes to line symbols (+1 or -1, after NRZI) and back. */
#pragma once

#include "ais/standard.h"

#include <gnuradio/bss/core/ais.h>
#include <stdbool.h>
#include <stdint.h>

enum { BSS_AIS_MAX_SLIP = 24 }; /* symbols by which a preamble may have been misplaced */
/* The index of the last symbol of the shortest frame's closing flag, if its preamble is a flag's
 * length late. */
enum {
    BSS_AIS_EARLIEST_CLOSE = BSS_AIS_DATA_START + 8 * (BSS_AIS_MIN_BYTES + BSS_AIS_CRC_BYTES) - 1
};

/* Writes the BSS_AIS_DATA_START symbols before the payload. preamble < BSS_AIS_PREAMBLES. */
void bss_ais_preamble(int preamble, int8_t* symbols);

/* How many of a burst's symbols from `first` to the payload are not that preamble's. */
int bss_ais_preamble_errors(const int8_t* symbols, int preamble, int first);

/* Writes a whole burst, at most BSS_AIS_MAX_SYMBOLS, and returns its length. */
int bss_ais_frame(const bss_ais_payload* payload, int preamble, int8_t* symbols);

/* Whether a flag ends just before symbols[end]. Reads nine symbols. */
bool bss_ais_follows_flag(const int8_t* symbols, int end);

/* Makes that so. */
void bss_ais_mend_flag(int8_t* symbols, int end);

/* By how many symbols, at most BSS_AIS_MAX_SLIP, the opening flag ends after BSS_AIS_DATA_START.
 * 0 if there is none. */
int bss_ais_find_slip(const int8_t* symbols);

/* The type of the message whose payload starts at symbols[start], unless stuffing moves it. */
unsigned bss_ais_peek_type(const int8_t* symbols, int start);

/* The index after the first closing flag in symbols[0..count), or count + 1 if there is none. */
int bss_ais_find_closing_flag(const int8_t* symbols, int count);

typedef enum {
    BSS_AIS_NO_FRAME, /* no closing flag after a legal number of whole bytes */
    BSS_AIS_BAD_CRC,  /* the payload is filled in all the same */
    BSS_AIS_GOOD_CRC,
} bss_ais_frame_check;

/* Reads the frame that starts at symbols[start], start > 0. Unless the result is
 * BSS_AIS_NO_FRAME, *end is the index after its closing flag, whose last symbols may be wrong. */
bss_ais_frame_check bss_ais_deframe(const int8_t* symbols, int start, int count,
                                    bss_ais_payload* payload, int* end);
