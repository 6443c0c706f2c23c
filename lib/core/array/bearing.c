/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The bearing of a signature is the peak of its beam pattern. The signature is of one signal alone,
 * so this is the maximum-likelihood estimate, and no subspace method is needed. */
#include <gnuradio/bss/core/bearing.h>

#include "base/numbers.h"
#include "base/status.h"

static const double speed_of_light = 299792458; /* metres a second */
static const double degree = BSS_TWO_PI / 360;
/* Below this aperture, in wavelengths, a degree of phase error is 16 degrees of bearing. */
static const double least_aperture = 0.01;
/* Antennas this close to a line, in wavelengths, differ front to back by under 7 degrees. */
static const double line_tolerance = 0.01;
/* A misfit is about the mean square of the phase errors that a bearing leaves, in radians. */
static const double most_misfit = 0.2;         /* 27 degrees */
static const double calibration_misfit = 0.01; /* 6 degrees, which a real array may well have */
static const double rival_ratio = 2;
/* Between two bearings tried, no antenna turns against another by more than 2 pi / 16. */
static const double steps_per_wavelength = 16 * BSS_TWO_PI;
enum { LEAST_STEPS = 72, REFINEMENTS = 24 };

typedef struct {
    double bearing; /* radians */
    double misfit;
} peak;

/* One signature, ready for its beam pattern. */
typedef struct {
    const bss_antenna_array* array;
    double frequency;
    double complex calibrated[BSS_MAX_CHANNELS]; /* its magnitudes add up to 1 */
} beam;

static double complex plane_wave(const bss_antenna_array* array, size_t antenna, double frequency,
                                 double radians)
{
    const double lead = (array->east[antenna] - array->east[0]) * sin(radians) +
                        (array->north[antenna] - array->north[0]) * cos(radians);
    return bss_phasor(BSS_TWO_PI * lead * frequency / speed_of_light);
}

/* In wavelengths. */
static double aperture(const bss_antenna_array* array, double frequency)
{
    double widest = 0;
    for (size_t i = 0; i < array->antennas; i++) {
        for (size_t j = 0; j < i; j++) {
            widest = fmax(
                widest, hypot(array->east[i] - array->east[j], array->north[i] - array->north[j]));
        }
    }
    return widest * frequency / speed_of_light;
}

/* The bearing, in radians, that a line of antennas faces; NaN for any other shape. */
static double broadside(const bss_antenna_array* array, double frequency)
{
    const size_t last = array->antennas - 1;
    const double along =
        atan2(array->east[last] - array->east[0], array->north[last] - array->north[0]);
    for (size_t i = 1; i < last; i++) {
        const double aside = (array->east[i] - array->east[0]) * cos(along) -
                             (array->north[i] - array->north[0]) * sin(along);
        if (fabs(aside) * frequency / speed_of_light > line_tolerance) {
            return NAN;
        }
    }
    return along - 90 * degree;
}

/* 0 when the phases are those of a plane wave, whatever the antennas' gains. */
static double misfit(const beam* self, double radians)
{
    double complex sum = 0;
    for (size_t i = 0; i < self->array->antennas; i++) {
        sum += self->calibrated[i] * conj(plane_wave(self->array, i, self->frequency, radians));
    }
    return 1 - bss_power(sum);
}

/* By ternary search. */
static peak best_between(const beam* self, double low, double high)
{
    for (int i = 0; i < REFINEMENTS; i++) {
        const double third = (high - low) / 3;
        if (misfit(self, low + third) < misfit(self, high - third)) {
            high -= third;
        } else {
            low += third;
        }
    }
    return (peak){(low + high) / 2, misfit(self, (low + high) / 2)};
}

/* The two highest peaks, all round or, for a line, in front. */
static void find_peaks(const beam* self, peak* best, peak* rival)
{
    const double front = broadside(self->array, self->frequency);
    const bool is_line = !isnan(front);
    const double wanted = steps_per_wavelength * aperture(self->array, self->frequency);
    const size_t steps = 2 * (size_t)(fmax(wanted, LEAST_STEPS) / 2);
    const double step = BSS_TWO_PI / (double)steps;
    const double first = is_line ? front - 90 * degree : 0;
    const double lowest = is_line ? first : -INFINITY;
    const double highest = is_line ? front + 90 * degree : INFINITY;
    double before = misfit(self, first - step);
    double here = misfit(self, first);
    *best = *rival = (peak){NAN, INFINITY};
    for (size_t i = 0; i < (is_line ? steps / 2 + 1 : steps); i++) {
        const double at = first + step * (double)i;
        const double after = misfit(self, at + step);
        if (here <= before && here <= after) {
            const peak found =
                best_between(self, fmax(at - step, lowest), fmin(at + step, highest));
            const bool same = fabs(remainder(found.bearing - best->bearing, BSS_TWO_PI)) < step;
            if (!same && found.misfit < best->misfit) {
                *rival = *best;
                *best = found;
            } else if (!same && found.misfit < rival->misfit) {
                *rival = found;
            }
        }
        before = here;
        here = after;
    }
}

bss_status bss_antenna_array_check(const bss_antenna_array* array, double frequency,
                                   bss_error* error)
{
    if (!(frequency > 0)) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "bearings need the radio's centre frequency");
    }
    const double wavelengths = aperture(array, frequency);
    if (!(wavelengths >= least_aperture && wavelengths <= BSS_MAX_APERTURE)) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "the array is %.3g wavelengths across at %.9g Hz, and must be %g to %d; "
                        "give its size in metres",
                        wavelengths, frequency, least_aperture, BSS_MAX_APERTURE);
    }
    return BSS_OK;
}

bss_status bss_antenna_array_set_phases(bss_antenna_array* array, const double* phases,
                                        size_t count, bss_error* error)
{
    if (count != array->antennas) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "the calibration has %zu phases for %zu antennas",
                        count, array->antennas);
    }
    for (size_t i = 0; i < count; i++) {
        BSS_TRY(bss_check_range(error, "a phase in degrees", phases[i], -360, 360));
    }
    for (size_t i = 0; i < count; i++) {
        array->phases[i] = phases[i];
    }
    array->calibrated = true;
    return BSS_OK;
}

bss_status bss_antenna_array_calibrate(bss_antenna_array* array, const double* signature,
                                       double frequency, double bearing, bss_error* error)
{
    BSS_TRY(bss_antenna_array_check(array, frequency, error));
    BSS_TRY(bss_check_range(error, "the reference's bearing", bearing, -360, 360));
    const double complex first = CMPLX(signature[0], signature[1]);
    double phases[BSS_MAX_CHANNELS];
    for (size_t i = 0; i < array->antennas; i++) {
        const double complex heard = CMPLX(signature[2 * i], signature[2 * i + 1]);
        if (!(cabs(heard) > 0)) {
            return bss_fail(error, BSS_BAD_ARGUMENT, "antenna %zu does not hear the reference", i);
        }
        phases[i] =
            carg(heard * conj(first * plane_wave(array, i, frequency, bearing * degree))) / degree;
    }
    return bss_antenna_array_set_phases(array, phases, array->antennas, error);
}

void bss_antenna_array_steer(const bss_antenna_array* array, double frequency, double bearing,
                             double* signature)
{
    for (size_t i = 0; i < array->antennas; i++) {
        const double complex entry = plane_wave(array, i, frequency, bearing * degree);
        signature[2 * i] = creal(entry);
        signature[2 * i + 1] = cimag(entry);
    }
}

double bss_antenna_array_bearing(const bss_antenna_array* array, const double* signature,
                                 double frequency)
{
    if (!array->calibrated || bss_antenna_array_check(array, frequency, NULL) != BSS_OK) {
        return NAN;
    }
    beam self = {array, frequency, {0}};
    double magnitudes = 0;
    for (size_t i = 0; i < array->antennas; i++) {
        magnitudes += hypot(signature[2 * i], signature[2 * i + 1]);
    }
    for (size_t i = 0; i < array->antennas; i++) {
        self.calibrated[i] = CMPLX(signature[2 * i], signature[2 * i + 1]) / magnitudes *
                             bss_phasor(-array->phases[i] * degree);
    }
    peak best;
    peak rival;
    find_peaks(&self, &best, &rival);
    if (!(best.misfit < most_misfit) ||
        rival.misfit < rival_ratio * best.misfit + calibration_misfit) {
        return NAN;
    }
    return fmod(best.bearing / degree + 720, 360);
}
