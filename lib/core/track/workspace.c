/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/workspace.h"

#include "base/numbers.h"

void bss_workspace_take(bss_workspace* work, bss_arena* arena, bss_sample_type type,
                        size_t channels, size_t length, size_t most_delay, size_t history,
                        bss_cues cues)
{
    const size_t most = bss_max(bss_min(length, BSS_LONG_SPAN), BSS_SHORT_SPAN);
    work->type = type;
    work->channels = channels;
    work->most_delay = most_delay;
    work->viewer = bss_viewer_take(arena, type, channels, most, history);
    work->estimator = bss_subspace_estimator_take(arena, type, channels);
    work->starter = bss_starter_take(arena, type, channels, cues.density);
    work->assessor = bss_assessor_take(arena, type, channels);
    work->probe = bss_probe_take(arena, type, channels, most, cues);
    work->whitened = bss_signals_take(arena, type, channels, most);
}

bss_stretch bss_stretch_of(const bss_workspace* work, const bss_lock* lock,
                           const bss_window* window, ptrdiff_t offset, size_t leeway)
{
    const size_t frames = bss_lock_span(lock);
    const bss_stretch within =
        bss_common_stretch(&lock->alignment, &lock->live, window, offset, frames + leeway);
    return bss_gapless_stretch(&work->viewer.aligner, &lock->alignment, &lock->live, within,
                               frames);
}

bss_signals bss_view_of(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch)
{
    const bss_signals view = bss_view(&work->viewer, &lock->alignment, &lock->live, lock->band,
                                      bss_inner_stretch(lock->band, stretch));
    return lock->noise.is_white ? view
                                : bss_signals_mix(work->estimator.samples, &lock->noise.whitening,
                                                  &view, NULL, &work->whitened);
}
