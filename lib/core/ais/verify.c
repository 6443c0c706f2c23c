/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/verify.h"

#include "ais/fields.h"
#include "ais/frame.h"

#include <math.h>
#include <string.h>

/* How unlikely a reading may be before its CRC is checked: -log of its probability. */
#define LONGEST_ODDS 9.0F
#define ODD_FIELDS_ODDS 5.0F /* if its fields are out of range, or it is too long for its type */
#define UNKNOWN_FORM_ODDS 2.0F
/* If it has no usual length and comes from a collision, whose many wrong readings mostly have none:
 * the signal must leave no doubt. */
#define COLLIDED_ODDS 0.01F

enum { MAX_READINGS = 32 };

/* The best path with the differences of some competitors. */
typedef struct {
    float odds;
    unsigned competitors; /* a bit for each */
} reading;

/* The likeliest sets of competitors, likeliest first; the empty set is the best path. */
static int list_readings(const bss_ais_competing_path* competitors, int competitor_count,
                         reading* readings)
{
    readings[0] = (reading){0};
    for (int r = 0; r < competitor_count; r++) {
        readings[0].odds += log1pf(expf(-competitors[r].metric_difference));
    }
    int count = 1;
    for (int r = 0; r < competitor_count; r++) {
        reading before[MAX_READINGS];
        memcpy(before, readings, (size_t)count * sizeof *before);
        const int total = 2 * count < MAX_READINGS ? 2 * count : MAX_READINGS;
        for (int out = 0, without = 0, with = 0; out < total; out++) {
            const reading changed = {before[with].odds + competitors[r].metric_difference,
                                     before[with].competitors | 1U << r};
            if (without < count && before[without].odds <= changed.odds) {
                readings[out] = before[without++];
            } else {
                readings[out] = changed;
                with++;
            }
        }
        count = total;
    }
    return count;
}

static void apply_competitors(reading chosen, const bss_ais_competing_path* competitors,
                              const int8_t* best, int8_t* symbols)
{
    memcpy(symbols, best, BSS_AIS_MAX_SYMBOLS);
    for (; chosen.competitors; chosen.competitors >>= 1, competitors++) {
        for (int k = 0; k < BSS_AIS_MAX_SYMBOLS && (chosen.competitors & 1); k++) {
            symbols[k] = competitors->symbols[k] == best[k] ? symbols[k] : competitors->symbols[k];
        }
    }
}

static float allowed_odds(const bss_ais_payload* payload, bool alone)
{
    const bss_ais_length_check length = bss_ais_check_length(payload);
    if (length != BSS_AIS_USUAL_LENGTH) {
        return !alone                       ? COLLIDED_ODDS
               : length == BSS_AIS_OVERLONG ? ODD_FIELDS_ODDS
                                            : UNKNOWN_FORM_ODDS;
    }
    return bss_ais_has_legal_fields(payload) ? LONGEST_ODDS : ODD_FIELDS_ODDS;
}

/* Returns how the symbols deframe; the payload and *end are then set unless there is no frame. */
static bss_ais_frame_check read_frame(const int8_t* symbols, bss_ais_track* track, int* end)
{
    return bss_ais_deframe(symbols, BSS_AIS_DATA_START + bss_ais_find_slip(symbols),
                           track->length / BSS_AIS_OVERSAMPLING, &track->payload, end);
}

static bool accept(bss_ais_track* track, int end, bool repaired)
{
    bss_ais_mend_flag(track->symbols, end);
    track->frame_end = end;
    track->repaired = repaired;
    return track->verified = track->closed = true;
}

bool bss_ais_verify(const bss_ais_lattice* lattice, int user, bss_ais_track* track, int* trials)
{
    int end = 0;
    if (read_frame(track->symbols, track, &end) == BSS_AIS_GOOD_CRC &&
        bss_ais_check_length(&track->payload) == BSS_AIS_USUAL_LENGTH) {
        return accept(track, end, false);
    }
    bss_ais_competing_path competitors[BSS_AIS_MAX_COMPETITORS];
    reading readings[MAX_READINGS];
    const int count = list_readings(
        competitors, bss_ais_lattice_competitors(lattice, user, track, competitors), readings);
    for (int i = 0; i < count && (i == 0 || (*trials > 0 && readings[i].odds < LONGEST_ODDS));
         i++) {
        int8_t symbols[BSS_AIS_MAX_SYMBOLS];
        apply_competitors(readings[i], competitors, track->symbols, symbols);
        const bss_ais_frame_check check = read_frame(symbols, track, &end);
        if (check == BSS_AIS_NO_FRAME ||
            readings[i].odds > allowed_odds(&track->payload, track->alone)) {
            continue;
        }
        if (check == BSS_AIS_GOOD_CRC) {
            memcpy(track->symbols, symbols, sizeof symbols);
            return accept(track, end, i > 0);
        }
        *trials -= i > 0;
    }
    return false;
}
