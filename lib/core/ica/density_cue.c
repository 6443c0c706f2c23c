/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/density_cue.h"

#include "base/numbers.h"
#include "whiten/chance.h"

#include <string.h>

/* The MMSE estimates in one block: y = gains z, scaled to unit power, with rows of zeros for
 * sources that are absent. `shares` is each one's part signal and `scales` what it was multiplied
 * by. */
typedef struct {
    size_t index, from, frames;
    const double* signal;
    bss_matrix gains;
    double shares[BSS_MAX_CHANNELS], scales[BSS_MAX_CHANNELS];
    bss_matrix level; /* E[score_i conj(z_j)] */
} block_estimates;

/* How one source's spectrum bears on the measurements that are made against it. */
typedef struct {
    double mean_sine;  /* of the frequency: what a central difference multiplies it by */
    double slope_gain; /* the mean of sine times offset */
    double overlap[BSS_MAX_CHANNELS]; /* with each score's spectrum; under 1 counts as 1 */
} spectral_terms;

typedef struct bss_density_terms {
    size_t count;
    block_estimates blocks[BSS_MOST_BLOCKS];
    double present[BSS_MAX_CHANNELS]; /* the share of the blocks that hold each source */
    bss_score scores[BSS_MAX_CHANNELS];
    spectral_terms terms[BSS_MAX_CHANNELS];
    bss_matrix shared_line; /* E[c_i^2 conj(z_j^2)] over z_j's signal power */
} cue_state;

bss_density_cue bss_density_cue_take(bss_arena* arena, bss_sample_type type, size_t most_sources,
                                     size_t most_frames, bss_density_settings settings)
{
    return (bss_density_cue){bss_scorer_take(arena, type, most_frames, settings),
                             bss_signals_take(arena, type, most_sources, most_frames),
                             bss_signals_take(arena, type, most_sources, most_frames),
                             bss_arena_take_raw(arena, 1, sizeof(cue_state))};
}

/* S (S + N)^-1 */
static void find_gains(const bss_evidence* evidence, unsigned absent, block_estimates* block)
{
    const size_t count = evidence->sources;
    bss_matrix_copy(&block->gains, &evidence->noise_covariance);
    bss_matrix_set_columns(&block->gains, count);
    block->gains.rows = count;
    for (size_t i = 0; i < count; i++) {
        BSS_AT(&block->gains, i, i) += block->signal[i] + BSS_LEAST_POWER;
    }
    if (!bss_matrix_invert(&block->gains, &block->gains)) {
        bss_matrix_zero(&block->gains, count, count);
    }
    for (size_t i = 0; i < count; i++) {
        block->shares[i] = bss_clamp(block->signal[i] * creal(BSS_AT(&block->gains, i, i)), 0, 1);
        const bool is_on = block->shares[i] > 0 && !(absent >> i & 1);
        block->scales[i] = is_on ? 1 / sqrt(block->shares[i] * block->signal[i]) : 0;
        bss_matrix_scale_row(&block->gains, i, block->signal[i] * block->scales[i]);
    }
}

static void plan_blocks(const bss_evidence* evidence, cue_state* work)
{
    const size_t stride = bss_block_stride(evidence);
    work->count = evidence->blocks / stride;
    memset(work->present, 0, sizeof work->present);
    for (size_t b = 0; b < work->count; b++) {
        block_estimates* block = &work->blocks[b];
        if (b > 0 && evidence->steady) {
            *block = work->blocks[0];
        } else {
            block->signal = evidence->block_signal[b];
            find_gains(evidence, evidence->block_copies[b], block);
        }
        block->index = b * stride;
        block->from = bss_block_start(evidence, block->index);
        block->frames = bss_block_start(evidence, block->index + stride) - block->from;
        for (size_t i = 0; i < evidence->sources; i++) {
            work->present[i] += (block->scales[i] > 0) / (double)work->count;
        }
    }
}

static void find_shared_lines(const bss_density_cue* self, const bss_signals* outputs,
                              const bss_evidence* evidence, cue_state* work)
{
    static const double most_turning = 40; /* radians across the window, of one against the other */
    const bss_product_kernels* products = self->scorer.settings.products;
    float* turned = self->scorer.scratch.at[0];
    bss_matrix_zero(&work->shared_line, evidence->sources, evidence->sources);
    for (size_t i = 0, j = 0;
         bss_next_off_diagonal(evidence->sources, evidence->sources, &i, &j);) {
        const double apart = remainder(work->scores[i].rate - work->scores[j].rate, M_PI);
        if (work->scores[i].twist * work->scores[j].twist != 0 &&
            fabs(apart) * (double)outputs->frames < most_turning) {
            products->rotate(outputs->at[j], (const float[2]){0, 0},
                             bss_phasor(-work->scores[i].phase), -work->scores[i].rate, turned,
                             outputs->frames);
            const double complex mean =
                conj(products->dot(turned, turned, outputs->frames)) / (double)outputs->frames;
            BSS_AT(&work->shared_line, i, j) = mean / fmax(evidence->signal[j], cabs(mean));
        }
    }
}

/* Samples that are alike from one to the next are worth fewer: the variance of a correlation grows
 * with the overlap of the two signals' spectra. A score is about twice as wide as its signal,
 * and wider the sharper its density. */
void bss_density_cue_use_spectra(const bss_density_cue* cue, const bss_spectral_cue* spectra,
                                 const bss_evidence* evidence)
{
    cue_state* work = cue->terms;
    const size_t bins = spectra->chosen->bins;
    const double complex step = bss_phasor(BSS_TWO_PI / (double)bins);
    bss_signals powers = bss_signals_part(&spectra->power, 0, bins);
    bss_matrix overlaps;
    powers.count = evidence->sources;
    bss_signals_correlate(cue->scorer.samples, &powers, &powers, &overlaps);
    for (size_t j = 0; j < evidence->sources; j++) {
        double total = BSS_LEAST_POWER;
        double sine = 0;
        double product = 0;
        double complex phasor = 1;
        for (size_t bin = 0; bin < bins; bin++, phasor *= step) {
            const double signal = spectra->signal.at[j][bin] * spectra->trust.at[j][bin];
            total += signal;
            sine += signal * cimag(phasor);
            product += signal * cimag(phasor) * spectra->offset.at[j][bin];
        }
        work->terms[j].mean_sine = sine / total;
        work->terms[j].slope_gain = product / total;
        for (size_t i = 0; i < evidence->sources; i++) {
            const double scale = bss_output_power(evidence, i) * bss_output_power(evidence, j);
            work->terms[j].overlap[i] =
                creal(BSS_AT(&overlaps, i, j)) / scale / (2 + evidence->fisher_information[i]);
        }
    }
}

static void differentiate(const bss_density_cue* self, const bss_signals* outputs,
                          const bss_signals* derivatives)
{
    static const float central_difference[] = {-0.5F, 0, 0.5F};
    const size_t type = outputs->type;
    for (size_t j = 0; j < derivatives->count; j++) {
        float* out = derivatives->at[j];
        self->scorer.settings.products->filter(outputs->at[j], central_difference, 3, type,
                                               out + type, (outputs->frames - 2) * type);
        memset(out, 0, type * sizeof *out);
        memset(out + (outputs->frames - 1) * type, 0, type * sizeof *out);
    }
}

/* E[score_i conj(against_j)] in a block. */
static void correlate_scores(const bss_density_cue* self, const bss_signals* against,
                             const block_estimates* block, bss_matrix* means)
{
    const bss_signals part = bss_signals_part(against, block->from, block->frames);
    bss_signals scores = bss_signals_part(&self->scores, block->from, block->frames);
    scores.count = part.count;
    bss_signals_correlate(self->scorer.samples, &scores, &part, means);
}

/* All but its value. The weight is 0 if source i has no score in the block. */
static bss_measurement leak_measurement(const cue_state* work, const block_estimates* block,
                                        const bss_evidence* evidence, size_t i, size_t j)
{
    const bss_score* score = &work->scores[i];
    const double slope = score->slope * block->scales[i];
    const double power = block->signal[j] + bss_output_noise(evidence, j) + BSS_LEAST_POWER;
    const double overlap = work->terms[j].overlap[i];
    const double variance = score->power * power * (overlap > 1 ? overlap : 1);
    return (bss_measurement){0, slope * block->shares[i] * block->signal[j],
                             -slope * (1 - block->shares[i]) * block->signal[i],
                             slope > 0 && score->power > 0 ? (double)block->frames / variance : 0};
}

/* The MMSE estimate of source i keeps this much of source j on purpose. */
static double complex kept_of(const block_estimates* block, size_t i, size_t j)
{
    return BSS_AT(&block->gains, i, j) * block->signal[j];
}

static void add_leaks(const cue_state* work, const block_estimates* block, bss_evidence* evidence)
{
    for (size_t i = 0, j = 0;
         bss_next_off_diagonal(evidence->sources, evidence->sources, &i, &j);) {
        bss_measurement leak = leak_measurement(work, block, evidence, i, j);
        if (leak.weight == 0) {
            continue;
        }
        const bss_score* score = &work->scores[i];
        const double complex twist = score->twist * BSS_AT(&work->shared_line, i, j);
        leak.value = BSS_AT(&block->level, i, j) - twist * conj(kept_of(block, i, j));
        bss_evidence_add(evidence, i, j, block->index, leak);
        /* In noise the pairs are coupled, so the soft direction is not trusted in full. */
        BSS_AT(&evidence->improper, i, j) += twist * (leak.weight * leak.a * leak.a / score->slope *
                                                      block->shares[i] * block->shares[j]);
    }
}

static void add_slopes(const cue_state* work, const block_estimates* block,
                       const bss_matrix* change, bss_evidence* evidence)
{
    for (size_t i = 0, j = 0;
         bss_next_off_diagonal(evidence->sources, evidence->sources, &i, &j);) {
        const bss_measurement leak = leak_measurement(work, block, evidence, i, j);
        const spectral_terms* terms = &work->terms[j];
        if (leak.weight > 0 && terms->slope_gain > 0) {
            const double complex centred =
                I * BSS_AT(change, i, j) -
                terms->mean_sine *
                    (BSS_AT(&block->level, i, j) + work->scores[i].slope * kept_of(block, i, j));
            bss_equations_add(&evidence->slope, i, j,
                              (bss_measurement){centred, leak.a * terms->slope_gain, 0,
                                                leak.weight / terms->slope_gain});
        }
    }
}

bool bss_density_cue_score(bss_density_cue* cue, const bss_signals* outputs, bool doubts_floor,
                           bss_evidence* evidence)
{
    cue_state* work = cue->terms;
    bss_signals sources = *outputs;
    sources.count = evidence->sources;
    plan_blocks(evidence, work);
    for (const block_estimates* block = work->blocks; block < work->blocks + work->count; block++) {
        const bss_signals in = bss_signals_part(&sources, block->from, block->frames);
        const bss_signals out = bss_signals_part(&cue->scores, block->from, block->frames);
        bss_signals_mix(cue->scorer.samples, &block->gains, &in, NULL, &out);
    }
    for (size_t i = 0; i < sources.count; i++) {
        const bss_score score = work->scores[i] = bss_score_signal(
            &cue->scorer, sources.type, cue->scores.at[i], sources.frames, work->present[i]);
        work->terms[i] = (spectral_terms){.slope_gain = 1};
        evidence->fisher_information[i] =
            score.power > 0 ? score.slope * score.slope / score.power : 0;
        /* Gaussian noise of variance v keeps an output's Fisher information under 1 / v. A floor
         * that breaks this by far was the skirts of alike signals. */
        if (doubts_floor && evidence->fisher_information[i] * bss_output_noise(evidence, i) >
                                BSS_BEYOND_CHANCE * bss_output_power(evidence, i)) {
            return false;
        }
    }
    return true;
}

void bss_density_cue_add(const bss_density_cue* cue, const bss_signals* outputs,
                         bss_evidence* evidence)
{
    cue_state* work = cue->terms;
    bss_signals sources = *outputs;
    sources.count = evidence->sources;
    find_shared_lines(cue, &sources, evidence, work);
    for (block_estimates* block = work->blocks; block < work->blocks + work->count; block++) {
        correlate_scores(cue, &sources, block, &block->level);
        add_leaks(work, block, evidence);
    }
}

void bss_density_cue_add_slopes(const bss_density_cue* cue, const bss_signals* outputs,
                                bss_evidence* evidence)
{
    const cue_state* work = cue->terms;
    bss_signals derivatives = cue->derivatives;
    derivatives.count = evidence->sources;
    derivatives.frames = outputs->frames;
    differentiate(cue, outputs, &derivatives);
    for (const block_estimates* block = work->blocks; block < work->blocks + work->count; block++) {
        bss_matrix change;
        correlate_scores(cue, &derivatives, block, &change);
        add_slopes(work, block, &change, evidence);
    }
}
