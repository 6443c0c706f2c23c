/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/floor.h"

#include "base/numbers.h"
#include "math/entries.h"
#include "whiten/chance.h"

#include <float.h>

enum { BINS = BSS_CROSS_BINS, BANDS = BSS_FLOOR_BANDS, BAND_BINS = BINS / BANDS };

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

bss_band_floors bss_measure_floors(const bss_cross_spectra* spectra, const double* powers)
{
    const size_t count = spectra->count;
    const double samples = BSS_CROSS_BIN_WORTH * (double)((BAND_BINS + 1) * spectra->rows);
    /* A real covariance has two samples in each complex one. */
    const double freedom = samples * 2 / spectra->type;
    bss_band_floors floors = {.samples = samples};
    double amplitudes[BSS_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < count; i++) {
        amplitudes[i] = sqrt(powers[i]);
    }
    for (size_t band = 0; band < BANDS && samples >= 2 * (double)count; band++) {
        const uint64_t bins = ((UINT64_C(1) << BAND_BINS) - 1) << band * BAND_BINS;
        if (spectra->type == BSS_REAL && band >= BANDS / 2) {
            floors.alike[band] = floors.alike[BANDS - 1 - band];
            floors.levels[band] = floors.levels[BANDS - 1 - band];
            floors.bins[band] = bins << 1; /* bin k mirrors bin BINS - k */
            continue;
        }
        bss_matrix covariance;
        double values[BSS_MAX_CHANNELS];
        bss_band_covariance(spectra, count, band * BAND_BINS, BAND_BINS, amplitudes, &covariance);
        bss_matrix_keep_to(&covariance, spectra->type);
        bss_matrix_eigen(&covariance, values, NULL);
        size_t alike = count;
        while (alike > 1 &&
               values[count - alike] > values[count - 1] * bss_chance_spread(alike, freedom)) {
            alike--;
        }
        for (size_t i = count - alike; i < count; i++) {
            floors.levels[band] +=
                values[i] / (double)alike / (1 - (double)(count - alike) / freedom);
        }
        floors.alike[band] = alike;
        floors.bins[band] = bins;
    }
    return floors;
}

bss_noise_floor bss_find_noise_floor(const bss_band_floors* floors, double ceiling,
                                     size_t dimensions, size_t fewest)
{
    bss_noise_floor found = {0, 0};
    double levels[BANDS];
    for (size_t band = 0; band < BANDS; band++) {
        levels[band] = floors->alike[band] >= dimensions ? floors->levels[band] : 0;
    }
    /* Bands within chance of one another are one plateau. The most crowded of the highest wins. */
    const double tolerance = sqrt(bss_chance_power(2 * floors->samples));
    size_t most = fewest - 1;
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
                plateau.bins |= floors->bins[band];
            }
        }
        found = members > most ? plateau : found;
        most = bss_max(most, members);
        below = centre;
    }
}
