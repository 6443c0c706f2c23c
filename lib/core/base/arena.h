/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Memory that is taken piece by piece in a `create` and freed at once in its `destroy`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char* next;
    size_t left; /* bytes */
} bss_slab;

/* Starts as {0}. Take everything, then check `failed` once. */
typedef struct {
    struct bss_arena_piece* newest;
    bss_slab usual, reserve; /* the newest of each kind */
    bool in_reserve;         /* set while memory is taken that may well never be used */
    bool failed;
} bss_arena;

/* Zeroed, and aligned for the widest vector. NULL, with `failed` set, when memory runs out. */
void* bss_arena_take(bss_arena* arena, size_t count, size_t size);
#define BSS_TAKE(arena, type, count) ((type*)bss_arena_take(arena, count, sizeof(type)))

/* The same without the zeroing, for large buffers that are written before they are read. */
void* bss_arena_take_raw(bss_arena* arena, size_t count, size_t size);

/* Has `release(resource)` called when the arena is freed, or at once if that cannot be arranged. */
void bss_arena_own(bss_arena* arena, void* resource, void (*release)(void*));

/* The arena may itself lie in memory that it holds. */
void bss_arena_free(bss_arena* arena);
