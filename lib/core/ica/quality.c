/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/quality.h"

#include "base/numbers.h"
#include "kernels/arrays.h"
#include "whiten/chance.h"

enum { BINS = BSS_CROSS_BINS, JUDGED_FRAMES = 4096, FEWEST_ROWS = 4, PIECES = 16, ROUND_LAG = 240 };

bss_assessor bss_assessor_take(bss_arena* arena, bss_sample_type type, size_t channels)
{
    return (bss_assessor){bss_product_kernels_select(), bss_cross_spectra_take(arena, channels),
                          bss_signals_take(arena, type, channels, JUDGED_FRAMES),
                          bss_signals_take(arena, type, 1, JUDGED_FRAMES),
                          bss_arena_take_raw(arena, PIECES, sizeof(bss_matrix))};
}

static double faint_power(const bss_evidence* evidence, size_t source)
{
    return 0.05 * bss_output_power(evidence, source) +
           2 * evidence->noise_crest * bss_output_noise(evidence, source) + BSS_LEAST_POWER;
}

/* What source j's spectrum can explain. Bins where it is faint hold noise, whose correlation is not
 * well known. */
typedef struct {
    float counts[BINS], inverse[BINS]; /* 1 and 1 / power, or 0 where it is faint */
} guest_spectrum;

static guest_spectrum as_guest(const bss_cross_spectra* spectra, const bss_evidence* evidence,
                               size_t j)
{
    const double faint = faint_power(evidence, j);
    guest_spectrum guest;
    for (size_t bin = 0; bin < BINS; bin++) {
        const double power = bss_power_spectrum(spectra, j, bin);
        guest.counts[bin] = power > faint;
        guest.inverse[bin] = power > faint ? (float)(1 / power) : 0;
    }
    return guest;
}

/* The share of output i that source j explains, frequency by frequency; 0 if that may be chance. */
static double crosstalk(const bss_cross_spectra* spectra, const bss_evidence* evidence, size_t i,
                        size_t j, const guest_spectrum* guest)
{
    const double rows = (double)spectra->rows;
    const size_t a = bss_min(i, j), b = bss_max(i, j);
    const float complex noise =
        (float complex)(evidence->noise_crest * BSS_AT(&evidence->noise_covariance, a, b));
    const float* own = (const float*)bss_cross_sums(spectra, i, i);
    const float* cross = (const float*)bss_cross_sums(spectra, a, b);
    float host[BINS], excess[BINS], squares[BINS];
    for (size_t bin = 0; bin < BINS; bin++) {
        const float real = cross[2 * bin] - crealf(noise);
        const float imaginary = cross[2 * bin + 1] - cimagf(noise);
        host[bin] = own[2 * bin];
        excess[bin] = (real * real + imaginary * imaginary) * guest->inverse[bin] * (float)rows -
                      host[bin] * guest->counts[bin];
        squares[bin] = host[bin] * host[bin] * guest->counts[bin];
    }
    const double least = i < evidence->sources ? BSS_LEAST_POWER : 0.5; /* spares may be empty */
    const double total = bss_sum(host, BINS) + BINS * least;
    const double shared = bss_sum(excess, BINS) / (rows - 1);
    /* Bins overlap, and may be mirrored. */
    const double deviation = 2 * sqrtf(bss_sum(squares, BINS)) / rows;
    return shared > fmax(1e-4 * total, BSS_BEYOND_CHANCE * deviation) ? shared / total : 0;
}

/* Samples for each independent one, in the product of two outputs. */
static double overlap_of(const bss_cross_spectra* spectra, size_t i, size_t j)
{
    double sums[2] = {BSS_LEAST_POWER, BSS_LEAST_POWER};
    double product = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        sums[0] += bss_power_spectrum(spectra, i, bin);
        sums[1] += bss_power_spectrum(spectra, j, bin);
        product += bss_power_spectrum(spectra, i, bin) * bss_power_spectrum(spectra, j, bin);
    }
    return fmax(BINS * product / (sums[0] * sums[1]), 1);
}

/* Whether any source is keyed, and if so leaves the pieces' covariances. The blocks of a long
 * window are too long to show short bursts. */
static bool measure_pieces(const bss_assessor* self, const bss_probe* probe,
                           const bss_signals* outputs)
{
    static const double quiet_share = 0.1;
    const bss_evidence* evidence = &probe->evidence;
    const size_t frames = outputs->frames / PIECES;
    bool is_keyed = !evidence->steady;
    for (size_t p = 0; p < PIECES && (is_keyed || evidence->frames > 2 * outputs->frames); p++) {
        const bss_signals piece = bss_signals_part(outputs, p * frames, frames);
        bss_signals_correlate(probe->samples, &piece, &piece, &self->pieces[p]);
        for (size_t j = 0; j < evidence->sources; j++) {
            is_keyed |=
                creal(BSS_AT(&self->pieces[p], j, j)) < quiet_share * bss_output_power(evidence, j);
        }
    }
    return is_keyed;
}

/* The crosstalk piece by piece. Keyed sources beyond the array's reach tie two outputs together,
 * each in its own way, which cancels over the window. */
static double crosstalk_in_bursts(const bss_assessor* self, const bss_evidence* evidence, size_t i,
                                  size_t j)
{
    const double samples =
        (double)(self->spectra.rows * BINS) / PIECES / overlap_of(&self->spectra, i, j);
    double total = BSS_LEAST_POWER;
    double shared = 0;
    double exposed = BSS_LEAST_POWER; /* while j is on */
    double squares = BSS_LEAST_POWER * BSS_LEAST_POWER;
    for (const bss_matrix* piece = self->pieces; piece < self->pieces + PIECES; piece++) {
        const double host = creal(BSS_AT(piece, i, i));
        const double guest = creal(BSS_AT(piece, j, j));
        total += host;
        if (guest > faint_power(evidence, j)) {
            shared +=
                bss_power(BSS_AT(piece, i, j) - BSS_AT(&evidence->noise_covariance, i, j)) / guest;
            exposed += host;
            squares += host * host;
        }
    }
    const double freedom = exposed * exposed / squares * evidence->type / 2;
    const double chance = exposed / samples;
    return shared > chance * bss_chance_power(fmax(freedom, 0.5)) ? (shared - chance) / total : 0;
}

/* The mean of a_i conj(b_j) + b_i conj(a_j), less `expected`, over the outputs' powers (or their
 * root, for an `order` of 2). The scatter among pieces of the window gives its variance. */
static void measure_pairs(const bss_probe* probe, const bss_signals* a, const bss_signals* b,
                          const bss_matrix* expected, int order, bss_pair_statistic* pairs)
{
    const size_t frames = a->frames / PIECES / 8 * 8; /* whole vectors */
    for (size_t p = 0; p < PIECES; p++) {
        const bss_signals piece = bss_signals_part(a, p * frames, frames);
        const bss_signals other = bss_signals_part(b, p * frames, frames);
        bss_matrix means;
        bss_signals_correlate(probe->samples, &piece, a == b ? &piece : &other, &means);
        for (size_t i = 0, j = 0; bss_next_pair(a->count, &i, &j);) {
            const double complex value = BSS_AT(&means, i, j) + conj(BSS_AT(&means, j, i));
            pairs->size[i][j] += value / PIECES;
            pairs->variance[i][j] += bss_power(value) / PIECES;
        }
    }
    for (size_t i = 0, j = 0; bss_next_pair(a->count, &i, &j);) {
        const double powers =
            bss_output_power(&probe->evidence, i) * bss_output_power(&probe->evidence, j) +
            BSS_LEAST_POWER;
        const double scale = order == 2 ? sqrt(powers) : powers;
        const double variance =
            (pairs->variance[i][j] - bss_power(pairs->size[i][j])) / (PIECES - 1);
        /* A cumulant's pieces share samples, and what is expected of it is itself measured. */
        const double more = order == 2 ? 0 : variance / 2 + bss_power(BSS_AT(expected, i, j));
        pairs->variance[i][j] = (variance + more) / (scale * scale);
        pairs->size[i][j] = (pairs->size[i][j] - BSS_AT(expected, i, j)) / scale;
    }
}

/* Signals of one symbol rate swell and fade together, as may bursts, without sharing anything. That
 * is the same a round number of samples later, so what counts is the change in power since then. */
static void measure_cumulants(const bss_assessor* self, const bss_probe* probe,
                              const bss_signals* outputs, bss_quality* quality)
{
    const double pairings = outputs->type == BSS_REAL ? 2 : 1;
    bss_signals changes = bss_signals_view(BSS_REAL, bss_read(&self->terms), outputs->count,
                                           outputs->frames - ROUND_LAG);
    float* power = self->scratch.at[0];
    bss_matrix gaussian;
    bss_matrix_zero(&gaussian, outputs->count, outputs->count);
    for (size_t i = 0; i < outputs->count; i++) {
        self->products->power(outputs->type, outputs->at[i], power, outputs->frames);
        self->products->filter(power, (const float[]){0.5F, -0.5F}, 2, ROUND_LAG, changes.at[i],
                               changes.frames);
        quality->kurtosis[i] = bss_mean_power(probe->samples, BSS_REAL, power, outputs->frames) /
                                   pow(bss_output_power(&probe->evidence, i) + BSS_LEAST_POWER, 2) -
                               1 - pairings;
        for (size_t j = 0; j < outputs->count; j++) {
            BSS_AT(&gaussian, i, j) =
                pairings * bss_power(BSS_AT(&probe->evidence.covariance, i, j));
        }
    }
    measure_pairs(probe, &changes, &changes, &gaussian, 4, &quality->cross_cumulants);
}

/* A leak e of source i into output j adds e P_i to their correlation, and e C_i to the cumulant
 * cum(i, i*, i, j*), C_i being source i's own. So the cumulants say how much of the correlation is
 * leaks. This fails, and gives NaN, for a signal that keeps to one line, as BPSK does at 0 Hz. */
static void measure_shared_power(const bss_assessor* self, const bss_probe* probe,
                                 const bss_signals* outputs, bss_quality* quality)
{
    const double pairings = outputs->type == BSS_REAL ? 3 : 2;
    const bss_signals terms =
        bss_signals_view(outputs->type, bss_read(&self->terms), outputs->count, outputs->frames);
    for (size_t i = 0; i < outputs->count; i++) {
        const float* const powers[] = {outputs->at[i], self->scratch.at[0]};
        const double power = bss_output_power(&probe->evidence, i) + BSS_LEAST_POWER;
        const bool is_improper = outputs->type == BSS_COMPLEX &&
                                 cabs(self->products->dot(powers[0], powers[0], outputs->frames)) >
                                     power * (double)outputs->frames / 4;
        const double ratio =
            is_improper ? NAN : probe->evidence.signal[i] / (quality->kurtosis[i] * power * power);
        const double complex weights[] = {0.5 + ratio * pairings * power, -ratio};
        self->products->times_power(outputs->type, powers[0], powers[0], self->scratch.at[0],
                                    outputs->frames);
        probe->samples->mix(outputs->type, weights, NULL, 1, 2, powers, terms.at + i,
                            outputs->frames);
    }
    measure_pairs(probe, &terms, outputs, &probe->evidence.noise_covariance, 2, &quality->shared);
}

/* Whether a bin holds only noise. Its neighbours decide, lest chance lows be picked and then
 * measured. */
static bool is_at_floor(const bss_cross_spectra* spectra, size_t j, size_t bin, double floor,
                        double tolerance)
{
    const double around = bss_power_spectrum(spectra, j, (bin + 2) % BINS) +
                          bss_power_spectrum(spectra, j, (bin + BINS - 2) % BINS);
    return around / 2 < floor * sqrt(tolerance) && around / 2 * tolerance > floor;
}

/* With no spare axis the noise shows where outputs are at their floor. Their sources' skirts lift
 * that, but not the correlation of their noise, which therefore counts for more. */
static double noise_at_floor(const bss_cross_spectra* spectra, const bss_evidence* evidence,
                             double noise)
{
    static const double own_weight = 0.03;
    const double tolerance = sqrt(bss_chance_power((double)spectra->rows));
    double sum = 0;
    double weights = 0;
    for (size_t bin = 0; bin < BINS && noise > 0 && spectra->rows > 0; bin++) {
        double floors[BSS_MAX_CHANNELS];
        for (size_t i = 0; i < evidence->sources; i++) {
            const double floor = evidence->noise_crest * bss_output_noise(evidence, i);
            floors[i] = is_at_floor(spectra, i, bin, floor, tolerance) &&
                                bss_power_spectrum(spectra, i, bin) < floor * tolerance * tolerance
                            ? floor
                            : INFINITY;
            for (size_t j = 0; j <= i; j++) {
                const double complex expected =
                    evidence->noise_crest * BSS_AT(&evidence->noise_covariance, i, j);
                const double weight = (i == j ? own_weight : 1) / (floors[i] * floors[j]);
                sum += weight * creal(bss_cross_spectrum(spectra, i, j, bin) * conj(expected));
                weights += weight * bss_power(expected);
            }
        }
    }
    return weights > 0 ? noise * bss_clamp(sum / weights, 1 / tolerance, tolerance) : noise;
}

void bss_assess(bss_assessor* assessor, const bss_probe* probe, const bss_model* model,
                bss_quality* quality)
{
    bss_signals outputs = bss_signals_part(&probe->outputs, 0, JUDGED_FRAMES);
    *quality = (bss_quality){.noise = 0};
    bss_cross_spectra_measure(&assessor->spectra, &outputs);
    const bool is_keyed = measure_pieces(assessor, probe, &outputs);
    for (size_t j = 0; j < model->sources && assessor->spectra.rows >= FEWEST_ROWS; j++) {
        const guest_spectrum guest = as_guest(&assessor->spectra, &probe->evidence, j);
        for (size_t i = 0; i < outputs.count; i++) {
            double more =
                i == j ? 0 : crosstalk(&assessor->spectra, &probe->evidence, i, j, &guest);
            if (i != j && i < model->sources && is_keyed) {
                more = fmax(more, crosstalk_in_bursts(assessor, &probe->evidence, i, j));
            }
            quality->crosstalk[i] = fmin(quality->crosstalk[i] + more, 1);
        }
    }
    outputs.count = model->sources;
    if (outputs.frames >= 2 * (size_t)ROUND_LAG) {
        measure_cumulants(assessor, probe, &outputs, quality);
        if (model->sources == probe->outputs.count) {
            measure_shared_power(assessor, probe, &outputs, quality);
        }
    }
    if (model->noisy_spares == 0) {
        quality->noise = noise_at_floor(&assessor->spectra, &probe->evidence, model->noise);
    }
    for (size_t i = model->sources; i < probe->outputs.count && model->noisy_spares > 0; i++) {
        quality->noise += bss_output_power(&probe->evidence, i) *
                          bss_matrix_column_power(&model->basis, i) / (double)model->noisy_spares;
    }
}
