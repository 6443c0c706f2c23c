/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which transmissions come from one transmitter: those from one direction or, on one antenna, with
 * one frequency and power. */
#pragma once

#include "scan/mixture.h"

/* What a transmitter is known by. */
typedef struct {
    bss_signature signature;
    double centre, width, power; /* the first two in bins */
    uint64_t track;              /* the id of its last transmission */
} bss_mark;

typedef struct {
    size_t antennas;
    struct bss_transmitter* known;
    size_t places; /* of those, in use */
    size_t next;   /* label */
    size_t count;  /* of transmitters so far */
} bss_labels;

bss_labels bss_labels_take(bss_arena* arena, size_t antennas);

/* For a transmitter that has no lasting mark. */
size_t bss_new_label(bss_labels* labels);

/* That of the nearest known transmitter, or else a new one. */
size_t bss_label_of(bss_labels* labels, bss_mark mark);

/* A signature is at its worst when a transmission has just begun. If the better one that a stranger
 * now has is a known transmitter's, its new label is withdrawn. Returns the one that it then has.
 */
size_t bss_relabel(bss_labels* labels, size_t label, bss_mark mark);
