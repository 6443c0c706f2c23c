/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Puts what the supervisor knows into the fields of a status event. */
#pragma once

#include "track/supervisor.h"

/* What the fields point to. */
typedef struct {
    double sinr_db[BSS_MAX_SOURCES];
    bss_alignment_report alignment;
    bss_matrix mixing, unmixing;
    char warning[512];
} bss_status_values;

/* The channels' delays, clocks, frequencies, faults and lock. */
void bss_report_channels(const bss_supervisor* supervisor, uint64_t position,
                         bss_status_values* values, bss_fields* fields);

/* That, and the sources. */
void bss_report_separation(const bss_supervisor* supervisor, uint64_t position,
                           bss_status_values* values, bss_fields* fields);
