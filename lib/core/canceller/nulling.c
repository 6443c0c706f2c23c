/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/nulling.h"

#include "base/numbers.h"
#include "canceller/eigensystem.h"
#include "math/cholesky.h"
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

struct bss_nuller {
    const bss_canceller_kernels* kernels;
    const bss_product_kernels* products;
    size_t channels, outputs;
    double noise_eigenvalue, jammer_eigenvalue; /* of a signal at the noise, and at the threshold */
    size_t most_bins, bins, rows;
    size_t segments; /* that the covariances sum */
    float complex* cells[BSS_MAX_CHANNELS];
    float complex* covariances; /* a row of bins for each pair of channels */
    bss_eigensystem* systems;
    /* For each output and channel, a row of bins: the weights that give the jammers as that output
     * hears them. With them comes some noise, of which each zone has an upper bound. */
    float complex* weights;
    float nulled_noise[BSS_MAX_CHANNELS][BSS_ZONES];
    float complex* spectrum;
};

/* What one jammer, `threshold` over the noise on every channel, comes to in scaled_covariance. */
static double eigenvalue_of(double threshold, double channels)
{
    return (1 + channels * threshold) / (1 + threshold / (1 + (channels - 1) * threshold));
}

bss_nuller* bss_nuller_take(bss_arena* arena, const bss_padded_stretch* stretch, size_t most_bins,
                            double threshold)
{
    bss_nuller* self = BSS_TAKE(arena, bss_nuller, 1);
    if (!self) {
        return NULL;
    }
    const size_t channels = stretch->channels;
    const size_t cells = 2 * (stretch->most_frames + most_bins);
    const size_t table = channels * channels * most_bins;
    *self = (bss_nuller){.kernels = bss_canceller_kernels_select(),
                         .products = bss_product_kernels_select(),
                         .channels = channels,
                         .outputs = stretch->outputs,
                         .most_bins = most_bins,
                         .noise_eigenvalue = eigenvalue_of(1, (double)channels),
                         .jammer_eigenvalue = eigenvalue_of(threshold, (double)channels),
                         .covariances = BSS_TAKE(arena, float complex, table),
                         .systems = BSS_TAKE(arena, bss_eigensystem, most_bins),
                         .weights = BSS_TAKE(arena, float complex, table),
                         .spectrum = BSS_TAKE(arena, float complex, most_bins)};
    for (size_t c = 0; c < channels; c++) {
        self->cells[c] = bss_arena_take_raw(arena, cells, sizeof(float complex));
    }
    float complex* vectors = BSS_TAKE(arena, float complex, table);
    for (size_t bin = 0; !arena->failed && bin < most_bins; bin++) {
        self->systems[bin].vectors = vectors + bin * channels * channels;
    }
    return arena->failed ? NULL : self;
}

static float complex* row_of(const bss_nuller* self, float complex* table, size_t a, size_t b)
{
    return table + (a * self->channels + b) * self->bins;
}

/* Segments that reach past the samples begin with a click, and are left out of the covariances. */
static void analyse(bss_nuller* self, const bss_padded_stretch* stretch, bool with_covariances)
{
    const size_t bins = self->bins;
    self->rows = bss_segment_count(stretch->frames, bins);
    self->segments = stretch->frames / (bins / 2) - 1;
    const size_t whole_end = with_covariances ? self->segments + 1 : 0;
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
}

/* Scales each channel by the part of it that the others cannot predict. Its own noise is no more
 * than that part, so however uneven the noise, every eigenvalue above 1 is then a signal that the
 * channels share (Guttman, "Some necessary conditions for common-factor analysis", 1954). */
static bool scaled_covariance(const bss_nuller* self, size_t bin, bss_matrix* covariance,
                              double* scales)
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
    bss_matrix_copy(&inverse, covariance);
    if (!bss_cholesky_invert(channels, inverse.at) && !bss_matrix_invert(&inverse, covariance)) {
        return false;
    }
    for (size_t a = 0; a < channels; a++) {
        const double scale = sqrt(fabs(creal(BSS_AT(&inverse, a, a))));
        for (size_t b = 0; b < channels; b++) {
            BSS_AT(covariance, a, b) *= scale;
            BSS_AT(covariance, b, a) *= scale;
        }
        scales[a] *= scale * sqrt((double)self->segments);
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

/* With few directions to spare, one channel may be hard to predict by chance, and scaling by that
 * hides a jammer in it. This gives how far each channel's scale overstates its noise, going by the
 * higher of two levels: that for like noise on all channels, and that for a like SNR. */
static void find_overstatements(const bss_nuller* self, size_t bin, const double* scales,
                                double* overstated)
{
    double snrs[BSS_MAX_CHANNELS];
    double most_snr = 0;
    double most_scale = 0;
    for (size_t c = 0; c < self->channels; c++) {
        snrs[c] = crealf(row_of(self, self->covariances, c, c)[bin]) * scales[c] * scales[c];
        most_snr = fmax(most_snr, snrs[c]);
        most_scale = fmax(most_scale, scales[c]);
    }
    for (size_t c = 0; c < self->channels; c++) {
        overstated[c] =
            scales[c] > 0 ? fmin(pow(most_scale / scales[c], 2), most_snr / snrs[c]) : 1;
    }
}

static void find_signals(bss_nuller* self, size_t bin, double least)
{
    bss_eigensystem* system = &self->systems[bin];
    bss_matrix covariance;
    bss_matrix vectors;
    double scales[BSS_MAX_CHANNELS];
    double values[BSS_MAX_CHANNELS];
    double overstated[BSS_MAX_CHANNELS];
    memset(system->kinds, BSS_HEARD_NOISE, sizeof system->kinds);
    if (!scaled_covariance(self, bin, &covariance, scales) ||
        !(largest_row_sum(&covariance) > least)) {
        return;
    }
    bss_matrix_eigen(&covariance, values, &vectors);
    find_overstatements(self, bin, scales, overstated);
    for (size_t k = 0; k < self->channels; k++) {
        double strength = 0;
        for (size_t c = 0; c < self->channels; c++) {
            system->vectors[k * self->channels + c] = (float complex)BSS_AT(&vectors, c, k);
            strength += values[k] * bss_power(BSS_AT(&vectors, c, k)) * overstated[c];
        }
        system->scales[k] = (float)scales[k];
        system->values[k] = (float)values[k];
        if (k + 1 < self->channels && values[k] > least) {
            system->kinds[k] =
                strength > self->jammer_eigenvalue ? BSS_HEARD_JAMMER : BSS_HEARD_SIGNAL;
        }
    }
}

/* A jammer's skirts fall below the threshold, but come from its direction. Twice round the band,
 * `step` bins at a time. */
static void follow_skirts(bss_nuller* self, size_t step)
{
    for (size_t i = 0, from = 0; i < 2 * self->bins; i++) {
        const size_t bin = (from + step) & (self->bins - 1);
        bss_eigensystem* system = &self->systems[bin];
        for (size_t k = 0; system->kinds[k] != BSS_HEARD_NOISE; k++) {
            if (system->kinds[k] == BSS_HEARD_SIGNAL &&
                bss_share_nulled(self->channels, system, k, &self->systems[from]) > alike) {
                system->kinds[k] = BSS_HEARD_JAMMER;
            }
        }
        from = bin;
    }
}

/* The beams that give each signal free of the others, with the least noise. Of these, the jammers'
 * are added to each output's weights. */
static void design_weights(bss_nuller* self, size_t bin)
{
    const size_t channels = self->channels;
    const bss_eigensystem* system = &self->systems[bin];
    const float complex* vectors = system->vectors;
    size_t signals = 0;
    while (system->kinds[signals] != BSS_HEARD_NOISE) {
        signals++;
    }
    double noise[BSS_MAX_CHANNELS];
    double complex gram[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    bss_find_channel_noise(system, channels, signals, noise);
    for (size_t i = 0; i < signals * signals; i++) {
        gram[i] = 0;
        for (size_t c = 0; c < channels; c++) {
            gram[i] += conjf(vectors[i / signals * channels + c]) *
                       vectors[i % signals * channels + c] / noise[c];
        }
    }
    if (!bss_cholesky_factorise(signals, gram)) {
        return;
    }
    float nulled[BSS_MAX_CHANNELS] = {0};
    for (size_t c = 0; c < channels; c++) {
        double complex beams[BSS_MAX_CHANNELS];
        for (size_t k = 0; k < signals; k++) {
            beams[k] = conjf(vectors[k * channels + c]) / noise[c];
        }
        bss_cholesky_solve(signals, gram, beams);
        for (size_t output = 0; output < self->outputs; output++) {
            double complex weight = 0;
            for (size_t k = 0; k < signals && system->scales[output] > 0; k++) {
                weight += (system->kinds[k] == BSS_HEARD_JAMMER) * vectors[k * channels + output] *
                          beams[k] / system->scales[output];
            }
            row_of(self, self->weights, output, c)[bin] = (float complex)weight * system->scales[c];
            nulled[output] += (float)bss_power(weight);
        }
    }
    for (size_t output = 0; output < self->outputs; output++) {
        float* bound = &self->nulled_noise[output][bin * BSS_ZONES / self->bins];
        *bound = fmaxf(*bound, nulled[output]);
    }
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
    analyse(nuller, stretch, true);
    const double least = fmax(nuller->noise_eigenvalue,
                              chance_eigenvalue((double)channels, (double)nuller->segments));
    for (size_t bin = 0; bin < nuller->bins; bin++) {
        find_signals(nuller, bin, least);
    }
    follow_skirts(nuller, 1);
    follow_skirts(nuller, nuller->bins - 1);

    memset(nuller->weights, 0, nuller->outputs * channels * nuller->bins * sizeof(float complex));
    memset(nuller->nulled_noise, 0, sizeof nuller->nulled_noise);
    size_t most = 0;
    for (size_t bin = 0; bin < nuller->bins; bin++) {
        size_t jammers = 0;
        for (size_t k = 0; k < channels; k++) {
            jammers += nuller->systems[bin].kinds[k] == BSS_HEARD_JAMMER;
        }
        if (jammers > 0) {
            design_weights(nuller, bin);
        }
        most = bss_max(most, jammers);
    }
    return most;
}

void bss_keep_nulls(bss_nuller* nuller, const bss_padded_stretch* stretch)
{
    analyse(nuller, stretch, false);
}

void bss_null_jammers(bss_nuller* nuller, const bss_padded_stretch* stretch)
{
    const size_t bins = nuller->bins;
    for (size_t c = 0; c < stretch->outputs; c++) {
        memset(stretch->nulled[c] - bins, 0, (stretch->frames + 2 * bins) * sizeof(float complex));
    }
    for (size_t row = 0; row < nuller->rows; row++) {
        for (size_t c = 0; c < stretch->outputs; c++) {
            nuller->kernels->combine(nuller->cells, row * bins,
                                     row_of(nuller, nuller->weights, c, 0), nuller->channels, bins,
                                     nuller->spectrum);
            bss_stft_synthesise(bss_transform_of(stretch, bins), nuller->spectrum, 1,
                                bss_segment_at(stretch->nulled[c], bins, row));
        }
    }
    for (size_t c = 0; c < stretch->outputs; c++) {
        bss_padded_stretch_trim(stretch, stretch->nulled[c]);
        volk_32f_x2_subtract_32f((float*)stretch->at[c], (const float*)stretch->at[c],
                                 (const float*)stretch->nulled[c], 2 * stretch->frames);
    }
}

const float* bss_nulled_noise(const bss_nuller* nuller, size_t output)
{
    return nuller->nulled_noise[output];
}
