/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A received message, on its way from its channel to the listener. */
#pragma once

#include "ais/band_plan.h"
#include "packets/outbox.h"

typedef struct {
    bss_ais_payload payload;
    int channel; /* the receiver's own number for it */
    bss_ais_subband subband;
    double time;     /* seconds, at the start of the ramp */
    double duration; /* seconds, to the end of the closing flag */
    double power;    /* on an antenna */
    double offset;   /* Hz */
    bool repaired, collided;
} bss_ais_message;

/* An outbox for these. Of two copies of one transmission, such as a burst and its I/Q image, it
 * keeps the stronger. */
bss_outbox bss_ais_outbox_take(bss_arena* arena);
