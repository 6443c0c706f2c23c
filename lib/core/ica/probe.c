/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/probe.h"

#include "base/numbers.h"

enum { BLOCK_FRAMES = 256, FEWEST_FRAMES = 8, OUTLINE_FRAMES = 1536 };

bss_probe* bss_probe_take(bss_arena* arena, bss_sample_type type, size_t channels,
                          size_t most_frames, bss_cues cues)
{
    bss_probe* self = BSS_TAKE(arena, bss_probe, 1);
    if (self) {
        self->cues = cues;
        self->samples = bss_sample_kernels_select();
        if (cues.spectra || cues.delays) {
            self->spectral = bss_spectral_cue_take(arena, channels, most_frames);
        }
        self->density = bss_density_cue_take(arena, type, channels, most_frames, cues.density);
        self->scratch = bss_signals_take(arena, type, channels, most_frames);
        self->block_covariances = bss_arena_take_raw(arena, BSS_MOST_BLOCKS, sizeof(bss_matrix));
    }
    return self;
}

static void clear(bss_evidence* evidence, const bss_signals* channels, const bss_model* model)
{
    const size_t quarter =
        bss_min(bss_max(channels->frames / BLOCK_FRAMES / 4, 1), BSS_MOST_BLOCKS / 4);
    *evidence = (bss_evidence){channels->type,
                               channels->count,
                               model->sources,
                               channels->frames,
                               .noise_crest = model->noise_crest,
                               .blocks = 4 * quarter};
    bss_matrix* const sums[] = {&evidence->leak.gradient,  &evidence->slope.gradient,
                                &evidence->gradient_trend, &evidence->gradient_bend,
                                &evidence->improper,       &evidence->covariance};
    for (size_t i = 0; i < BSS_COUNT(sums); i++) {
        sums[i]->rows = sums[i]->columns = channels->count;
    }
}

static void measure_loudness(bss_probe* self)
{
    bss_evidence* evidence = &self->evidence;
    for (size_t b = 0; b < evidence->blocks; b++) {
        const size_t from = bss_block_start(evidence, b);
        const bss_signals block =
            bss_signals_part(&self->outputs, from, bss_block_start(evidence, b + 1) - from);
        bss_signals_correlate(self->samples, &block, &block, &self->block_covariances[b]);
        bss_matrix_add(&evidence->covariance, 1 / (double)evidence->blocks,
                       &self->block_covariances[b]);
    }
    /* Loudest block over quietest, beyond what a steady signal shows. */
    const double most_ripple = 1 + 30 / sqrt((double)evidence->frames / (double)evidence->blocks);
    evidence->steady = true;
    for (size_t i = 0; i < evidence->outputs; i++) {
        const double noise = bss_output_noise(evidence, i);
        const bool is_source = i < evidence->sources;
        double loudest = 0;
        double quietest = INFINITY;
        for (size_t b = 0; b < evidence->blocks; b++) {
            const double power = creal(BSS_AT(&self->block_covariances[b], i, i));
            loudest = fmax(loudest, power);
            quietest = fmin(quietest, power);
            evidence->block_signal[b][i] = power > 1.3 * noise ? power - noise : 0;
        }
        /* A heavy tail makes one block loud, but leaves none quiet. */
        const bool steady = !is_source || loudest <= most_ripple * quietest ||
                            2 * (quietest - noise) > bss_output_power(evidence, i) - noise;
        evidence->steady &= steady;
        evidence->signal[i] = is_source ? fmax(bss_output_power(evidence, i) - noise, 0) : 0;
        for (size_t b = 0; steady && b < evidence->blocks; b++) {
            evidence->block_signal[b][i] = evidence->signal[i];
        }
    }
}

/* While a source is off its output holds only leaks. Raised to unit power, those would pass for a
 * sharp source with nothing to correct. */
static unsigned find_copies(const bss_evidence* evidence, const bss_matrix* covariance,
                            const double* signal)
{
    unsigned copies = 0;
    for (size_t i = 0; i < evidence->sources; i++) {
        double leaked = 0;
        for (size_t j = 0; j < evidence->sources && signal[i] < evidence->signal[i]; j++) {
            if (signal[j] * evidence->signal[i] > signal[i] * evidence->signal[j]) {
                leaked += bss_power(BSS_AT(covariance, i, j) -
                                    BSS_AT(&evidence->noise_covariance, i, j)) /
                          creal(BSS_AT(covariance, j, j));
            }
        }
        copies |= (unsigned)(2 * leaked > signal[i]) << i;
    }
    return copies;
}

/* What is left of the spectral cue without spectra: the outputs are uncorrelated in each block. */
static void add_decorrelation(bss_probe* self)
{
    bss_evidence* evidence = &self->evidence;
    const size_t stride = bss_block_stride(evidence);
    for (size_t b = 0; b < evidence->blocks; b += stride) {
        const double* signal = evidence->block_signal[b];
        const size_t from = bss_block_start(evidence, b);
        const double frames = (double)(bss_block_start(evidence, b + stride) - from);
        for (size_t j = 0, i = 0;
             bss_next_pair(evidence->outputs, &j, &i) && j < evidence->sources;) {
            const double host = i < evidence->sources
                                    ? signal[i] + bss_output_noise(evidence, i) + BSS_LEAST_POWER
                                    : bss_output_power(evidence, i) + BSS_LEAST_SPARE_POWER;
            const double guest = signal[j] + bss_output_noise(evidence, j) + BSS_LEAST_POWER;
            double complex value = -BSS_AT(&evidence->noise_covariance, i, j);
            for (size_t k = b; k < b + stride; k++) {
                value += BSS_AT(&self->block_covariances[k], i, j) / (double)stride;
            }
            bss_evidence_add(
                evidence, i, j, b,
                (bss_measurement){value, signal[j], signal[i], frames / (host * guest)});
        }
    }
}

static bool can_tell(const bss_evidence* evidence)
{
    return evidence->frames >= FEWEST_FRAMES && evidence->sources > 0 && evidence->outputs > 1;
}

static bool run(bss_probe* probe, const bss_model* model, const bss_signals* channels,
                size_t decimation, bool doubts_floor)
{
    bss_evidence* evidence = &probe->evidence;
    clear(evidence, channels, model);
    bss_model_unmixing(model, 0, &probe->unmixing);
    probe->outputs =
        model->moving
            ? bss_model_resolve(model, probe->samples, channels, decimation, &probe->scratch)
            : bss_signals_mix(probe->samples, &probe->unmixing, channels, NULL, &probe->scratch);
    bss_matrix_multiply_adjoint(&evidence->noise_covariance, &probe->unmixing, &probe->unmixing);
    bss_matrix_scale(&evidence->noise_covariance, model->noise);
    measure_loudness(probe);
    for (size_t b = 0; b < evidence->blocks && !evidence->steady; b++) {
        evidence->block_copies[b] =
            find_copies(evidence, &probe->block_covariances[b], evidence->block_signal[b]);
    }
    return !can_tell(evidence) || model->sources < 2 ||
           bss_density_cue_score(&probe->density, &probe->outputs, doubts_floor, evidence);
}

void bss_probe_run(bss_probe* probe, const bss_model* model, const bss_signals* channels,
                   size_t decimation)
{
    run(probe, model, channels, decimation, false);
}

bool bss_probe_confirms_floor(bss_probe* probe, const bss_model* model, const bss_signals* channels,
                              size_t decimation)
{
    return run(probe, model, channels, decimation, model->noisy_spares == 0);
}

/* Of the outputs' first frames. False if they would tell nothing. */
static bool measure_spectra(bss_probe* probe, const bss_model* model, size_t frames)
{
    const bss_signals part = bss_signals_part(&probe->outputs, 0, frames);
    const bool are_measured = (probe->cues.spectra || probe->cues.delays) && !model->is_white &&
                              bss_spectral_cue_measure(&probe->spectral, &part, &probe->evidence);
    if (are_measured && model->sources > 1) {
        bss_density_cue_use_spectra(&probe->density, &probe->spectral, &probe->evidence);
    }
    return are_measured;
}

void bss_probe_add_leaks(bss_probe* probe, const bss_model* model)
{
    bss_evidence* evidence = &probe->evidence;
    if (!can_tell(evidence)) {
        return;
    }
    const bool has_spectra =
        !bss_densities_suffice(evidence) && measure_spectra(probe, model, SIZE_MAX);
    if (has_spectra) {
        bss_spectral_cue_add(&probe->spectral, &probe->outputs, probe->cues.spectra, evidence);
    }
    if (!has_spectra || !probe->cues.spectra) {
        add_decorrelation(probe);
    }
    if (model->sources > 1) {
        bss_density_cue_add(&probe->density, &probe->outputs, evidence);
    }
}

void bss_probe_add_slopes(bss_probe* probe, const bss_model* model)
{
    if (can_tell(&probe->evidence) && probe->evidence.sources > 1) {
        if (bss_densities_suffice(&probe->evidence)) {
            measure_spectra(probe, model, OUTLINE_FRAMES);
        }
        bss_density_cue_add_slopes(&probe->density, &probe->outputs, &probe->evidence);
    }
}
