/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The fields of a payload, most significant bit first. */
#pragma once

#include <gnuradio/bss/core/ais.h>
#include <stdbool.h>
#include <stdint.h>

/* A field of at most 32 bits. Bits past the payload's end read as zero. */
uint32_t bss_ais_field(const bss_ais_payload* payload, size_t first, size_t width);
/* The field must hold zeros and lie inside BSS_AIS_MAX_BYTES. */
void bss_ais_set_field(bss_ais_payload* payload, size_t first, size_t width, uint32_t value);

unsigned bss_ais_type(const bss_ais_payload* payload);
uint32_t bss_ais_mmsi(const bss_ais_payload* payload);

/* The most bytes in a message of this type; 0 if there is no such type. */
size_t bss_ais_longest_payload(unsigned type);

/* The same as real transmitters have it: they pad a short message to fill its slot, and a long
 * one by a byte. */
size_t bss_ais_longest_padded(unsigned type);

typedef enum {
    BSS_AIS_USUAL_LENGTH,
    BSS_AIS_OVERLONG,
    BSS_AIS_UNKNOWN_FORM, /* there is no such type, or its fields do not fit */
} bss_ais_length_check;

bss_ais_length_check bss_ais_check_length(const bss_ais_payload* payload);

/* Whether the MMSI, and the position where the type has one, are in range. */
bool bss_ais_has_legal_fields(const bss_ais_payload* payload);

bool bss_ais_same_payload(const bss_ais_payload* a, const bss_ais_payload* b);
