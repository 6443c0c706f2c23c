/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Bearings: where a signal comes from, given its signature on an array of known shape.
 *
 * Bearings are in degrees, clockwise from the array's north. A signature is a pair of doubles
 * (re, im) for each antenna: a transmission's, or a column of a mixing matrix. */
#pragma once

#include <gnuradio/bss/core/base.h>

BSS_BEGIN_API

#define BSS_MAX_APERTURE 100 /* wavelengths */

typedef struct {
    size_t antennas;                                        /* 2 to BSS_MAX_CHANNELS */
    double east[BSS_MAX_CHANNELS], north[BSS_MAX_CHANNELS]; /* metres */
    double phases[BSS_MAX_CHANNELS]; /* degrees that each cable and receiver adds */
    bool calibrated;                 /* whether `phases` is known */
} bss_antenna_array;

/* Lays out an array that is not yet calibrated. `geometry` is in metres, and one of
 *   line:SPACING    antenna 0 at the west end
 *   circle:RADIUS   antenna 0 to the north, and the others clockwise
 *   E,N;E,N;...     each antenna's place, east and north */
bss_status bss_antenna_array_init(bss_antenna_array* array, size_t antennas, const char* geometry,
                                  bss_error* error);

/* Refuses a radio frequency, in Hz, at which the array can give no bearing. */
bss_status bss_antenna_array_check(const bss_antenna_array* array, double frequency,
                                   bss_error* error);

/* Calibrates it from known phases, in degrees. */
bss_status bss_antenna_array_set_phases(bss_antenna_array* array, const double* phases,
                                        size_t count, bss_error* error);

/* Calibrates it from the signature of a transmitter whose bearing is known. */
bss_status bss_antenna_array_calibrate(bss_antenna_array* array, const double* signature,
                                       double frequency, double bearing, bss_error* error);

/* Writes the signature of a plane wave, without the array's own phases. */
void bss_antenna_array_steer(const bss_antenna_array* array, double frequency, double bearing,
                             double* signature);

/* From 0 up to 360. Antennas in a line cannot tell front from back, and give the side that is on
 * the left from the first to the last. NaN if the array is not calibrated, if no plane wave fits
 * the signature, or if two fit it about as well. */
double bss_antenna_array_bearing(const bss_antenna_array* array, const double* signature,
                                 double frequency);

BSS_END_API
