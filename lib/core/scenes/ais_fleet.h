/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Made-up ships that sail straight courses and report where they are. */
#pragma once

#include <gnuradio/bss/core/ais.h>

enum { BSS_AIS_MAX_SHIPS = 9999 };

/* A type 1 message. The seed and the ship's number fix its identity and voyage. */
bss_ais_payload bss_ais_position_report(uint64_t seed, size_t ship, uint64_t slot);
