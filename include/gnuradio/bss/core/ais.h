/* SPDX-License-Identifier: GPL-3.0-or-later */
/* AIS messages (ITU-R M.1371), and their NMEA 0183 form. */
#pragma once

#include <gnuradio/bss/core/base.h>

BSS_BEGIN_API

#define BSS_AIS_MAX_BYTES 133 /* 1064 bits, in five slots */
#define BSS_AIS_MAX_ANTENNAS 8
#define BSS_AIS_FREQUENCY 162e6 /* Hz, midway between channels A and B */

/* A message's bits, the first in the most significant place of bytes[0]. */
typedef struct {
    uint8_t bytes[BSS_AIS_MAX_BYTES];
    size_t size;
} bss_ais_payload;

/* Refuses fewer than 5 bytes, or more than BSS_AIS_MAX_BYTES. */
bss_status bss_ais_from_bytes(const uint8_t* bytes, size_t size, bss_ais_payload* payload,
                              bss_error* error);

/* Reads the sentences of one message, one a line and in order. The payload is padded with zeros
 * to whole bytes, as it is on the air. Tag blocks are skipped. */
bss_status bss_ais_from_nmea(const char* text, size_t length, bss_ais_payload* payload,
                             bss_error* error);

#define BSS_AIS_NMEA_SIZE 336 /* bytes that hold the longest message's sentences */

/* Writes !AIVDM sentences, each ending in CR LF, and a final NUL. The last digit of `sequence`
 * ties together the sentences of a long message. Returns how many sentences there are. */
size_t bss_ais_to_nmea(const bss_ais_payload* payload, char channel, unsigned sequence,
                       char text[BSS_AIS_NMEA_SIZE]);

#define BSS_AIS_TAG_BLOCK_SIZE 81

/* Writes a tag block (NMEA 0183 4.10) to stand before each sentence of a message, such as
 * \s:harbour,c:1700000000*5C\. `time` is in UNIX seconds. A tag that is NULL, empty or NaN is left
 * out, and with none the block is empty. */
bss_status bss_ais_tag_block(const char* station, double time, const char* text,
                             char block[BSS_AIS_TAG_BLOCK_SIZE], bss_error* error);

BSS_END_API
