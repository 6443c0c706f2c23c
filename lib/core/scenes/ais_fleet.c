/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/ais_fleet.h"

#include "ais/fields.h"
#include "ais/standard.h"
#include "base/numbers.h"
#include "base/random.h"

/* Open water in the Bay of Biscay, in degrees. */
#define WEST (-7.0)
#define SOUTH 45.0
#define EXTENT 1.0
#define FASTEST 25.0 /* knots */

enum {
    FIRST_MMSI = 201000000,
    MMSI_SPACING = 57000, /* spreads the ships over all flag states */
    SHUFFLE = 7919,       /* a prime */
    SLOTS_A_MINUTE = 2250,
    UNITS_A_DEGREE = 600000,
    REPORT_BYTES = 21
};

/* Ships that leave the area come back at its other side. */
static uint32_t coordinate(double edge, double start, double degrees)
{
    const double across = start + degrees / EXTENT;
    return (uint32_t)lround((edge + EXTENT * (across - floor(across))) * UNITS_A_DEGREE);
}

bss_ais_payload bss_ais_position_report(uint64_t seed, size_t ship, uint64_t slot)
{
    bss_random random = bss_random_seeded(~seed, ship);
    const double knots = FASTEST * bss_random_uniform(&random);
    const double course = 360 * bss_random_uniform(&random);
    const double east = bss_random_uniform(&random);
    const double north = bss_random_uniform(&random);
    const double seconds = (double)slot * BSS_AIS_SLOT_SYMBOLS / BSS_AIS_BIT_RATE;
    const double complex sailed = knots * seconds / 3600 / 60 * bss_phasor(course * M_PI / 180);

    const struct {
        size_t width;
        uint32_t value;
    } fields[] = {
        {6, 1}, /* type */
        {2, 0}, /* repeat indicator */
        {30, FIRST_MMSI + MMSI_SPACING * (uint32_t)(ship * SHUFFLE % BSS_AIS_MAX_SHIPS) +
                 (uint32_t)bss_random_below(&random, MMSI_SPACING)},
        {4, 0}, /* under way using engine */
        {8, 0}, /* not turning */
        {10, (uint32_t)(10 * knots)},
        {1, 1}, /* the position is accurate */
        {28, coordinate(WEST, east, cimag(sailed) / cos(SOUTH * M_PI / 180))},
        {27, coordinate(SOUTH, north, creal(sailed))},
        {12, (uint32_t)(10 * course)},
        {9, (uint32_t)course}, /* heading */
        {6, (uint32_t)fmod(seconds, 60)},
        {8, 0}, /* manoeuvre, spare, RAIM, synchronised to UTC */
        {3, 2}, /* a slot time-out at which the slot's number follows */
        {14, (uint32_t)(slot % SLOTS_A_MINUTE)},
    };
    bss_ais_payload payload = {.size = REPORT_BYTES};
    for (size_t i = 0, bit = 0; i < BSS_COUNT(fields); bit += fields[i++].width) {
        bss_ais_set_field(&payload, bit, fields[i].width, fields[i].value);
    }
    return payload;
}
