/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/floor.h"

#include "base/numbers.h"
#include "whiten/chance.h"

#include <float.h>

enum { BINS = BSS_CROSS_BINS, BAND_BINS = 2, BANDS = BINS / BAND_BINS, FEWEST_BANDS = 3 };

double bss_spectral_crest(const bss_cross_spectra* spectra, size_t signal)
{
    double sum = DBL_MIN;
    double squares = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        const double power = bss_power_spectrum(spectra, signal, bin);
        sum += power;
        squares += power * power;
    }
    const double chance = 1 + 1 / (double)bss_max(spectra->rows, 1);
    return fmax(squares / sum / sum * BINS / chance, 1);
}

double bss_noise_under(const double* levels, double density)
{
    double sum = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        sum += levels[bin] > density / 2 ? density : levels[bin];
    }
    return sum / BINS;
}

/* The mean of a band's smallest eigenvalues, if `dimensions` or more are alike; else 0. */
static double noise_in_band(const bss_cross_spectra* spectra, const double* powers, size_t band,
                            double samples, size_t dimensions)
{
    const size_t count = spectra->count;
    bss_matrix covariance;
    bss_matrix axes;
    double values[BSS_MAX_CHANNELS];
    bss_matrix_zero(&covariance, count, count);
    for (size_t i = 0; i < count * count; i++) {
        for (size_t bin = band * BAND_BINS; bin < (band + 1) * BAND_BINS; bin++) {
            covariance.at[i] += bss_cross_spectrum(spectra, i / count, i % count, bin);
        }
        covariance.at[i] *= sqrt(powers[i / count] * powers[i % count]) / BAND_BINS;
    }
    bss_matrix_eigen(&covariance, values, &axes);
    size_t alike = count;
    while (alike > 1 &&
           values[count - alike] > values[count - 1] * bss_chance_spread(alike, samples)) {
        alike--;
    }
    double sum = 0;
    for (size_t i = count - alike; i < count; i++) {
        sum += values[i];
    }
    return alike >= bss_min(count, dimensions)
               ? sum / (double)alike / (1 - (double)(count - alike) / samples)
               : 0;
}

bss_noise_floor bss_find_noise_floor(const bss_cross_spectra* spectra, const double* powers,
                                     double ceiling, size_t dimensions)
{
    const double samples = BSS_CROSS_BIN_WORTH * (double)((BAND_BINS + 1) * spectra->rows);
    bss_noise_floor found = {0, 0};
    if (samples < 2 * (double)spectra->count) {
        return found;
    }
    double levels[BANDS];
    for (size_t band = 0; band < BANDS; band++) {
        levels[band] = noise_in_band(spectra, powers, band, samples, dimensions);
    }
    /* Bands within chance of one another are one plateau. The most crowded of the highest wins. */
    const double tolerance = sqrt(bss_chance_power(2 * samples));
    /* One dimension may be a source's skirts, unless it is level over a quarter of the band. */
    size_t most = (dimensions < 2 ? BANDS / 4 : FEWEST_BANDS) - 1;
    for (double below = ceiling;;) {
        double centre = 0;
        for (size_t band = 0; band < BANDS; band++) {
            centre = levels[band] < below ? fmax(centre, levels[band]) : centre;
        }
        if (centre == 0 || centre * tolerance * tolerance < found.density) {
            return found;
        }
        bss_noise_floor plateau = {0, 0};
        size_t members = 0;
        for (size_t band = 0; band < BANDS; band++) {
            if (levels[band] < centre * tolerance && levels[band] * tolerance > centre) {
                plateau.density += (levels[band] - plateau.density) / (double)++members;
                plateau.bins |= ((UINT64_C(1) << BAND_BINS) - 1) << band * BAND_BINS;
            }
        }
        found = members > most ? plateau : found;
        most = bss_max(most, members);
        below = centre;
    }
}
