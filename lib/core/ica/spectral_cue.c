/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/spectral_cue.h"

#include "base/numbers.h"
#include "kernels/arrays.h"

#include <string.h>
#include <volk/volk.h>

/* The window is at least this many transforms long, so each bin is well averaged. */
enum { TRANSFORMS = 32, FEWEST_TRANSFORMS = 4 };
/* Rows overlap by half, so each counts for half of its samples. */
static const double row_worth = 0.5;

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
    bss_signals* const by_bin[] = {&self.inverse_cells, &self.signal_cells, &self.power,
                                   &self.trust,         &self.signal,       &self.offset};
    for (size_t i = 0; i < BSS_COUNT(by_bin); i++) {
        *by_bin[i] = bss_signals_take(arena, BSS_REAL, most_outputs, BSS_MOST_BINS);
    }
    return self;
}

/* The rows whose centres lie in some blocks, and the spectra that they are packed into. */
typedef struct {
    size_t rows, first, spectra;
} row_range;

static row_range rows_between(const bss_spectral_cue* self, const bss_signals* outputs, size_t from,
                              size_t to)
{
    const size_t hop = bss_max(self->chosen->bins, BSS_FEWEST_BINS) / 2;
    const size_t packing = 2 / outputs->type;
    const size_t rows = outputs->frames / hop - 1;
    const size_t first = bss_min((from / hop) / packing * packing, rows);
    const size_t end = bss_min((to / hop) / packing * packing, rows);
    const size_t count = (to == outputs->frames ? rows : end) - first;
    return (row_range){count, first / packing, bss_divide_up(count, packing)};
}

static float complex* cross_spectrum(const bss_spectral_cue* self, size_t i, size_t j,
                                     row_range rows)
{
    const size_t bins = self->chosen->bins;
    float* sums = self->sums.at[0];
    memset(sums, 0, 2 * bins * sizeof *sums);
    self->chosen->kernels->add_cross_spectra(self->spectrograms.at[i] + 2 * bins * rows.first,
                                             self->spectrograms.at[j] + 2 * bins * rows.first,
                                             rows.spectra, bins, sums);
    return (float complex*)sums;
}

static void measure_power(bss_spectral_cue* self, const bss_signals* outputs, size_t sources)
{
    const size_t bins = self->chosen->bins;
    const row_range all = rows_between(self, outputs, 0, outputs->frames);
    for (size_t i = 0; i < outputs->count; i++) {
        bss_stft_analyse_packed(self->chosen, outputs->type, outputs->at[i], bins / 2, all.rows,
                                (float complex*)self->spectrograms.at[i]);
        float complex* sums = cross_spectrum(self, i, i, all);
        bss_stft_unpack(self->chosen, outputs->type, sums);
        const float least = i < sources ? BSS_LEAST_POWER : BSS_LEAST_SPARE_POWER;
        for (size_t bin = 0; bin < bins; bin++) {
            self->power.at[i][bin] = crealf(sums[bin]) / (float)all.rows + least;
        }
    }
}

/* Bins that hold only noise would pull the outputs toward the noise's own axes. They are those near
 * the known noise level, and those so far under the output's crest that the taper's leakage lies
 * there. */
static void find_signal(bss_spectral_cue* self, size_t i, bss_evidence* evidence)
{
    static const float sidelobe_share = 3e-3F;
    const size_t bins = self->chosen->bins;
    const float* power = self->power.at[i];
    const float noise =
        i < evidence->sources
            ? (float)(bss_output_noise(evidence, i) * evidence->noise_crest) + BSS_LEAST_POWER
            : INFINITY;
    const float step = (float)BSS_TWO_PI / (float)bins;
    float* offset = self->offset.at[i];
    float squares = 0;
    volk_32f_x2_dot_prod_32f(&squares, power, power, bins);
    const float sidelobes = sidelobe_share * squares / bss_sum(power, bins);
    float total = 0;
    float turning = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        const float trust = self->trust.at[i][bin] =
            power[bin] < sidelobes ? 0 : (float)bss_clamp(2 * power[bin] / noise - 3, 0, 1);
        const float signal = self->signal.at[i][bin] = power[bin] > noise ? power[bin] - noise : 0;
        total += trust * signal;
        offset[bin] = step * (float)(2 * bin < bins ? (int)bin : (int)bin - (int)bins);
        turning += 2 * bin == bins ? 0 : trust * signal * offset[bin];
    }
    evidence->centre[i] = total > 0 ? turning / total : 0;
    for (size_t bin = 0; bin < bins; bin++) {
        offset[bin] -= (float)evidence->centre[i];
    }
    offset[bins / 2] = 0; /* it lies at both ends */
}

/* Each cell's power is the output's spectrum, with the source's part scaled by its loudness. */
static void model_cells(bss_spectral_cue* self, const bss_evidence* evidence, size_t block)
{
    const size_t bins = self->chosen->bins;
    for (size_t i = 0; i < evidence->outputs; i++) {
        const bool varies = !evidence->steady && evidence->signal[i] > 0;
        const float loudness =
            varies ? (float)(evidence->block_signal[block][i] / evidence->signal[i]) : 1;
        for (size_t bin = 0; bin < bins; bin++) {
            const float signal = self->signal.at[i][bin];
            const float power = self->power.at[i][bin];
            self->signal_cells.at[i][bin] = signal * loudness;
            self->inverse_cells.at[i][bin] =
                1 / (power - signal + signal * loudness + 1e-6F * power);
        }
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

static void add_pair(const bss_spectral_cue* self, size_t i, size_t j, row_range rows, size_t block,
                     bool for_leaks, bss_evidence* evidence)
{
    const bss_bin_pair pair = {
        .bins = self->chosen->bins,
        .cross = (const float*)cross_spectrum(self, i, j, rows),
        .noise =
            (double)rows.rows * evidence->noise_crest * BSS_AT(&evidence->noise_covariance, i, j),
        .inverse_power = {self->inverse_cells.at[i], self->inverse_cells.at[j]},
        .signal = {self->signal_cells.at[j], self->signal_cells.at[i]},
        .trust = {self->trust.at[i], self->trust.at[j]},
        .offset = {self->offset.at[j], self->offset.at[i]},
    };
    const double worth = row_worth * (double)rows.rows;
    bss_bin_sums leak;
    bss_bin_sums slope;
    self->loops->weigh_bins(&pair, &leak, &slope);
    add_sums(&evidence->slope, i, j, &slope, worth);
    if (!for_leaks) {
        return;
    }
    /* This also unpacks real spectra, as the weights are even in frequency. */
    for (size_t k = 0; evidence->type == BSS_REAL && k < 2; k++) {
        leak.gradient[k] = creal(leak.gradient[k]);
    }
    add_sums(&evidence->leak, i, j, &leak, worth);
    bss_evidence_place(evidence, i, j, block, row_worth * leak.gradient[0]);
    bss_evidence_place(evidence, j, i, block, row_worth * conj(leak.gradient[1]));
    /* Two estimates of one spectrum differ by chance, which would pass for a contrast. */
    const double roughness = 1.5 * (double)pair.bins / (double)evidence->frames;
    evidence->chance[i][j] += roughness * worth * leak.hessian_cross;
    evidence->chance[j][i] += roughness * worth * leak.hessian_cross;
}

bool bss_spectral_cue_measure(bss_spectral_cue* cue, const bss_signals* outputs,
                              bss_evidence* evidence)
{
    cue->chosen = outputs->frames >= FEWEST_TRANSFORMS * BSS_FEWEST_BINS ? cue->choices : NULL;
    if (!cue->chosen) {
        return false;
    }
    while (cue->chosen->bins < BSS_MOST_BINS &&
           2 * cue->chosen->bins * TRANSFORMS * 3 / 4 <= outputs->frames) {
        cue->chosen++;
    }
    measure_power(cue, outputs, evidence->sources);
    for (size_t i = 0; i < evidence->outputs; i++) {
        find_signal(cue, i, evidence);
    }
    return true;
}

void bss_spectral_cue_add(bss_spectral_cue* cue, const bss_signals* outputs, bool for_leaks,
                          bss_evidence* evidence)
{
    const size_t stride = bss_block_stride(evidence);
    for (size_t block = 0; block < evidence->blocks; block += stride) {
        const row_range range = rows_between(cue, outputs, bss_block_start(evidence, block),
                                             bss_block_start(evidence, block + stride));
        if (block == 0 || !evidence->steady) {
            model_cells(cue, evidence, block);
        }
        for (size_t j = 0, i = 0;
             bss_next_pair(evidence->outputs, &j, &i) && j < evidence->sources;) {
            add_pair(cue, i, j, range, block, for_leaks, evidence);
        }
    }
}
