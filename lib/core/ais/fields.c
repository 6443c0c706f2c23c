/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/fields.h"

#include "ais/standard.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum {
    FINE = 600000, /* position units in a degree */
    COARSE = 600,
    LARGEST_MMSI = 999999999,
};

enum { SLOT_BYTES = 21 };

typedef struct {
    uint8_t shortest, longest; /* bytes, by the standard */
    uint8_t longitude;         /* its first bit; the latitude follows */
    int units;                 /* of the position, or 0 where there is none */
} layout;

static const layout layouts[] = {
    [1] = {21, 21, 61, FINE},  [2] = {21, 21, 61, FINE},     [3] = {21, 21, 61, FINE},
    [4] = {21, 21, 79, FINE},  [5] = {53, 53, 0, 0},         [6] = {11, 126, 0, 0},
    [7] = {9, 21, 0, 0},       [8] = {7, 126, 0, 0},         [9] = {21, 21, 61, FINE},
    [10] = {9, 9, 0, 0},       [11] = {21, 21, 79, FINE},    [12] = {9, 126, 0, 0},
    [13] = {9, 21, 0, 0},      [14] = {5, 126, 0, 0},        [15] = {11, 20, 0, 0},
    [16] = {12, 18, 0, 0},     [17] = {10, 102, 40, COARSE}, [18] = {21, 21, 57, FINE},
    [19] = {39, 39, 57, FINE}, [20] = {9, 20, 0, 0},         [21] = {34, 45, 164, FINE},
    [22] = {21, 21, 0, 0},     [23] = {20, 20, 0, 0},        [24] = {20, 21, 0, 0},
    [25] = {5, 21, 0, 0},      [26] = {8, 133, 0, 0},        [27] = {12, 12, 44, COARSE},
    [28] = {21, 21, 0, 0},
};

bss_status bss_ais_from_bytes(const uint8_t* bytes, size_t size, bss_ais_payload* payload,
                              bss_error* error)
{
    BSS_TRY(bss_check_range(error, "an AIS message's length in bytes", (double)size,
                            BSS_AIS_MIN_BYTES, BSS_AIS_MAX_BYTES));
    *payload = (bss_ais_payload){.size = size};
    memcpy(payload->bytes, bytes, size);
    return BSS_OK;
}

uint32_t bss_ais_field(const bss_ais_payload* payload, size_t first, size_t width)
{
    uint32_t value = 0;
    for (size_t bit = first; bit < first + width; bit++) {
        const unsigned byte = bit / 8 < payload->size ? payload->bytes[bit / 8] : 0;
        value = value << 1 | ((byte >> (7 - bit % 8)) & 1);
    }
    return value;
}

void bss_ais_set_field(bss_ais_payload* payload, size_t first, size_t width, uint32_t value)
{
    for (size_t i = 0; i < width; i++) {
        const size_t bit = first + i;
        payload->bytes[bit / 8] |= (uint8_t)(((value >> (width - 1 - i)) & 1) << (7 - bit % 8));
    }
}

unsigned bss_ais_type(const bss_ais_payload* payload)
{
    return bss_ais_field(payload, 0, 6);
}

uint32_t bss_ais_mmsi(const bss_ais_payload* payload)
{
    return bss_ais_field(payload, 8, 30);
}

static layout layout_of(unsigned type)
{
    return layouts[type < sizeof layouts / sizeof *layouts ? type : 0];
}

size_t bss_ais_longest_payload(unsigned type)
{
    return layout_of(type).longest;
}

size_t bss_ais_longest_padded(unsigned type)
{
    const size_t longest = layout_of(type).longest;
    return longest == 0 ? 0 : longest < SLOT_BYTES ? SLOT_BYTES : longest + (longest > SLOT_BYTES);
}

bss_ais_length_check bss_ais_check_length(const bss_ais_payload* payload)
{
    const unsigned type = bss_ais_type(payload);
    if (layout_of(type).longest == 0 || payload->size < layout_of(type).shortest) {
        return BSS_AIS_UNKNOWN_FORM;
    }
    return payload->size <= bss_ais_longest_padded(type) ? BSS_AIS_USUAL_LENGTH : BSS_AIS_OVERLONG;
}

/* One degree past the limit means "not available". */
static bool is_angle(const bss_ais_payload* payload, size_t first, size_t width, int limit,
                     int units)
{
    const int sign = 1 << (width - 1);
    const int angle = ((int)bss_ais_field(payload, first, width) ^ sign) - sign;
    return abs(angle) <= limit * units || angle == (limit + 1) * units;
}

bool bss_ais_has_legal_fields(const bss_ais_payload* payload)
{
    if (bss_ais_mmsi(payload) > LARGEST_MMSI) {
        return false;
    }
    const layout at = layout_of(bss_ais_type(payload));
    const size_t width = at.units == FINE ? 28 : 18;
    return at.units == 0 || (is_angle(payload, at.longitude, width, 180, at.units) &&
                             is_angle(payload, at.longitude + width, width - 1, 90, at.units));
}

bool bss_ais_same_payload(const bss_ais_payload* a, const bss_ais_payload* b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
