/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Reads where an array's antennas are. */
#include <gnuradio/bss/core/bearing.h>

#include "base/numbers.h"
#include "base/status.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static bss_status unreadable(const char* geometry, bss_error* error)
{
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "the array must be line:SPACING, circle:RADIUS or E,N;E,N;... in metres, "
                    "not '%.60s'",
                    geometry);
}

/* Reads a finite number and the spaces after it. */
static bool read_number(const char** text, double* number)
{
    char* end = NULL;
    *number = strtod(*text, &end);
    const bool found = end != *text && isfinite(*number);
    *text = end + strspn(end, " ");
    return found;
}

static bool read_size(const char* text, const char* shape, double* metres)
{
    if (strncmp(text, shape, strlen(shape)) != 0) {
        return false;
    }
    text += strlen(shape);
    return read_number(&text, metres) && *text == '\0' && *metres > 0;
}

static bss_status read_places(bss_antenna_array* array, const char* geometry, bss_error* error)
{
    const char* text = geometry;
    size_t count = 0;
    do {
        double east = 0;
        double north = 0;
        if (!read_number(&text, &east) || *text++ != ',' || !read_number(&text, &north) ||
            (*text != ';' && *text != '\0')) {
            return unreadable(geometry, error);
        }
        if (count < array->antennas) {
            array->east[count] = east;
            array->north[count] = north;
        }
        count++;
    } while (*text++ == ';');
    if (count != array->antennas) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "the array has %zu places for %zu antennas", count,
                        array->antennas);
    }
    return BSS_OK;
}

static bss_status lay_out(bss_antenna_array* array, const char* geometry, bss_error* error)
{
    double metres = 0;
    if (read_size(geometry, "line:", &metres)) {
        for (size_t i = 0; i < array->antennas; i++) {
            array->east[i] = metres * (double)i;
        }
    } else if (read_size(geometry, "circle:", &metres)) {
        for (size_t i = 0; i < array->antennas; i++) {
            const double angle = BSS_TWO_PI * (double)i / (double)array->antennas;
            array->east[i] = metres * sin(angle);
            array->north[i] = metres * cos(angle);
        }
    } else {
        return read_places(array, geometry, error);
    }
    return BSS_OK;
}

/* Qt takes on the user's locale, in which a comma may be the decimal point. */
static bss_status lay_out_in_c_locale(bss_antenna_array* array, const char* geometry,
                                      bss_error* error)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    if (!plain) {
        return bss_out_of_memory(error);
    }
    locale_t users = uselocale(plain);
    const bss_status status = lay_out(array, geometry, error);
    uselocale(users);
    freelocale(plain);
    return status;
}

bss_status bss_antenna_array_init(bss_antenna_array* array, size_t antennas, const char* geometry,
                                  bss_error* error)
{
    if (antennas < 2 || antennas > BSS_MAX_CHANNELS) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "bearings need 2 to %d antennas, not %zu",
                        BSS_MAX_CHANNELS, antennas);
    }
    *array = (bss_antenna_array){.antennas = antennas};
    BSS_TRY(lay_out_in_c_locale(array, geometry, error));
    for (size_t i = 0; i < antennas; i++) {
        for (size_t j = 0; j < i; j++) {
            if (array->east[i] == array->east[j] && array->north[i] == array->north[j]) {
                return bss_fail(error, BSS_BAD_ARGUMENT, "antennas %zu and %zu are in one place", j,
                                i);
            }
        }
    }
    return BSS_OK;
}
