/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/occupancy.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/entries.h"
#include "whiten/chance.h"

#include <string.h>

enum { BINS = BSS_CROSS_BINS, FEWEST_ROWS = 16, FEWEST_NOISE_BINS = 8 };

static const double loading = 1e-6;        /* of a bin's power: the rounding of single precision */
static const double quiet_share = 0.7;     /* of the mean power, under which a bin may be free */
static const double clear_of_noise = 4;    /* 6 dB over the weakest dimension is signal */
static const double most_spill = 0.03;     /* of one source's power, left outside the band */
static const double most_sidelobes = 0.08; /* of the power, beyond one null of square pulses */
static const double most_coupling = 10;    /* eigenvalue spread of the noise's correlations */
static const double worth_whitening = 1.5; /* under this spread, taking it as white costs 0.1 dB */
static const double most_unevenness = 10;  /* of the mean noise over the quietest channel's */

bss_noise_shape bss_white_noise(size_t channels)
{
    bss_noise_shape shape = {.is_white = true};
    bss_matrix_identity(&shape.colouring, channels);
    bss_matrix_identity(&shape.whitening, channels);
    return shape;
}

/* White if the covariance is singular. Its determinant is `mean` to the power of its size. */
static bss_noise_shape shape_of(const bss_matrix* covariance, double mean)
{
    const size_t size = covariance->rows;
    bss_noise_shape shape = {.is_known = true};
    double values[BSS_MAX_CHANNELS];
    bss_matrix axes;
    bss_matrix roots;
    bss_matrix_eigen(covariance, values, &axes);
    for (size_t i = 0; i < size; i++) {
        values[i] = sqrt(values[i] / mean);
    }
    bss_matrix_diagonal(&roots, values, size);
    bss_matrix_congruence(&shape.colouring, &axes, &roots);
    return bss_matrix_invert(&shape.whitening, &shape.colouring) ? shape : bss_white_noise(size);
}

typedef struct {
    const bss_cross_spectra* spectra;
    bss_sample_type type;
    const double* amplitudes;
    double power[BINS];
    double coherence[BINS];                /* minus the log determinant of the correlations */
    double pivots[BINS][BSS_MAX_CHANNELS]; /* what the channels before each leave of it */
} analysis;

static void covariance_in(const analysis* self, size_t first, size_t bins, bss_matrix* covariance)
{
    bss_band_covariance(self->spectra, self->spectra->count, first, bins, self->amplitudes,
                        covariance);
    bss_matrix_keep_to(covariance, self->type);
}

/* Returns the coherence. */
static double find_pivots(const bss_matrix* covariance, double* pivots)
{
    bss_matrix factor;
    double coherence = 0;
    bss_matrix_copy(&factor, covariance);
    for (size_t c = 0; c < factor.rows; c++) {
        BSS_AT(&factor, c, c) *= 1 + loading;
    }
    const bool solved = bss_cholesky_factorise(factor.rows, factor.at);
    for (size_t c = 0; c < factor.rows; c++) {
        pivots[c] = solved ? 1 / bss_power(BSS_AT(&factor, c, c)) : 0;
        coherence += solved ? log(creal(BSS_AT(covariance, c, c)) / pivots[c]) : INFINITY;
    }
    return coherence;
}

static double spread_of(const bss_matrix* covariance)
{
    double values[BSS_MAX_CHANNELS];
    bss_matrix_eigen(covariance, values, NULL);
    return values[0] / fmax(values[covariance->rows - 1], 0);
}

/* A filter lowers signal and noise alike, so each bin bounds the noise in the passband: by its
 * weakest dimension, were it as loud as the loudest. */
static double most_noise_density(const analysis* self)
{
    double loudest = 0;
    double least = INFINITY;
    for (size_t bin = 0; bin < BINS; bin++) {
        loudest = fmax(loudest, self->power[bin]);
        for (size_t c = 0; c < self->spectra->count; c++) {
            least = fmin(least, self->pivots[bin][c] / self->power[bin]);
        }
    }
    return least * loudest;
}

/* Noise alone is in the quiet bins where the channels have least in common, if several agree on how
 * little: a signal's skirts would differ from bin to bin. */
static void find_noise(const analysis* self, bss_occupancy* found)
{
    const size_t size = self->spectra->count;
    const double rows = (double)self->spectra->rows;
    const double pairs = (double)(size * (size - 1)) / 2;
    double least = INFINITY;
    for (size_t bin = 0; bin < BINS; bin++) {
        least = self->power[bin] < quiet_share ? fmin(least, self->coherence[bin]) : least;
    }
    const double limit =
        least + BSS_BEYOND_CHANCE * sqrt((2 * least + pairs / rows) / rows) + loading;
    bss_matrix covariance;
    bss_matrix correlations;
    double bins = 0;
    double power = 0;
    double squares = 0;
    bss_matrix_zero(&covariance, size, size);
    for (size_t bin = 0; bin < BINS; bin++) {
        if (self->power[bin] < quiet_share && self->coherence[bin] < limit) {
            covariance_in(self, bin, 1, &correlations);
            bss_matrix_add(&covariance, 1 / self->power[bin], &correlations);
            power += self->power[bin];
            squares += self->power[bin] * self->power[bin];
            bins++;
        }
    }
    bss_matrix_copy(&correlations, &covariance);
    for (size_t i = 0; i < size * size; i++) {
        correlations.at[i] /= sqrt(creal(BSS_AT(&covariance, i / size, i / size)) *
                                   creal(BSS_AT(&covariance, i % size, i % size)));
    }
    const double coupling =
        size > 0 && bins >= FEWEST_NOISE_BINS ? spread_of(&correlations) : INFINITY;
    if (!(coupling < most_coupling)) {
        return;
    }
    const double chance =
        bss_chance_spread(size, BSS_CROSS_BIN_WORTH * bins * rows * self->type / 2);
    const bool coupled = coupling > chance * worth_whitening;
    /* Bins count by their power, lest a filter's skirts be taken for its passband. */
    for (size_t i = 0; i < size * size; i++) {
        covariance.at[i] *= coupled || i / size == i % size ? squares / power / bins : 0;
    }
    found->noise_density = exp(bss_matrix_log_determinant(&covariance) / (double)size);
    if (spread_of(&covariance) > worth_whitening) {
        found->noise = shape_of(&covariance, found->noise_density);
    }
    found->noise.is_known = true;
    /* Signals too can leave the channels unrelated, where their skirts cross. */
    found->noise_density *= found->noise_density < most_unevenness * most_noise_density(self);
}

/* Each bin's power over the noise, with every principal axis weighed alike, so that a weak source
 * counts as much as a strong one. Returns the total, which is about the number of sources. */
static double find_excess(const analysis* self, bss_occupancy* found, double* excess)
{
    const size_t size = self->spectra->count;
    double noise_pivots[BSS_MAX_CHANNELS] = {0};
    double powers[BSS_MAX_CHANNELS];
    bss_matrix covariance;
    bss_matrix projection;
    bss_matrix_multiply_adjoint(&covariance, &found->noise.colouring, &found->noise.colouring);
    find_pivots(&covariance, noise_pivots);
    covariance_in(self, 0, BINS, &covariance);
    bss_matrix_congruence(&covariance, &found->noise.whitening, &covariance);
    bss_matrix_eigen(&covariance, powers, &projection);
    bss_matrix_multiply(&projection, &found->noise.whitening, &projection);

    float sorted[BINS];
    for (size_t bin = 0; bin < BINS; bin++) {
        double level = INFINITY;
        for (size_t c = 0; c < size; c++) {
            level = fmin(level, self->pivots[bin][c] / noise_pivots[c]);
        }
        sorted[bin] = (float)(found->levels[bin] = level);
    }
    const double median = found->median = fmin(found->median, bss_quantile(sorted, BINS, 0.5));

    double total = 0;
    memset(excess, 0, BINS * sizeof *excess);
    for (size_t k = 0; k < size && powers[k] > loading * powers[0]; k++) {
        double complex weights[BSS_MAX_CHANNELS];
        float along[BINS]; /* over the axis's mean */
        for (size_t c = 0; c < size; c++) {
            weights[c] = BSS_AT(&projection, c, k) * (self->amplitudes[c] / sqrt(powers[k]));
        }
        bss_beam_spectrum(self->spectra, weights, along);
        const double clear = clear_of_noise / powers[k];
        for (size_t bin = 0; bin < BINS; bin++) {
            /* A hump in every dimension may be filtered noise or a full array's signals. The band
             * keeps most of it in the strongest, which costs little if it is noise. */
            const double hump = k == 0 ? fmax(along[bin] - clear * median, 0) / 2 : 0;
            const double above = along[bin] - clear * found->levels[bin];
            const double share = (above > hump ? above : hump) / BINS;
            excess[bin] += share;
            total += share;
        }
    }
    return total;
}

/* Whether two bins of the run are empty, with more than a sidelobe on each side. */
static bool has_gap(const double* excess, size_t first, size_t length, double total, double empty)
{
    double below = 0;
    for (size_t i = 1; i < length; i++) {
        const double last = excess[(first + i - 1) % BINS];
        below += last;
        if (last + excess[(first + i) % BINS] < empty &&
            fmin(below, total - below) > most_sidelobes * total) {
            return true;
        }
    }
    return false;
}

/* The shortest run of bins that holds all but `spill`. It may wrap round, if they are complex. */
static void find_band(const double* excess, bss_sample_type type, double spill,
                      bss_occupancy* found)
{
    const size_t bins = type == BSS_REAL ? BINS / 2 + 1 : BINS;
    double total = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        total += excess[bin];
    }
    double best = 0;
    for (size_t length = 1; length < bins && best == 0; length++) {
        for (size_t first = 0; first + (type == BSS_REAL ? length : 1) <= bins; first++) {
            double held = 0;
            for (size_t i = 0; i < length; i++) {
                held += excess[(first + i) % BINS];
            }
            if (held > fmax(best, total - spill * type / 2)) {
                best = held;
                found->centre = remainder(((double)first + ((double)length - 1) / 2) / BINS, 1);
                found->width = (double)length / BINS;
                found->has_gaps = has_gap(excess, first, length, held, spill / BINS);
            }
        }
    }
}

bss_occupancy bss_find_occupancy(const bss_cross_spectra* spectra, bss_sample_type type,
                                 const double* amplitudes, const bss_noise_shape* noise,
                                 double median)
{
    const size_t size = spectra->count;
    bss_occupancy found = {.width = 1, .noise = *noise, .median = median};
    analysis self = {spectra, type, amplitudes, .power = {0}};
    size_t quiet = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        for (size_t c = 0; c < size; c++) {
            self.power[bin] += bss_power_spectrum(spectra, c, bin) / (double)size;
        }
        quiet += self.power[bin] < quiet_share;
    }
    if (spectra->rows < FEWEST_ROWS || quiet < FEWEST_NOISE_BINS) {
        return found;
    }
    for (size_t bin = 0; bin < BINS; bin++) {
        if (type == BSS_REAL && bin > BINS / 2) {
            self.coherence[bin] = self.coherence[BINS - bin];
            memcpy(self.pivots[bin], self.pivots[BINS - bin], sizeof self.pivots[bin]);
            continue;
        }
        bss_matrix covariance;
        covariance_in(&self, bin, 1, &covariance);
        self.coherence[bin] = find_pivots(&covariance, self.pivots[bin]);
    }
    if (!noise->is_known) {
        find_noise(&self, &found);
    }
    double excess[BINS];
    static const double faintest = 0.1; /* of an axis's power */
    const double total = find_excess(&self, &found, excess);
    if (total > faintest) {
        find_band(excess, type, most_spill * fmin(total, 1), &found);
    }
    return found;
}
