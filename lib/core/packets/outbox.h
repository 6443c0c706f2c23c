/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Holds messages until they can be given out in time order, and each transmission once. */
#pragma once

#include "base/arena.h"

typedef enum { BSS_UNRELATED, BSS_BETTER_COPY, BSS_WORSE_COPY } bss_copy_relation;

typedef struct {
    size_t size;      /* of a message, in bytes */
    double same_time; /* within which two messages may be copies of one transmission */
    bss_copy_relation (*compare)(const void* newcomer, const void* held);

    char* messages; /* latest first */
    double* times;
    size_t count, capacity;
} bss_outbox;

/* The first three members must be set. */
void bss_outbox_init(bss_outbox* outbox, bss_arena* arena, size_t capacity);

/* Copies the message in. Of two copies the better stays. A full outbox takes nothing. */
void bss_outbox_post(bss_outbox* outbox, double time, const void* message);

/* The earliest message, if no copy of it can still come: all before `horizon` have been posted.
 * Otherwise NULL. It lasts until the next is posted. */
const void* bss_outbox_collect(bss_outbox* outbox, double horizon);
