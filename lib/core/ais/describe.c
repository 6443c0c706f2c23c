/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/describe.h"

#include "ais/fields.h"
#include "ais/nmea.h"

#include <stdio.h>

void bss_ais_describe(bss_ais_describer* describer, const bss_ais_payload* payload, char channel,
                      double time, bss_fields* fields)
{
    describer->channel[0] = channel;
    /* NMEA 0183 has letters only for A and B, and gpsd drops a sentence with any other. */
    const char* letter = channel == 'A' || channel == 'B' ? describer->channel : "";
    const bool own = describer->own_mmsi != 0 && bss_ais_mmsi(payload) == describer->own_mmsi;
    describer->sequence +=
        bss_ais_write_sentences(payload, own, letter, describer->sequence, describer->nmea) > 1;
    for (size_t i = 0; i < payload->size; i++) {
        snprintf(describer->hex + 2 * i, 3, "%02x", payload->bytes[i]);
    }
    bss_add_text(fields, "nmea", describer->nmea);
    bss_add_text(fields, "payload", describer->hex);
    bss_add_text(fields, "channel", describer->channel);
    bss_add_integer(fields, "type", bss_ais_type(payload));
    bss_add_integer(fields, "mmsi", bss_ais_mmsi(payload));
    bss_add_number(fields, "time", time);
}
