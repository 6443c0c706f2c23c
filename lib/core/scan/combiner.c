/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/combiner.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <string.h>

/* An interferer this far below the noise in a bin is not worth a null. */
static const double NEGLIGIBLE = 0.05;

/* The wanted track, then those that share its band in one stretch of time. */
typedef struct {
    size_t count;
    const bss_track* at[BSS_MOST_AT_ONCE];
    double complex gram[BSS_MOST_AT_ONCE][BSS_MOST_AT_ONCE];
} company;

bss_combiner bss_combiner_take(bss_arena* arena, const bss_band_survey* survey, size_t thread)
{
    const size_t antennas = survey->waterfall.antennas;
    const bss_survey_shape shape = survey->shape;
    return (bss_combiner){
        .kernels = bss_array_kernels_select(),
        .transforms = arena->failed ? NULL : &survey->waterfall.transforms[thread],
        .weights = bss_arena_take_raw(arena, antennas * shape.bins, sizeof(float complex)),
        .spectrum = BSS_TAKE(arena, float complex, shape.bins),
        .samples = BSS_TAKE(arena, float complex, shape.bins),
        .rows = bss_arena_take_raw(arena, (BSS_MOST_BLOCK_ROWS + 1) * shape.bins,
                                   sizeof(float complex))};
}

double bss_fidelity_db(bss_fidelity fidelity)
{
    return fidelity.error > 0 ? 10 * log10(fmax(fidelity.signal / fidelity.error - 1, 1e-3)) : NAN;
}

static bool interferes(const bss_track* other, const bss_track* track, bss_span bins)
{
    return other->used && other->parent != track->id && bss_spans_meet(other->bins, bins);
}

/* Gathers those that are on at the stretch's start, and ends it at the next edge. */
static void gather(const bss_tracks* tracks, const bss_track* track, bss_span bins,
                   bss_span* stretch, company* on)
{
    on->at[0] = track;
    on->count = 1;
    for (const bss_track* other = tracks->at; other < tracks->at + tracks->count; other++) {
        if (interferes(other, track, bins)) {
            stretch->end = bss_span_next_edge(other->time, stretch->first, stretch->end);
            if (bss_span_holds(other->time, stretch->first) && on->count < BSS_MOST_AT_ONCE) {
                on->at[on->count++] = other;
            }
        }
    }
    for (size_t r = 0; r < on->count; r++) {
        for (size_t c = 0; c <= r; c++) {
            on->gram[r][c] = bss_signature_inner(&on->at[r]->belief.signature,
                                                 &on->at[c]->belief.signature, tracks->antennas);
        }
    }
}

/* In one bin, w = A (A^H A + noise / P)^-1 e_0. Returns the power of the output's error. */
static double solve_bin(const company* on, size_t antennas, int64_t bin, double noise,
                        bss_signature* weights)
{
    size_t heard[BSS_MOST_AT_ONCE] = {0};
    size_t count = 1;
    memset(weights->at, 0, antennas * sizeof weights->at[0]);
    if (!(on->at[0]->spectrum[bin] > 0)) {
        return 0;
    }
    for (size_t k = 1; k < on->count; k++) {
        heard[count] = k;
        count += on->at[k]->spectrum[bin] > NEGLIGIBLE * noise;
    }
    double complex matrix[BSS_MOST_AT_ONCE * BSS_MOST_AT_ONCE];
    double complex shares[BSS_MOST_AT_ONCE];
    for (size_t r = 0; r < count; r++) {
        for (size_t c = 0; c <= r; c++) {
            matrix[r * count + c] = on->gram[heard[r]][heard[c]];
        }
        matrix[r * count + r] += noise / on->at[heard[r]]->spectrum[bin];
        shares[r] = r == 0;
    }
    if (!bss_cholesky_factorise(count, matrix)) {
        return on->at[0]->spectrum[bin];
    }
    bss_cholesky_solve(count, matrix, shares);
    for (size_t k = 0; k < count; k++) {
        for (size_t c = 0; c < antennas; c++) {
            weights->at[c] += shares[k] * on->at[heard[k]]->belief.signature.at[c];
        }
    }
    return noise * creal(shares[0]);
}

/* Returns the power of the output's error, summed over the bins. */
static double set_weights(bss_combiner* combiner, const bss_band_survey* survey, const company* on,
                          bss_span bins, double complex gain)
{
    const size_t antennas = survey->waterfall.antennas;
    const size_t width = bss_span_length(bins);
    double error = on->at[0]->power;
    for (size_t i = 0; i < width; i++) {
        const int64_t bin = bins.first + (int64_t)i;
        bss_signature weights;
        error += solve_bin(on, antennas, bin, survey->floor.power[bin], &weights) -
                 on->at[0]->spectrum[bin];
        for (size_t c = 0; c < antennas; c++) {
            combiner->weights[c * width + i] = conj(weights.at[c]) * gain * survey->floor.gain[c];
        }
    }
    /* A signature learnt from n independent samples beside another leaks 1 / n of it. */
    for (size_t k = 1; k < on->count; k++) {
        const bool shares_bins =
            bss_span_holds(on->at[k]->bins, llround(bss_track_centre(on->at[0])));
        error += shares_bins && antennas > 1 ? on->at[0]->power / on->at[k]->learnt_from : 0;
    }
    return error;
}

static void combine_row(const bss_combiner* combiner, const bss_waterfall* waterfall, int64_t row,
                        bss_span bins, float complex* sum)
{
    waterfall->kernels->combine(combiner->weights,
                                bss_waterfall_row(waterfall, row, 0) + bins.first, waterfall->bins,
                                waterfall->antennas, bss_span_length(bins), sum);
}

/* Adds to `sum` the part of the combiner's spectrum that lies in these samples of its row. */
static void add_gated(bss_combiner* combiner, const bss_stft* transform, bss_span samples,
                      float complex* sum)
{
    const size_t size = transform->bins;
    samples = bss_span_overlap(samples, (bss_span){0, (int64_t)size});
    bss_fft_run(transform->inverse, combiner->spectrum, combiner->samples);
    memset(combiner->samples, 0, samples.first * sizeof(float complex));
    memset(combiner->samples + samples.end, 0, (size - samples.end) * sizeof(float complex));
    bss_fft_run(transform->forward, combiner->samples, combiner->spectrum);
    combiner->kernels->add_scaled(BSS_COMPLEX, sum, combiner->spectrum, 1 / (float)size, size);
}

static void combine_stretch(bss_combiner* combiner, const bss_band_survey* survey, bss_span stretch,
                            bss_span slice, bss_span bins)
{
    const bss_waterfall* waterfall = &survey->waterfall;
    const int64_t hop = (int64_t)waterfall->hop;
    const int64_t size = bss_slice_size(slice);
    const int64_t decimation = (int64_t)bss_max(2 * hop / size, 1);
    for (int64_t i = 0; i <= (int64_t)survey->shape.rows; i++) {
        const int64_t row = survey->block.first / hop + i;
        const bss_span covered = {(row - 1) * hop, (row + 1) * hop};
        const bss_span on = bss_span_overlap(covered, stretch);
        float complex* sum = combiner->rows + i * size;
        if (bss_span_length(on) == 2 * hop) {
            combine_row(combiner, waterfall, row, bins, sum + (bins.first - slice.first));
        } else if (bss_span_length(on) > 0) {
            memset(combiner->spectrum, 0, size * sizeof(float complex));
            combine_row(combiner, waterfall, row, bins,
                        combiner->spectrum + (bins.first - slice.first));
            const bss_span samples = {(on.first - covered.first + decimation - 1) / decimation,
                                      (on.end - covered.first + decimation - 1) / decimation};
            add_gated(combiner, bss_transform(combiner->transforms, size), samples, sum);
        }
    }
}

bss_fidelity bss_combine_track(bss_combiner* combiner, const bss_band_survey* survey,
                               const bss_track* track, bss_span slice, double complex gain)
{
    const bss_span bins = bss_span_overlap(track->bins, slice);
    bss_span time = bss_span_widened(survey->block, (int64_t)survey->waterfall.hop);
    time = bss_span_overlap(time, track->time);
    memset(combiner->rows, 0,
           (survey->shape.rows + 1) * bss_slice_size(slice) * sizeof(float complex));
    bss_fidelity fidelity = {0, 0};
    for (bss_span stretch = time; stretch.first < time.end && bss_span_length(bins) > 0;
         stretch = (bss_span){stretch.end, time.end}) {
        company on;
        gather(&survey->tracks, track, bins, &stretch, &on);
        const double length = (double)bss_span_length(
            bss_span_overlap(stretch, bss_span_overlap(survey->block, survey->input)));
        fidelity.signal += length * track->power;
        fidelity.error += length * set_weights(combiner, survey, &on, bins, gain);
        combine_stretch(combiner, survey, stretch, slice, bins);
    }
    return fidelity;
}
