/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/describing.h"

#include "base/numbers.h"
#include "psk/describer.h"

#include <string.h>

enum {
    SLOTS = 64,      /* transmissions that can be waiting for their description */
    SNIPPET = 16384, /* samples: 2000 symbols or more */
};

typedef struct {
    bool used;
    double id;
    size_t count;
    float complex* samples;
    bss_keying keying;
} slot;

typedef struct {
    bss_listener listener;
    bss_describer* describer;
    slot slots[SLOTS];
} describing;

static double number(const bss_event* event, const char* name)
{
    return bss_event_field(event, name)->number;
}

/* NULL if all are in use. */
static slot* slot_of(describing* self, const bss_event* event)
{
    slot* spare = NULL;
    for (slot* each = self->slots + SLOTS; each-- > self->slots;) {
        if (each->used && each->id == number(event, "id")) {
            return each;
        }
        spare = each->used ? spare : each;
    }
    if (spare) {
        *spare = (slot){true, number(event, "id"), 0, spare->samples, BSS_UNKNOWN_KEYING};
    }
    return spare;
}

static void take_in(describing* self, slot* own, const bss_field* samples, bool last)
{
    const size_t count = bss_min(samples->columns, SNIPPET - own->count);
    const bool waiting = own->count < SNIPPET;
    memcpy(own->samples + own->count, samples->floats, count * sizeof(float complex));
    own->count += count;
    own->used = !last;
    if (waiting && (last || own->count == SNIPPET)) {
        own->keying = bss_describe(self->describer, (const float*)own->samples, own->count);
    }
}

static void hear(void* context, const bss_event* event)
{
    describing* self = context;
    const bss_field* samples = bss_event_field(event, "samples");
    bss_fields fields = {.count = event->field_count};
    memcpy(fields.items, event->fields, event->field_count * sizeof(bss_field));
    if (samples) {
        slot* own = slot_of(self, event);
        if (own) {
            take_in(self, own, samples, number(event, "last") != 0);
        }
        const bss_keying keying = own ? own->keying : BSS_UNKNOWN_KEYING;
        const double rate = number(event, "rate");
        bss_add_text(&fields, "modulation", keying.modulation);
        bss_add_number(&fields, "symbol_rate", keying.symbol_rate * rate);
        bss_add_number(&fields, "carrier", number(event, "offset") + keying.offset * rate);
    }
    bss_announce(&self->listener, event->name, event->sample, event->output, &fields);
}

bss_listener bss_describing_listener(bss_arena* arena, bss_listener listener)
{
    describing* self = BSS_TAKE(arena, describing, 1);
    if (!self) {
        return listener;
    }
    self->listener = listener;
    self->describer = bss_describer_take(arena, BSS_COMPLEX);
    for (size_t i = 0; i < SLOTS; i++) {
        self->slots[i].samples = bss_arena_take_raw(arena, SNIPPET, sizeof(float complex));
    }
    return (bss_listener){hear, self};
}
