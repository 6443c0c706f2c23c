/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/reel.h"

#include "base/numbers.h"

#include <string.h>

const float complex* bss_reel_read(const bss_reel* reel, size_t antenna, int64_t first,
                                   size_t count, float complex* room)
{
    const float complex* ring = (const float complex*)reel->ring.at[antenna];
    const bss_span known = bss_span_overlap(reel->known, (bss_span){first, first + (int64_t)count});
    const size_t length = bss_span_length(known);
    const size_t place = length > 0 ? (size_t)(known.first - reel->origin) % reel->ring.frames : 0;
    const size_t unbroken = bss_min(length, reel->ring.frames - place);
    if (unbroken == count) {
        return ring + place;
    }
    memset(room, 0, count * sizeof(float complex));
    if (length > 0) {
        float complex* to = room + (known.first - first);
        memcpy(to, ring + place, unbroken * sizeof(float complex));
        memcpy(to + unbroken, ring, (length - unbroken) * sizeof(float complex));
    }
    return room;
}
