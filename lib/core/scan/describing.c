/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/describing.h"

#include "base/numbers.h"

#include <gnuradio/bss/core/scanner.h>

#include <string.h>

enum {
    SLOTS = 64,      /* transmissions that can be on, and get a description */
    SNIPPET = 16384, /* samples: 2000 symbols or more */
    /* The queue's room for each thread. They idle through half a description at its end. */
    SNIPPETS_A_THREAD = 16,
    PIECES_A_THREAD = 64,
};

/* The start of a transmission. */
typedef struct {
    float complex* samples;
    size_t count;
    bss_keying keying;
} snippet;

typedef struct {
    bool used;
    uint64_t id;
    snippet start; /* with the keying that the last piece to go out had */
} slot;

typedef struct {
    bss_piece piece;
    slot* slot;               /* NULL if all were in use */
    bool opens;               /* that slot */
    const snippet* completes; /* or NULL */
} waiting;

struct bss_describing {
    const bss_piece_outlet* outlet;
    bss_workers* workers;
    bss_describer* describers[BSS_MOST_THREADS];
    slot slots[SLOTS];

    waiting* queue;
    float complex* samples; /* of each in the queue */
    snippet* snippets;
    size_t queued, most_queued, due, most_due;
};

static float complex* take_snippet(bss_arena* arena)
{
    return bss_arena_take_raw(arena, SNIPPET, sizeof(float complex));
}

bss_describing* bss_describing_take(bss_arena* arena, bss_workers* workers,
                                    const bss_piece_outlet* outlet)
{
    const size_t threads = bss_workers_threads(workers);
    const size_t pieces = workers ? PIECES_A_THREAD * threads : 1;
    const size_t due = workers ? SNIPPETS_A_THREAD * threads : 1;
    bss_describing* self = BSS_TAKE(arena, bss_describing, 1);
    snippet* snippets = BSS_TAKE(arena, snippet, due);
    if (arena->failed) {
        return NULL;
    }
    *self = (bss_describing){
        .outlet = outlet,
        .workers = workers,
        .queue = BSS_TAKE(arena, waiting, pieces),
        .samples = bss_arena_take_raw(arena, pieces * BSS_SCANNER_PIECE, sizeof(float complex)),
        .snippets = snippets,
        .most_queued = pieces,
        .most_due = due};
    for (size_t i = 0; i < threads; i++) {
        self->describers[i] = bss_describer_take(arena, BSS_COMPLEX);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        self->slots[i].start.samples = take_snippet(arena);
    }
    for (size_t i = 0; i < due; i++) {
        snippets[i].samples = take_snippet(arena);
    }
    return self;
}

static void describe(void* state, size_t part, size_t thread)
{
    const bss_describing* self = state;
    snippet* own = &self->snippets[part];
    own->keying = bss_describe(self->describers[thread], (const float*)own->samples, own->count);
}

void bss_describing_flush(bss_describing* self)
{
    bss_run_parts(self->workers, describe, self, self->due);
    for (waiting* next = self->queue; next < self->queue + self->queued; next++) {
        if (next->opens || next->completes) {
            next->slot->start.keying =
                next->completes ? next->completes->keying : BSS_UNKNOWN_KEYING;
        }
        next->piece.keying = next->slot ? next->slot->start.keying : BSS_UNKNOWN_KEYING;
        bss_announce_piece(self->outlet, &next->piece);
    }
    self->queued = self->due = 0;
}

static void find_slot(bss_describing* self, waiting* entry)
{
    for (slot* each = self->slots + SLOTS; each-- > self->slots;) {
        if (each->used && each->id == entry->piece.id) {
            entry->slot = each;
            return;
        }
        entry->slot = each->used ? entry->slot : each;
    }
    if (entry->slot) {
        entry->opens = true;
        entry->slot->id = entry->piece.id;
        entry->slot->start.count = 0;
    }
}

static void fill_slot(bss_describing* self, waiting* entry)
{
    snippet* start = &entry->slot->start;
    const size_t count = bss_min(bss_piece_length(&entry->piece), SNIPPET - start->count);
    const bool was_short = start->count < SNIPPET;
    memcpy(start->samples + start->count, entry->piece.samples, count * sizeof(float complex));
    start->count += count;
    entry->slot->used = !entry->piece.last;
    if (was_short && (entry->piece.last || start->count == SNIPPET)) {
        snippet* due = &self->snippets[self->due++];
        float complex* spare = due->samples;
        *due = *start;
        start->samples = spare;
        entry->completes = due;
    }
}

void bss_describing_add(bss_describing* self, const bss_piece* piece)
{
    waiting* entry = &self->queue[self->queued];
    *entry = (waiting){.piece = *piece};
    entry->piece.samples = memcpy(self->samples + self->queued++ * BSS_SCANNER_PIECE,
                                  piece->samples, bss_piece_length(piece) * sizeof(float complex));
    find_slot(self, entry);
    if (entry->slot) {
        fill_slot(self, entry);
    }
    if (self->queued == self->most_queued || self->due == self->most_due) {
        bss_describing_flush(self);
    }
}
