/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include <gnuradio/bss/core/ais.h>

/* As bss_ais_to_nmea; the own ship's sentences are !AIVDO. `channel` has one letter or none. */
size_t bss_ais_write_sentences(const bss_ais_payload* payload, bool own, const char* channel,
                               unsigned sequence, char text[BSS_AIS_NMEA_SIZE]);
