/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/observe.h"

#include "track/tracker.h"

void bss_observe_channels(bss_supervisor* supervisor, bss_stretch stretch, bss_lock* lock)
{
    const bss_workspace* work = &supervisor->work;
    const bss_signals window =
        bss_signals_view(work->type, stretch.window->in, work->channels, stretch.window->frames);
    const bss_signals raw =
        bss_signals_part(&window, bss_min((size_t)stretch.offset, window.frames), stretch.frames);
    bss_observe_offsets(&supervisor->dc, work->estimator.samples, &raw);
    for (size_t c = 0; c < work->channels; c++) {
        lock->alignment.channel[c].dc = supervisor->dc.found ? supervisor->dc.mean[c] : 0;
        supervisor->health[c].clipping =
            bss_is_clipping(&work->viewer.aligner, raw.at[c], raw.frames);
    }
}

/* Whatever gets into a sharp output blunts it: an echo, a delay, another source. So while each is
 * as sharp as it was, there is no need to look for those. */
static bool is_as_sharp(const bss_lock* lock, const bss_evidence* evidence)
{
    static const double least_share = 0.8; /* of the Fisher information: 1 dB of SINR */
    bool as_sharp = bss_densities_suffice(evidence) && !lock->model.moving;
    for (size_t j = 0; j < evidence->sources; j++) {
        as_sharp &=
            lock->delays[j].value == 0 &&
            evidence->fisher_information[j] > least_share * lock->stats[j].fisher_information;
    }
    return as_sharp;
}

bss_lock_verdict bss_track_stretch(bss_supervisor* self, bss_lock* lock, bss_stretch stretch,
                                   bool may_lose)
{
    /* A whole recording fitted at once is meant to have one matrix. */
    static const double batch_patience = 4;
    bss_workspace* work = &self->work;
    const double waited = bss_middle_of(stretch) - lock->alignment.epoch;
    const double patience = self->exactly && self->phase == BSS_ACQUIRING ? batch_patience : 1;
    bss_errors errors;
    bss_quality quality = {.noise = 0};
    bss_track_predict(lock, bss_middle_of(stretch));
    const bss_signals view = bss_view_of(work, lock, stretch);
    bss_probe_run(work->probe, &lock->model, &view, lock->band.decimation);
    bss_measure_errors(work->probe, lock, &errors);
    const bool is_glance = lock->span == BSS_LONG_SPAN && is_as_sharp(lock, &work->probe->evidence);
    if (!is_glance) {
        bss_assess(&work->assessor, work->probe, &lock->model, &quality);
    }
    if (may_lose && bss_lock_is_lost(lock, &work->probe->evidence, &errors, &quality)) {
        return BSS_LOST;
    }
    if (!is_glance) {
        bss_measure_delays(work->probe, lock, &errors);
    }
    const bool surprised = bss_track_update(lock, work->probe, &errors, waited, patience);
    if (is_glance) {
        bss_lock_average_sources(lock, &work->probe->evidence, errors.variance);
    } else {
        bss_lock_average(lock, &work->probe->evidence, &quality, errors.variance);
    }
    return surprised ? BSS_SURPRISED : BSS_CALM;
}

bool bss_any_channel_has_changed(const bss_supervisor* self, const bss_lock* lock,
                                 const bss_window* window, size_t from)
{
    const bss_stretch checked = {window, (ptrdiff_t)from, BSS_CHECK_SAMPLES};
    bool changed = false;
    for (size_t c = 0; c < self->work.channels; c++) {
        changed |= bss_channel_has_changed(&self->work.viewer.aligner, &lock->alignment, checked, c,
                                           &self->health[c]);
    }
    return changed;
}

void bss_measured_up_to(bss_supervisor* self, const bss_lock* lock, uint64_t first, uint64_t end)
{
    self->next_measurement = self->next_source_check = end;
    self->next_check = lock->band.decimation > 1 ? bss_min(first + BSS_CHECK_SAMPLES, end) : end;
}
