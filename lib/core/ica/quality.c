/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/quality.h"

#include "base/numbers.h"
#include "kernels/arrays.h"
#include "whiten/chance.h"

enum { BINS = BSS_CROSS_BINS, JUDGED_FRAMES = 4096, FEWEST_ROWS = 4, PIECES = 16, ROUND_LAG = 240 };

static const double least_power = 1e-6;
static const double least_spare_power = 1;

bss_assessor bss_assessor_take(bss_arena* arena, bss_sample_type type, size_t channels)
{
    return (bss_assessor){bss_cross_spectra_take(arena, channels),
                          bss_signals_take(arena, BSS_REAL, channels, JUDGED_FRAMES),
                          bss_signals_take(arena, type, channels, JUDGED_FRAMES / PIECES)};
}

static void measure_crosstalk(const bss_cross_spectra* spectra, const bss_evidence* evidence,
                              bss_quality* quality)
{
    const double rows = (double)spectra->rows;
    for (size_t i = 0; i < evidence->outputs; i++) {
        for (size_t j = 0; j < evidence->sources; j++) {
            const double complex noise =
                evidence->noise_crest * BSS_AT(&evidence->noise_covariance, i, j);
            /* Bins where the source is faint hold noise, whose correlation is not well known. */
            const double faint = 0.05 * bss_output_power(evidence, j) +
                                 2 * evidence->noise_crest * bss_output_noise(evidence, j) +
                                 least_power;
            double shared = 0;
            double variance = 0;
            double total = BINS * (i < evidence->sources ? least_power : least_spare_power / 2);
            for (size_t bin = 0; bin < BINS && i != j; bin++) {
                const double host = bss_power_spectrum(spectra, i, bin);
                const double guest = bss_power_spectrum(spectra, j, bin);
                total += host;
                if (guest > faint) {
                    shared += (bss_power(bss_cross_spectrum(spectra, i, j, bin) - noise) / guest -
                               host / rows) *
                              rows / (rows - 1);
                    variance += 4 * pow(host / rows, 2); /* bins overlap, and may be mirrored */
                }
            }
            if (variance > 0 && shared > 1e-4 * total &&
                shared > BSS_BEYOND_CHANCE * sqrt(variance)) {
                quality->crosstalk[i] += shared / total;
            }
        }
        quality->crosstalk[i] = bss_clamp(quality->crosstalk[i], 0, 1);
    }
}

/* Signals of one symbol rate swell and fade together, as may bursts, without sharing anything. That
 * is the same a round number of samples later, so it is measured there and taken away. The scatter
 * among pieces of the window gives the error. */
static void measure_cumulants(const bss_assessor* self, const bss_probe* probe,
                              const bss_signals* outputs, bss_quality* quality)
{
    const bss_evidence* evidence = &probe->evidence;
    const size_t count = evidence->sources;
    const size_t frames = (outputs->frames - ROUND_LAG) / PIECES;
    const double pairings = outputs->type == BSS_REAL ? 2 : 1;
    bss_signals powers = bss_signals_part(&self->powers, 0, outputs->frames);
    bss_cross_cumulants* cross_cumulants = &quality->cross_cumulants;
    powers.count = count;
    for (size_t i = 0; i < count; i++) {
        self->spectra.spectrogram.kernels->power(outputs->type, outputs->at[i], powers.at[i],
                                                 powers.frames);
    }
    for (size_t p = 0; p < PIECES; p++) {
        const bss_signals now = bss_signals_part(&powers, p * frames, frames);
        const bss_signals later = bss_signals_part(&powers, p * frames + ROUND_LAG, frames);
        bss_matrix together;
        bss_matrix together_later;
        bss_matrix apart;
        bss_signals_correlate(probe->samples, &now, &now, &together);
        bss_signals_correlate(probe->samples, &later, &later, &together_later);
        bss_signals_correlate(probe->samples, &now, &later, &apart);
        for (size_t i = 0; i < count; i++) {
            const double power = bss_output_power(evidence, i) + least_power;
            quality->kurtosis[i] +=
                (creal(BSS_AT(&together, i, i)) / (power * power) - 1 - pairings) / PIECES;
            for (size_t j = i + 1; j < count; j++) {
                const double excess =
                    creal(BSS_AT(&together, i, j) + BSS_AT(&together_later, i, j) -
                          BSS_AT(&apart, i, j) - BSS_AT(&apart, j, i)) /
                    2;
                const double tie =
                    (excess - pairings * bss_power(BSS_AT(&evidence->covariance, i, j))) /
                    (power * (bss_output_power(evidence, j) + least_power));
                cross_cumulants->size[i][j] += tie / PIECES;
                cross_cumulants->variance[i][j] += tie * tie / PIECES;
            }
        }
    }
    for (size_t i = 0; i < count * count; i++) {
        /* Neighbouring pieces share samples, which doubles the variance of their mean. */
        double* variance = &cross_cumulants->variance[i / count][i % count];
        *variance =
            2 * (*variance - pow(cross_cumulants->size[i / count][i % count], 2)) / (PIECES - 1);
    }
}

/* A leak e of source i into output j adds e P_i to their correlation, and e C_i to the cumulant
 * cum(i, i*, i, j*), C_i being source i's own. So the cumulants say how much of the correlation is
 * leaks. This fails for a signal that keeps to one line, as BPSK does at 0 Hz. */
static void measure_shared_power(const bss_assessor* self, const bss_probe* probe,
                                 const bss_signals* outputs, bss_quality* quality)
{
    const bss_evidence* evidence = &probe->evidence;
    const bss_product_kernels* products = self->spectra.spectrogram.kernels;
    const size_t count = evidence->sources;
    const size_t frames = outputs->frames / PIECES;
    const double pairings = outputs->type == BSS_REAL ? 3 : 2;
    bss_shared_power* shared = &quality->shared;
    double powers[BSS_MAX_CHANNELS];
    double ratios[BSS_MAX_CHANNELS];
    for (size_t i = 0; i < count; i++) {
        powers[i] = bss_output_power(evidence, i) + least_power;
        const float complex* output = (const float complex*)outputs->at[i];
        const bool is_improper = outputs->type == BSS_COMPLEX &&
                                 cabsf(bss_dot_product(output, output, outputs->frames)) >
                                     powers[i] * (double)outputs->frames / 4;
        ratios[i] = is_improper
                        ? NAN
                        : evidence->signal[i] / (quality->kurtosis[i] * powers[i] * powers[i]);
    }
    for (size_t p = 0; p < PIECES; p++) {
        const bss_signals piece = bss_signals_part(outputs, p * frames, frames);
        bss_signals cubes = bss_signals_part(&self->cubes, 0, frames);
        bss_matrix second;
        bss_matrix fourth;
        cubes.count = count;
        for (size_t i = 0; i < count; i++) {
            products->times_power(piece.type, piece.at[i], piece.at[i], cubes.at[i], frames);
        }
        bss_signals_correlate(probe->samples, &piece, &piece, &second);
        bss_signals_correlate(probe->samples, &cubes, &piece, &fourth);
        for (size_t i = 0; i < count; i++) {
            for (size_t j = i + 1; j < count; j++) {
                const double complex both = BSS_AT(&second, i, j);
                const double complex leaks =
                    ratios[i] * (BSS_AT(&fourth, i, j) - pairings * powers[i] * both) +
                    ratios[j] * (conj(BSS_AT(&fourth, j, i)) - pairings * powers[j] * both);
                const double complex rest =
                    (both - leaks - BSS_AT(&evidence->noise_covariance, i, j)) /
                    sqrt(powers[i] * powers[j]);
                shared->size[i][j] += isfinite(bss_power(rest)) ? rest / PIECES : 0;
                shared->variance[i][j] +=
                    isfinite(bss_power(rest)) ? bss_power(rest) / PIECES / (PIECES - 1) : 0;
            }
        }
    }
    for (size_t i = 0; i < count * count; i++) {
        shared->variance[i / count][i % count] -=
            bss_power(shared->size[i / count][i % count]) / (PIECES - 1);
    }
}

bss_dependent_pair bss_most_dependent_pair(const bss_cross_cumulants* cross_cumulants,
                                           size_t sources)
{

    double clearest = BSS_BEYOND_CHANCE + log((double)sources / 2); /* standard deviations */
    bss_dependent_pair tie = {.found = false};
    for (size_t i = 0; i < sources; i++) {
        for (size_t j = i + 1; j < sources; j++) {
            const double size = fabs(cross_cumulants->size[i][j]);
            const double deviations =
                size / sqrt(cross_cumulants->variance[i][j] + least_power * least_power);
            if (size > BSS_HARMFUL_LEAK && deviations > clearest) {
                clearest = deviations;
                tie = (bss_dependent_pair){true, {i, j}, size};
            }
        }
    }
    return tie;
}

static bool is_blended(const bss_probe* probe)
{
    static const double same_signal = 0.5; /* coherence */
    static const double loud = 0.05;
    const bss_evidence* evidence = &probe->evidence;
    bool blended = false;
    for (size_t b = 0; b < evidence->blocks; b++) {
        const bss_matrix* covariance = &probe->block_covariances[b];
        for (size_t i = 0; i < evidence->sources; i++) {
            for (size_t j = 0; j < i; j++) {
                const double both =
                    creal(BSS_AT(covariance, i, i) + loud) * creal(BSS_AT(covariance, j, j) + loud);
                blended |= bss_power(BSS_AT(covariance, i, j) - BSS_AT(&evidence->noise_covariance,
                                                                       i, j)) > same_signal * both;
            }
        }
    }
    return blended;
}

/* With no spare axis the noise shows where an output is at its floor. Bins are chosen by their
 * neighbours, lest chance lows be picked and then measured. */
static double noise_at_floor(const bss_cross_spectra* spectra, const bss_evidence* evidence,
                             double noise)
{
    const double tolerance = sqrt(bss_chance_power((double)spectra->rows));
    double sum = 0;
    double bins = 0;
    for (size_t i = 0; i < evidence->sources * BINS && noise > 0 && spectra->rows > 0; i++) {
        const size_t j = i / BINS;
        const double floor = evidence->noise_crest * bss_output_noise(evidence, j);
        const double around = (bss_power_spectrum(spectra, j, (i + 2) % BINS) +
                               bss_power_spectrum(spectra, j, (i + BINS - 2) % BINS)) /
                              2;
        if (around < floor * sqrt(tolerance) && around * tolerance > floor) {
            sum += fmin(bss_power_spectrum(spectra, j, i % BINS) / floor, tolerance * tolerance);
            bins++;
        }
    }
    return bins > 0 ? noise * sum / bins : noise;
}

static double estimate_noise(const bss_assessor* self, const bss_probe* probe,
                             const bss_model* model)
{
    if (model->noisy_spares == 0) {
        return noise_at_floor(&self->spectra, &probe->evidence, model->noise);
    }
    double sum = 0;
    for (size_t i = model->sources; i < probe->evidence.outputs; i++) {
        sum += bss_output_power(&probe->evidence, i) * bss_matrix_column_power(&model->basis, i);
    }
    return sum / (double)model->noisy_spares;
}

void bss_assess(bss_assessor* assessor, const bss_probe* probe, const bss_model* model,
                bss_quality* quality)
{
    const bss_signals outputs = bss_signals_part(&probe->outputs, 0, JUDGED_FRAMES);
    *quality = (bss_quality){.noise = 0};
    bss_cross_spectra_measure(&assessor->spectra, &outputs);
    if (assessor->spectra.rows >= FEWEST_ROWS) {
        measure_crosstalk(&assessor->spectra, &probe->evidence, quality);
    }
    if (outputs.frames >= 2 * (size_t)ROUND_LAG) {
        measure_cumulants(assessor, probe, &outputs, quality);
        if (model->sources == outputs.count) {
            measure_shared_power(assessor, probe, &outputs, quality);
        }
    }
    quality->blended = is_blended(probe);
    quality->noise = estimate_noise(assessor, probe, model);
}
