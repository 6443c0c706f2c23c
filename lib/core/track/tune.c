/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/tune.h"

#include "base/numbers.h"
#include "whiten/floor.h"

enum { MOST_DECIMATION = BSS_LONGEST_WINDOW / BSS_SHORT_SPAN };

/* Of the channels in the lock's band, each divided by its amplitude. */
static const bss_cross_spectra* channel_spectra(bss_workspace* work,
                                                const bss_channel_health* health,
                                                const bss_lock* lock, bss_stretch stretch,
                                                double* amplitudes)
{
    bss_subspace_estimator* estimator = &work->estimator;
    const bss_signals channels = bss_view(&work->viewer, &lock->alignment, &lock->live, lock->band,
                                          bss_inner_stretch(lock->band, stretch));
    bss_matrix gains;
    bss_matrix_identity(&gains, channels.count);
    for (size_t i = 0; i < channels.count; i++) {
        BSS_AT(&gains, i, i) /= amplitudes[i] = sqrt(health[lock->live.at[i]].power);
    }
    const bss_signals scaled =
        bss_signals_mix(estimator->samples, &gains, &channels, NULL, &estimator->scratch);
    bss_cross_spectra_measure(&estimator->spectra, &scaled);
    return &estimator->spectra;
}

/* Each round sees 64 bins of the band before it, and so can narrow that about eightfold. */
bss_tuned bss_tune(bss_workspace* work, const bss_channel_health* health, const bss_window* window,
                   size_t offset, size_t patience, bss_lock* lock)
{
    bss_tuned tuned = {.wanted = 0};
    const size_t frames = bss_max(patience, window->frames) - offset;
    const size_t most = bss_min(MOST_DECIMATION, bss_max(frames / BSS_SHORTEST_SPAN, 1));
    lock->band = BSS_WHOLE_BAND;
    lock->width = 1;
    lock->span = BSS_SHORT_SPAN;
    lock->noise = bss_white_noise(lock->live.count);
    double median = INFINITY; /* as it would be without tuning */
    for (;;) {
        const bss_stretch stretch =
            bss_stretch_of(work, lock, window, (ptrdiff_t)offset, window->frames);
        const size_t wanted = bss_min(offset + bss_lock_span(lock), patience);
        if (window->frames < wanted) {
            tuned.wanted = wanted;
            return tuned;
        }
        double amplitudes[BSS_MAX_CHANNELS];
        const bss_cross_spectra* spectra = channel_spectra(work, health, lock, stretch, amplitudes);
        const double decimation = (double)lock->band.decimation;
        const bss_occupancy found =
            bss_find_occupancy(spectra, work->type, amplitudes, &lock->noise, median / decimation);
        median = found.median * decimation;
        const double centre =
            lock->band.centre + (found.centre - lock->band.intermediate) / decimation;
        tuned.whole = decimation == 1 ? found : tuned.whole;
        lock->noise = found.noise;
        lock->has_gaps = found.has_gaps;
        lock->width = found.width / decimation;
        lock->centre = work->type == BSS_REAL ? fmin(centre, 1 - centre) : centre;
        const bss_band band = bss_band_for(work->type, lock->centre, lock->width, most);
        if (band.decimation <= lock->band.decimation) {
            tuned.groups = bss_group_channels(spectra);
            return tuned;
        }
        lock->band = band;
    }
}

static void probe_untuned(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch)
{
    bss_lock untuned = *lock;
    untuned.band = BSS_WHOLE_BAND;
    untuned.model.noise = 0;
    stretch.frames = bss_min(stretch.frames, BSS_JUDGED_FRAMES);
    const bss_signals view = bss_view_of(work, &untuned, stretch);
    bss_probe_run(work->probe, &untuned.model, &view, 1);
}

/* Gaussian noise of variance v keeps a signal's Fisher information under 1 / v. At the full rate
 * that sees through the skirts of hard keying, which pass for a floor. */
static double most_noise(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch)
{
    bss_matrix unmixing;
    bss_model_unmixing(&lock->model, 0, &unmixing);
    /* An untuned fit that knew of no noise has seen these very outputs. */
    const bool is_known = lock->band.decimation == 1;
    const bss_evidence* evidence = &work->probe->evidence;
    if (!is_known) {
        probe_untuned(work, lock, stretch);
    }
    double most = INFINITY;
    for (size_t j = 0; j < lock->model.sources; j++) {
        const double power = is_known ? lock->stats[j].power : bss_output_power(evidence, j);
        const double information =
            is_known ? lock->stats[j].fisher_information : evidence->fisher_information[j];
        most = fmin(most, power / (1 + information) / bss_matrix_row_power(&unmixing, j));
    }
    return most;
}

void bss_measure_wideband_noise(const bss_workspace* work, const bss_occupancy* whole,
                                bss_stretch stretch, bss_lock* lock)
{
    const bss_model* model = &lock->model;
    const double decimation = (double)lock->band.decimation;
    const double density =
        model->noise > 0 ? model->noise * model->noise_crest * decimation : whole->noise_density;
    double noise = model->noise;
    if (density > 0 && (decimation > 1 || noise == 0)) {
        noise = fmax(bss_noise_under(whole->levels, density), noise);
        noise = model->noisy_spares > 0 ? noise : fmin(noise, most_noise(work, lock, stretch));
    }
    lock->wideband_noise = model->noise > 0 ? noise / model->noise : 1;
    lock->unseen_noise = noise;
}
