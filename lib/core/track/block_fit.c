/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/block_fit.h"

#include "base/numbers.h"
#include "track/fit.h"

struct bss_block_fitter {
    bss_workspace work;
    bss_lock lock;
};

bss_block_fitter* bss_block_fitter_take(bss_arena* arena, bss_sample_type type, size_t channels)
{
    bss_block_fitter* self = BSS_TAKE(arena, bss_block_fitter, 1);
    if (self) {
        bss_workspace_take(&self->work, arena, type, channels, BSS_MOST_BLOCK_FRAMES, 0, 0,
                           (bss_cues){true, false, bss_density_defaults()});
    }
    return arena->failed ? NULL : self;
}

bss_block_fit bss_fit_block(bss_block_fitter* fitter, const bss_signals* block,
                            bss_block_request request)
{
    bss_lock* lock = &fitter->lock;
    const bss_window window = {.in = bss_read(block),
                               .frames = bss_min(block->frames, BSS_MOST_BLOCK_FRAMES)};
    *lock = (bss_lock){.span = BSS_SHORT_SPAN, .band = BSS_WHOLE_BAND};
    lock->noise = request.noise ? bss_noise_shape_of(request.noise) : bss_white_noise(block->count);
    const double noise = lock->noise.is_known
                             ? exp(bss_matrix_log_determinant(request.noise) / (double)block->count)
                             : 0;
    for (size_t c = 0; c < block->count; c++) {
        lock->live.at[lock->live.count++] = c;
    }
    bss_fit(&fitter->work,
            (bss_fit_request){
                .sources = request.sources, .exactly = request.sources > 0, .noise = noise},
            (bss_stretch){&window, 0, window.frames}, lock);
    bss_block_fit fit = {.sources = lock->model.sources,
                         .noise = bss_lock_channel_noise(lock),
                         .dependent = bss_lock_is_outnumbered(lock) || bss_lock_is_wrong(lock)};
    double shares[BSS_MAX_CHANNELS];
    bss_lock_mixing(lock, lock->alignment.epoch, &fit.mixing);
    bss_lock_combiner(lock, lock->alignment.epoch, NULL, &fit.unmixing, shares);
    for (size_t j = 0; j < fit.sources; j++) {
        fit.sinr_db[j] = -10 * log10(bss_lock_impurity(lock, block->type, j, shares[j]));
    }
    return fit;
}
