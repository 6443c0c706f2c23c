/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The fields that every event about a message starts with. */
#pragma once

#include "base/fields.h"

#include <gnuradio/bss/core/ais.h>

/* Starts as {0}, and holds the text that the latest fields point to. */
typedef struct {
    char nmea[BSS_AIS_NMEA_SIZE];
    char hex[2 * BSS_AIS_MAX_BYTES + 1];
    char channel[2];
    uint32_t own_mmsi; /* whose sentences are !AIVDO; 0 for nobody */
    unsigned sequence; /* counts the messages of several sentences */
} bss_ais_describer;

/* Adds nmea, payload, channel, type, mmsi and time (in seconds). */
void bss_ais_describe(bss_ais_describer* describer, const bss_ais_payload* payload, char channel,
                      double time, bss_fields* fields);
