/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/nulling.h"

#include "base/numbers.h"
#include "math/matrix.h"

#include <string.h>
#include <volk/volk.h>

enum {
    /* Weights from K segments lose 4.3 / K dB for each jammer (Reed, Mallett and Brennan, 1974). */
    FEWEST_SEGMENTS = 128,
    ROWS_IN_CACHE = 8,
};

/* Of each channel's power: sums in single precision are no better than this. */
static const double loading = 2e-6;
/* Two signatures are one signal's if their squared correlation is this much. */
static const double alike = 0.8;

enum { NOISE, SIGNAL, JAMMER };

struct bss_nuller {
    const bss_canceller_kernels* kernels;
    const bss_product_kernels* products;
    size_t channels;
    double noise_eigenvalue, jammer_eigenvalue; /* of a signal at the noise, and at the threshold */
    size_t most_bins, bins, rows;
    float complex* cells[BSS_MAX_CHANNELS];
    float complex* covariances; /* a row of bins for each pair of channels */
    /* A row of bins for each signal and channel: the weights that give the signal in units of the
     * noise, and its gain to the channel. */
    float complex *beams, *signatures;
    uint8_t* kinds;         /* a row for each signal, the strongest first, and then one of NOISE */
    float complex* weights; /* a row for each channel */
    float complex* spectrum;
};

/* What one jammer, `threshold` over the noise on every channel, comes to in scaled_covariance. */
static double eigenvalue_of(double threshold, double channels)
{
    return (1 + channels * threshold) / (1 + threshold / (1 + (channels - 1) * threshold));
}

bss_nuller* bss_nuller_take(bss_arena* arena, size_t channels, size_t most_frames, size_t most_bins,
                            double threshold)
{
    bss_nuller* self = BSS_TAKE(arena, bss_nuller, 1);
    if (!self) {
        return NULL;
    }
    const size_t cells = 2 * (most_frames + most_bins);
    const size_t table = channels * channels * most_bins;
    *self = (bss_nuller){.kernels = bss_canceller_kernels_select(),
                         .products = bss_product_kernels_select(),
                         .channels = channels,
                         .most_bins = most_bins,
                         .noise_eigenvalue = eigenvalue_of(1, (double)channels),
                         .jammer_eigenvalue = eigenvalue_of(threshold, (double)channels),
                         .kinds = BSS_TAKE(arena, uint8_t, channels * most_bins),
                         .covariances = BSS_TAKE(arena, float complex, table),
                         .beams = BSS_TAKE(arena, float complex, table),
                         .signatures = BSS_TAKE(arena, float complex, table),
                         .weights = BSS_TAKE(arena, float complex, channels* most_bins),
                         .spectrum = BSS_TAKE(arena, float complex, most_bins)};
    for (size_t c = 0; c < channels; c++) {
        self->cells[c] = bss_arena_take_raw(arena, cells, sizeof(float complex));
    }
    return arena->failed ? NULL : self;
}

static float complex* row_of(const bss_nuller* self, float complex* table, size_t a, size_t b)
{
    return table + (a * self->channels + b) * self->bins;
}

/* Segments that reach past the samples begin with a click, and are left out of the covariances.
 * Returns how many are in them. */
static size_t measure_covariances(bss_nuller* self, const bss_padded_stretch* stretch)
{
    const size_t bins = self->bins;
    const size_t whole_end = stretch->frames / (bins / 2);
    memset(self->covariances, 0, self->channels * self->channels * bins * sizeof(float complex));
    for (size_t row = 0; row < self->rows; row += ROWS_IN_CACHE) {
        const size_t end = bss_min(row + ROWS_IN_CACHE, self->rows);
        const size_t first = bss_max(row, 1);
        for (size_t a = 0; a < self->channels; a++) {
            bss_stft_analyse(bss_transform_of(stretch, bins), BSS_COMPLEX,
                             (const float*)bss_segment_at(stretch->at[a], bins, row), bins / 2,
                             end - row, self->cells[a] + row * bins);
            for (size_t b = 0; b <= a && first < whole_end; b++) {
                self->products->add_cross_spectra((const float*)(self->cells[a] + first * bins),
                                                  (const float*)(self->cells[b] + first * bins),
                                                  bss_min(end, whole_end) - first, bins,
                                                  (float*)row_of(self, self->covariances, a, b));
            }
        }
    }
    return whole_end - 1;
}

/* Scales each channel by the part of it that the others cannot predict. Its own noise is no more
 * than that part, so however uneven the noise, every eigenvalue above 1 is then a signal that the
 * channels share (Guttman, "Some necessary conditions for common-factor analysis", 1954). */
static bool scaled_covariance(const bss_nuller* self, size_t bin, size_t segments,
                              bss_matrix* covariance, double* scales)
{
    const size_t channels = covariance->rows = covariance->columns = self->channels;
    for (size_t a = 0; a < channels; a++) {
        const double power = crealf(row_of(self, self->covariances, a, a)[bin]);
        scales[a] = power > 0 ? 1 / sqrt(power) : 0;
        BSS_AT(covariance, a, a) = 1 + loading;
        for (size_t b = 0; b < a; b++) {
            BSS_AT(covariance, a, b) =
                row_of(self, self->covariances, a, b)[bin] * (scales[a] * scales[b]);
            BSS_AT(covariance, b, a) = conj(BSS_AT(covariance, a, b));
        }
    }
    bss_matrix inverse;
    if (!bss_matrix_invert(&inverse, covariance)) {
        return false;
    }
    for (size_t a = 0; a < channels; a++) {
        const double scale = sqrt(fabs(creal(BSS_AT(&inverse, a, a))));
        for (size_t b = 0; b < channels; b++) {
            BSS_AT(covariance, a, b) *= scale;
            BSS_AT(covariance, b, a) *= scale;
        }
        scales[a] *= scale * sqrt((double)segments);
    }
    return true;
}

/* No eigenvalue is larger (Gershgorin), which spares most clean bins the decomposition. */
static double largest_row_sum(const bss_matrix* matrix)
{
    double largest = 0;
    for (size_t a = 0; a < matrix->rows; a++) {
        double sum = 0;
        for (size_t b = 0; b < matrix->columns; b++) {
            sum += sqrt(bss_power(BSS_AT(matrix, a, b)));
        }
        largest = fmax(largest, sum);
    }
    return largest;
}

/* The edge of the Marchenko-Pastur law, raised by what the scaling overfits, with a margin of
 * several Tracy-Widom deviations. */
static double chance_eigenvalue(double channels, double segments)
{
    static const double margin = 2.5;
    const double root = 1 + (sqrt(channels) + margin) / sqrt(segments);
    return root * root * segments / (segments - channels + 1);
}

static void find_signals(bss_nuller* self, size_t bin, size_t segments)
{
    const double least =
        fmax(self->noise_eigenvalue, chance_eigenvalue((double)self->channels, (double)segments));
    bss_matrix covariance;
    bss_matrix vectors;
    double scales[BSS_MAX_CHANNELS];
    double values[BSS_MAX_CHANNELS];
    if (!scaled_covariance(self, bin, segments, &covariance, scales) ||
        !(largest_row_sum(&covariance) > least)) {
        return;
    }
    bss_matrix_eigen(&covariance, values, &vectors);
    for (size_t k = 0; k + 1 < self->channels && values[k] > least; k++) {
        self->kinds[k * self->bins + bin] = values[k] > self->jammer_eigenvalue ? JAMMER : SIGNAL;
        for (size_t c = 0; c < self->channels; c++) {
            const double complex gain = BSS_AT(&vectors, c, k);
            row_of(self, self->beams, k, c)[bin] = (float complex)(conj(gain) * scales[c]);
            row_of(self, self->signatures, k, c)[bin] =
                (float complex)(scales[c] > 0 ? gain / scales[c] : 0);
        }
    }
}

static double response(const bss_nuller* self, size_t beam, size_t beam_bin, size_t signal,
                       size_t signal_bin)
{
    double complex sum = 0;
    for (size_t c = 0; c < self->channels; c++) {
        sum += row_of(self, self->beams, beam, c)[beam_bin] *
               row_of(self, self->signatures, signal, c)[signal_bin];
    }
    return cabs(sum);
}

/* A jammer's skirts fall below the threshold, but come from its direction. Twice round the band,
 * `step` bins at a time. */
static void follow_skirts(bss_nuller* self, size_t step)
{
    const size_t bins = self->bins;
    for (size_t i = 0, from = 0; i < 2 * bins; i++) {
        const size_t bin = (from + step) & (bins - 1);
        for (size_t k = 0; self->kinds[k * bins + bin] != NOISE; k++) {
            uint8_t* kind = &self->kinds[k * bins + bin];
            for (size_t j = 0; *kind == SIGNAL && self->kinds[j * bins + from] != NOISE; j++) {
                if (self->kinds[j * bins + from] == JAMMER &&
                    response(self, j, from, k, bin) * response(self, k, bin, j, from) > alike) {
                    *kind = JAMMER;
                }
            }
        }
        from = bin;
    }
}

static size_t most_jammers(const bss_nuller* self)
{
    size_t most = 0;
    for (size_t bin = 0; bin < self->bins; bin++) {
        size_t count = 0;
        for (size_t k = 0; k < self->channels; k++) {
            count += self->kinds[k * self->bins + bin] == JAMMER;
        }
        most = bss_max(most, count);
    }
    return most;
}

size_t bss_find_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch)
{
    const size_t channels = nuller->channels;
    nuller->bins = nuller->most_bins;
    while (nuller->bins > BSS_SHORTEST_SEGMENT &&
           2 * stretch->frames < FEWEST_SEGMENTS * nuller->bins) {
        nuller->bins /= 2;
    }
    if (stretch->frames < (channels + 1) * nuller->bins) {
        return 0;
    }
    nuller->rows = bss_segment_count(stretch->frames, nuller->bins);
    const size_t segments = measure_covariances(nuller, stretch);

    memset(nuller->kinds, NOISE, channels * nuller->bins);
    for (size_t bin = 0; bin < nuller->bins; bin++) {
        find_signals(nuller, bin, segments);
    }
    follow_skirts(nuller, 1);
    follow_skirts(nuller, nuller->bins - 1);
    return most_jammers(nuller);
}

/* The weights that give the jammers as one channel hears them. */
static void design_weights(bss_nuller* self, size_t channel, float* noise)
{
    const size_t bins = self->bins;
    memset(self->weights, 0, self->channels * bins * sizeof *self->weights);
    memset(noise, 0, BSS_ZONES * sizeof *noise);
    for (size_t bin = 0; bin < bins; bin++) {
        double passed = 0;
        for (size_t k = 0; k < self->channels; k++) {
            const bool is_jammer = self->kinds[k * bins + bin] == JAMMER;
            const float complex gain =
                is_jammer ? row_of(self, self->signatures, k, channel)[bin] : 0;
            for (size_t c = 0; is_jammer && c < self->channels; c++) {
                self->weights[c * bins + bin] += gain * row_of(self, self->beams, k, c)[bin];
            }
            passed += bss_power(gain);
        }
        noise[bin * BSS_ZONES / bins] = fmaxf(noise[bin * BSS_ZONES / bins], (float)passed);
    }
}

void bss_null_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch, size_t channel,
                      float noise[BSS_ZONES])
{
    const size_t bins = nuller->bins;
    design_weights(nuller, channel, noise);
    memset(stretch->nulled - bins, 0, (stretch->frames + 2 * bins) * sizeof *stretch->nulled);
    for (size_t row = 0; row < nuller->rows; row++) {
        memset(nuller->spectrum, 0, bins * sizeof *nuller->spectrum);
        for (size_t c = 0; c < nuller->channels; c++) {
            nuller->kernels->multiply_add(nuller->spectrum, nuller->cells[c] + row * bins,
                                          nuller->weights + c * bins, bins);
        }
        bss_stft_synthesise(bss_transform_of(stretch, bins), nuller->spectrum, 1,
                            bss_segment_at(stretch->nulled, bins, row));
    }
    bss_padded_stretch_trim(stretch, stretch->nulled);
    volk_32f_x2_subtract_32f((float*)stretch->at[channel], (const float*)stretch->at[channel],
                             (const float*)stretch->nulled, 2 * stretch->frames);
}
