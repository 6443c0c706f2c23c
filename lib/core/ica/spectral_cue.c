/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/spectral_cue.h"

#include "base/numbers.h"

#include <string.h>

/* The window is at least this many transforms long, so each bin is well averaged. */
enum { TRANSFORMS = 32, FEWEST_TRANSFORMS = 4 };
/* Rows overlap by half, so each counts for half of its samples. */
static const double row_worth = 0.5;
/* No cell is taken to be quieter than this, against a nominal power of 1. */
static const float least_power = 1e-7F;
static const float least_spare_power = 1e-2F;

bss_spectral_cue bss_spectral_cue_take(bss_arena* arena, size_t most_outputs, size_t most_frames)
{
    bss_spectral_cue self = {.loops = bss_bin_kernels_select()};
    for (size_t i = 0;
         i < BSS_BIN_CHOICES &&
         (i == 0 || ((size_t)BSS_FEWEST_BINS << i) * TRANSFORMS * 3 / 4 <= most_frames);
         i++) {
        self.choices[i] = bss_stft_take(arena, BSS_FEWEST_BINS << i, BSS_TAPER_SINE);
    }
    self.spectrograms = bss_signals_take(arena, BSS_COMPLEX, most_outputs, 2 * most_frames);
    self.sums = bss_signals_take(arena, BSS_COMPLEX, 1, BSS_MOST_BINS);
    for (size_t i = 0; i < BSS_COUNT(self.cells); i++) {
        self.cells[i] = bss_signals_take(arena, BSS_REAL, most_outputs, BSS_MOST_BINS);
    }
    self.power = bss_signals_take(arena, BSS_REAL, most_outputs, BSS_MOST_BINS);
    self.trust = bss_signals_take(arena, BSS_REAL, most_outputs, BSS_MOST_BINS);
    self.signal = bss_signals_take(arena, BSS_REAL, most_outputs, BSS_MOST_BINS);
    return self;
}

/* The rows whose centres lie in some blocks. */
typedef struct {
    size_t first, count;
} row_range;

static size_t first_row_from(const bss_spectral_cue* self, size_t frame, size_t rows)
{
    const size_t bins = bss_max(self->chosen->bins, BSS_FEWEST_BINS);
    return bss_min(bss_max((2 * frame + bins - 1) / bins, 1) - 1, rows);
}

static const float complex* cross_spectrum(const bss_spectral_cue* self, size_t i, size_t j,
                                           row_range rows)
{
    const size_t bins = self->chosen->bins;
    float* sums = self->sums.at[0];
    memset(sums, 0, 2 * bins * sizeof *sums);
    self->chosen->kernels->add_cross_spectra(self->spectrograms.at[i] + 2 * bins * rows.first,
                                             self->spectrograms.at[j] + 2 * bins * rows.first,
                                             rows.count, bins, sums);
    return (const float complex*)sums;
}

static void measure_power(bss_spectral_cue* self, const bss_signals* outputs, size_t sources,
                          size_t rows)
{
    const size_t bins = self->chosen->bins;
    for (size_t i = 0; i < outputs->count; i++) {
        bss_stft_analyse(self->chosen, outputs->type, outputs->at[i], bins / 2, rows,
                         (float complex*)self->spectrograms.at[i]);
        const float complex* sums = cross_spectrum(self, i, i, (row_range){0, rows});
        const float least = i < sources ? least_power : least_spare_power;
        for (size_t bin = 0; bin < bins; bin++) {
            self->power.at[i][bin] = crealf(sums[bin]) / (float)rows + least;
        }
    }
}

/* Bins that hold only noise would pull the outputs toward the noise's own axes. They are those near
 * the known noise level and, since real noise is seldom flat, those where an output is quiet for
 * itself and no louder than the others for its noise gain. */
static void find_signal(bss_spectral_cue* self, const double* noise_gains, bss_evidence* evidence)
{
    static const float quiet_share = 0.1F;
    static const float sidelobe_share = 3e-3F; /* where the taper's own leakage lies */
    static const float alike_ratio = 5;
    const size_t bins = self->chosen->bins;
    float* ceiling = self->cells[0].at[0];
    for (size_t i = 0; i < evidence->outputs; i++) {
        const float gain = (float)(noise_gains[0] / noise_gains[i]);
        for (size_t bin = 0; bin < bins; bin++) {
            const float level = self->power.at[i][bin] * gain;
            ceiling[bin] = i == 0 || level < ceiling[bin] ? level : ceiling[bin];
        }
    }
    for (size_t i = 0; i < evidence->outputs; i++) {
        const float* power = self->power.at[i];
        const float noise =
            (float)(bss_output_noise(evidence, i) * evidence->noise_crest) + least_power;
        const float alike = alike_ratio * (float)(noise_gains[i] / noise_gains[0]);
        float loud = 0; /* the level at which its power mostly lies */
        float total = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            loud += power[bin] * power[bin];
            total += power[bin];
        }
        double turning = 0;
        float signal = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            const bool is_noise =
                i >= evidence->sources ||
                power[bin] < (power[bin] < alike * ceiling[bin] ? quiet_share : sidelobe_share) *
                                 loud / total;
            const float trust = self->trust.at[i][bin] =
                is_noise ? 0 : (float)bss_clamp(2 * power[bin] / noise - 3, 0, 1);
            self->signal.at[i][bin] =
                i < evidence->sources && power[bin] > noise ? power[bin] - noise : 0;
            signal += trust * self->signal.at[i][bin];
            turning += 2 * bin == bins
                           ? 0
                           : trust * self->signal.at[i][bin] * bss_bin_frequency(bin, bins);
        }
        evidence->crest[i] = loud / (total * total) * (float)bins;
        evidence->centre[i] = signal > 0 ? turning / signal : 0;
    }
}

enum { INVERSE_POWER, SIGNAL_POWER, OFFSET };

/* Each cell's power is the output's spectrum, with the source's part scaled by its loudness. */
static void model_cells(bss_spectral_cue* self, const bss_evidence* evidence, size_t block)
{
    const size_t bins = self->chosen->bins;
    for (size_t i = 0; i < evidence->outputs; i++) {
        const bool varies = !evidence->steady && evidence->signal[i] > 0;
        const float loudness =
            varies ? (float)(evidence->block_signal[block][i] / evidence->signal[i]) : 1;
        const float centre = (float)evidence->centre[i];
        const float step = (float)BSS_TWO_PI / (float)bins;
        for (int bin = 0; bin < (int)bins; bin++) {
            const float signal = self->signal.at[i][bin];
            const float power = self->power.at[i][bin];
            self->cells[SIGNAL_POWER].at[i][bin] = signal * loudness;
            self->cells[INVERSE_POWER].at[i][bin] =
                1 / (power - signal + signal * loudness + 1e-6F * power);
            self->cells[OFFSET].at[i][bin] =
                step * (float)(2 * bin < (int)bins ? bin : bin - (int)bins) - centre;
        }
        self->cells[OFFSET].at[i][bins / 2] = 0;
    }
}

static void add_sums(bss_equations* equations, size_t i, size_t j, const bss_bin_sums* sums,
                     double worth)
{
    BSS_AT(&equations->gradient, i, j) += row_worth * sums->gradient[0];
    BSS_AT(&equations->gradient, j, i) += row_worth * conj(sums->gradient[1]);
    equations->hessian_diagonal[i][j] += worth * sums->hessian_diagonal[0];
    equations->hessian_diagonal[j][i] += worth * sums->hessian_diagonal[1];
    equations->hessian_cross[j][i] = equations->hessian_cross[i][j] += worth * sums->hessian_cross;
}

static void add_pair(const bss_spectral_cue* self, bss_sample_type type, size_t i, size_t j,
                     row_range rows, size_t frame, bool for_leaks, bss_evidence* evidence)
{
    const bss_bin_pair pair = {
        .bins = self->chosen->bins,
        .cross = (const float*)cross_spectrum(self, i, j, rows),
        .noise =
            (double)rows.count * evidence->noise_crest * BSS_AT(&evidence->noise_covariance, i, j),
        .inverse_power = {self->cells[INVERSE_POWER].at[i], self->cells[INVERSE_POWER].at[j]},
        .signal = {self->cells[SIGNAL_POWER].at[j], self->cells[SIGNAL_POWER].at[i]},
        .trust = {self->trust.at[i], self->trust.at[j]},
        .offset = {self->cells[OFFSET].at[j], self->cells[OFFSET].at[i]},
    };
    const double worth = row_worth * (double)rows.count;
    bss_bin_sums leak;
    bss_bin_sums slope;
    self->loops->weigh_bins(&pair, &leak, &slope);
    add_sums(&evidence->slope, i, j, &slope, worth);
    if (!for_leaks) {
        return;
    }
    for (size_t k = 0; type == BSS_REAL && k < 2; k++) {
        leak.gradient[k] = creal(leak.gradient[k]);
    }
    add_sums(&evidence->leak, i, j, &leak, worth);
    bss_evidence_place(evidence, i, j, frame, row_worth * leak.gradient[0]);
    bss_evidence_place(evidence, j, i, frame, row_worth * conj(leak.gradient[1]));
    /* Two estimates of one spectrum differ by chance, which would pass for a contrast. */
    const double roughness = 1.5 * (double)pair.bins / (double)evidence->frames;
    evidence->chance[i][j] += roughness * worth * leak.hessian_cross;
    evidence->chance[j][i] += roughness * worth * leak.hessian_cross;
}

bool bss_spectral_cue_add(bss_spectral_cue* cue, const bss_signals* outputs,
                          const double* noise_gains, bool for_leaks, bss_evidence* evidence)
{
    cue->chosen = outputs->frames >= FEWEST_TRANSFORMS * BSS_FEWEST_BINS ? cue->choices : NULL;
    if (!cue->chosen) {
        return false;
    }
    while (cue->chosen->bins < BSS_MOST_BINS &&
           2 * cue->chosen->bins * TRANSFORMS * 3 / 4 <= outputs->frames) {
        cue->chosen++;
    }
    const size_t rows = outputs->frames / (cue->chosen->bins / 2) - 1;
    measure_power(cue, outputs, evidence->sources, rows);
    find_signal(cue, noise_gains, evidence);

    const size_t stride = evidence->steady ? evidence->blocks / 4 : 1;
    for (size_t block = 0; block < evidence->blocks; block += stride) {
        const size_t first = first_row_from(cue, bss_block_start(evidence, block), rows);
        const row_range range = {
            first, first_row_from(cue, bss_block_start(evidence, block + stride), rows) - first};
        if (block == 0 || !evidence->steady) {
            model_cells(cue, evidence, block);
        }
        for (size_t j = 0; j < evidence->sources; j++) {
            for (size_t i = j + 1; i < evidence->outputs; i++) {
                add_pair(cue, outputs->type, i, j, range, bss_block_start(evidence, block),
                         for_leaks, evidence);
            }
        }
    }
    return true;
}
