/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/motion.h"

#include <math.h>

/* Fading shows as two handovers or more, and one for so many sources. Chance gives one for ten in
 * dense traffic on two antennas. */
enum { SOURCES_A_HANDOVER = 4 };

/* The most that lie between the two sides of a handover. */
static const double HANDOVER_LOOKS = 32;
/* Fading turns a signature by a squared sine of a quarter of the squared nepers that it moves the
 * power by, or more. With under a tenth of that, only the transmitter's level has changed. */
static const double LEVEL_ALONE = 0.025;

size_t bss_count_handovers(const bss_schedule* schedule)
{
    const bss_entry* end = schedule->entries + schedule->count;
    size_t count = 0;
    for (const bss_entry* to = schedule->entries; to < end && schedule->antennas > 1; to++) {
        const int64_t start = bss_schedule_frames(schedule, to->on).first;
        bool found = false;
        for (const bss_entry* from = schedule->entries; from < end && start > 0 && !found; from++) {
            const int64_t gap = start - bss_schedule_frames(schedule, from->on).end;
            if (bss_span_length(from->on) > 0 && from->on.first < to->on.first &&
                fabs((double)gap) * schedule->tuned->worth < HANDOVER_LOOKS) {
                const double distance =
                    bss_signature_distance(&from->signature, &to->signature, schedule->antennas);
                const double step = log(to->power / from->power);
                found = BSS_MODEL_ERROR + LEVEL_ALONE * step * step < distance &&
                        distance < BSS_HANDOVER_DISTANCE;
            }
        }
        count += found;
    }
    return count;
}

/* Two that fade slowly are also fitted by more sources than antennas, with no handover. Unlike a
 * pile of bursts, those do not thin out again. */
static bool stays_crowded(const bss_schedule* schedule)
{
    size_t most = 0;
    for (int64_t segment = 0; segment < (int64_t)schedule->changes->count; segment++) {
        bss_mixture on;
        bss_schedule_roster(schedule, segment, &on);
        if (on.count < (most > schedule->antennas ? 2 : most > 0)) {
            return false;
        }
        most = on.count > most ? on.count : most;
    }
    return schedule->antennas > 1 && most > schedule->antennas;
}

bss_motion bss_judge_motion(const bss_schedule* schedule)
{
    const size_t handovers = bss_count_handovers(schedule);
    size_t sources = 0;
    for (size_t i = 0; i < schedule->count; i++) {
        sources += bss_span_length(schedule->entries[i].on) > 0;
    }
    if (handovers > 0 && SOURCES_A_HANDOVER * handovers >= sources) {
        return handovers > 1 ? BSS_MOVES : BSS_MAY_MOVE;
    }
    return stays_crowded(schedule) ? BSS_MAY_MOVE : BSS_STILL;
}
