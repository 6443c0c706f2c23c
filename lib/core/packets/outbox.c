/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "packets/outbox.h"

#include <math.h>
#include <string.h>

void bss_outbox_init(bss_outbox* outbox, bss_arena* arena, size_t capacity)
{
    outbox->messages = bss_arena_take_raw(arena, capacity, outbox->size);
    outbox->times = BSS_TAKE(arena, double, capacity);
    outbox->count = 0;
    outbox->capacity = capacity;
}

static void* message_at(const bss_outbox* outbox, size_t index)
{
    return outbox->messages + index * outbox->size;
}

/* Moves the messages from `from` on, so that they begin at `to`. */
static void move_tail(bss_outbox* outbox, size_t from, size_t to)
{
    const size_t count = outbox->count - from;
    memmove(message_at(outbox, to), message_at(outbox, from), count * outbox->size);
    memmove(outbox->times + to, outbox->times + from, count * sizeof(double));
    outbox->count = to + count;
}

void bss_outbox_post(bss_outbox* outbox, double time, const void* message)
{
    for (size_t i = 0; i < outbox->count; i++) {
        const bss_copy_relation relation = fabs(outbox->times[i] - time) < outbox->same_time
                                               ? outbox->compare(message, message_at(outbox, i))
                                               : BSS_UNRELATED;
        if (relation == BSS_WORSE_COPY) {
            return;
        }
        if (relation == BSS_BETTER_COPY) {
            move_tail(outbox, i + 1, i);
            break;
        }
    }
    if (outbox->count < outbox->capacity) {
        size_t place = outbox->count;
        while (place > 0 && outbox->times[place - 1] < time) {
            place--;
        }
        move_tail(outbox, place, place + 1);
        memcpy(message_at(outbox, place), message, outbox->size);
        outbox->times[place] = time;
    }
}

const void* bss_outbox_collect(bss_outbox* outbox, double horizon)
{
    const bool ready =
        outbox->count > 0 && outbox->times[outbox->count - 1] + outbox->same_time < horizon;
    return ready ? message_at(outbox, --outbox->count) : NULL;
}
