/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/fine.h"

#include "base/numbers.h"
#include "dsp/peak.h"

enum { BINS = BSS_CROSS_BINS, REAL_BANDS = BINS / 2, ROUNDS = 4, FINE_STEPS = 8, MOST_STEPS = 24 };

static const double first_step = 0.4; /* samples */
static const double loading = 1e-5;   /* of unit power, against singular covariances */

bss_coherence bss_coherence_of(const bss_cross_spectra* spectra, size_t a, size_t b)
{
    const double rows = (double)spectra->rows;
    double sum = 0;
    double shared = 0;
    double total = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        const double both =
            bss_power_spectrum(spectra, a, bin) * bss_power_spectrum(spectra, b, bin);
        const double excess =
            both > 0 ? bss_power(bss_cross_spectrum(spectra, a, b, bin)) / both - 1 / rows : 0;
        sum += excess;
        shared += excess * sqrt(both);
        total += sqrt(both);
    }
    /* Neighbouring bins overlap, and a real signal's are mirrored. */
    return (bss_coherence){sum * rows / sqrt(4.0 * BINS), total > 0 ? shared / total : 0};
}

/* A complex mixture has one covariance. A real one also has a real covariance in every band, which
 * pins the delay when the sources sit on different carriers. */
typedef struct {
    const bss_cross_spectra* spectra;
    bool real;
    size_t bands, width;
    double complex turns[BSS_MAX_CHANNELS][BINS];
    bss_matrix others[REAL_BANDS]; /* the inverse covariance of the channels held still */
} fine_search;

static void set_delay(fine_search* self, size_t channel, double delay)
{
    const double complex step = bss_phasor(BSS_TWO_PI * delay / BINS);
    double complex turn = 1;
    for (size_t bin = 0; bin <= BINS / 2; bin++, turn *= step) {
        self->turns[channel][(BINS - bin) % BINS] = conj(turn);
        self->turns[channel][bin] = bin < BINS / 2 ? turn : 0;
    }
}

static double complex covariance(const fine_search* self, size_t a, size_t b, size_t band)
{
    double complex sum = 0;
    for (size_t bin = band * self->width; bin < (band + 1) * self->width; bin++) {
        sum += bss_cross_spectrum(self->spectra, a, b, bin) * self->turns[a][bin] *
               conj(self->turns[b][bin]);
    }
    return (self->real ? creal(sum) : sum) / (double)self->width + (a == b) * loading;
}

/* The log of the power that the channels in `held` cannot predict. */
static double surprise(fine_search* self, size_t channel, double delay, const size_t* held,
                       size_t count)
{
    double sum = 0;
    set_delay(self, channel, delay);
    for (size_t band = 0; band < self->bands; band++) {
        double complex shared[BSS_MAX_CHANNELS];
        double left = creal(covariance(self, channel, channel, band));
        for (size_t i = 0; i < count; i++) {
            shared[i] = covariance(self, held[i], channel, band);
        }
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < count; j++) {
                left -= creal(conj(shared[i]) * BSS_AT(&self->others[band], i, j) * shared[j]);
            }
        }
        sum += log(fmax(left, loading / 2));
    }
    return sum;
}

static double best_delay(fine_search* self, size_t channel, size_t among, double around,
                         double step, int steps)
{
    size_t held[BSS_MAX_CHANNELS];
    size_t count = 0;
    for (size_t c = 0; c < among; c++) {
        held[count] = c;
        count += c != channel;
    }
    for (size_t band = 0; band < self->bands; band++) {
        bss_matrix* others = &self->others[band];
        bss_matrix_zero(others, count, count);
        for (size_t i = 0; i < count * count; i++) {
            others->at[i] = covariance(self, held[i / count], held[i % count], band);
        }
        if (!bss_matrix_invert(others, others)) {
            bss_matrix_zero(others, count, count);
        }
    }
    double costs[2 * MOST_STEPS + 1];
    int best = steps;
    for (int k = 0; k <= 2 * steps; k++) {
        costs[k] = surprise(self, channel, around + step * (k - steps), held, count);
    }
    for (int k = 1; k < 2 * steps; k++) {
        best = costs[k] < costs[best] ? k : best;
    }
    const double between = bss_parabolic_peak(-costs[best - 1], -costs[best], -costs[best + 1], 1);
    const double delay = around + step * (best - steps + between);
    set_delay(self, channel, delay);
    return delay;
}

void bss_fine_delays(const bss_cross_spectra* spectra, bss_sample_type type, double* delays)
{
    const bool real = type == BSS_REAL;
    fine_search self = {spectra, real, real ? REAL_BANDS : 1, real ? BINS / 2 / REAL_BANDS : BINS,
                        {{0}},   {{0}}};
    const size_t count = spectra->count;
    /* First each channel against those before it, then each against all the rest. */
    /* A real correlation peaks once in each cycle of the carrier, so it starts further out. */
    const int first_steps = real ? MOST_STEPS : FINE_STEPS;
    set_delay(&self, 0, delays[0] = 0);
    for (size_t c = 1; c < count; c++) {
        delays[c] = best_delay(&self, c, c, 0, first_step, first_steps);
    }
    for (int round = 1; round <= ROUNDS; round++) {
        for (size_t c = 0; c < count; c++) {
            delays[c] =
                best_delay(&self, c, count, delays[c], first_step / (1 << round), FINE_STEPS);
        }
    }
    for (size_t c = count; c-- > 0;) {
        delays[c] -= delays[0];
    }
}
