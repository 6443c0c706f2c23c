/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/message.h"

#include "ais/fields.h"
#include "ais/standard.h"

#include <math.h>

#define SAME_TIME 5e-3  /* seconds: less than the shortest burst */
#define SAME_POWER 1.25 /* a ratio */

enum { OUTBOX_SIZE = 512 }; /* more than the channels' tracks can yield while one waits */

/* Swapped I and Q are believed only if no tuning error would do instead. */
static double tuning_error(const bss_ais_message* message)
{
    return fmax(fabs(message->offset), message->subband.mirrored ? BSS_AIS_LARGEST_ERROR : 0);
}

/* Copies of equal power are aliases, and the true one is closer to its channel's centre. */
static bss_copy_relation compare(const void* newcomer, const void* held)
{
    const bss_ais_message* a = newcomer;
    const bss_ais_message* b = held;
    if (!bss_ais_same_payload(&a->payload, &b->payload)) {
        return BSS_UNRELATED;
    }
    const bool better = a->power > SAME_POWER * b->power ||
                        (SAME_POWER * a->power > b->power && tuning_error(a) < tuning_error(b));
    return better ? BSS_BETTER_COPY : BSS_WORSE_COPY;
}

bss_outbox bss_ais_outbox_take(bss_arena* arena)
{
    bss_outbox outbox = {sizeof(bss_ais_message), SAME_TIME, .compare = compare};
    bss_outbox_init(&outbox, arena, OUTBOX_SIZE);
    return outbox;
}
