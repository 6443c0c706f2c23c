/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/calibrator.h"

#include "array/examination.h"
#include "array/health.h"
#include "base/numbers.h"

#include <float.h>
#include <string.h>

enum {
    /* Blocks. */
    LONGEST_REST = 7,
    LONGEST_FREE_REST = 3, /* for channels with clocks of their own */
    MOST_ROUNDS = 4,       /* on one block */
};

size_t bss_calibrator_history(size_t most_delay, size_t length)
{
    const size_t block = length > 2 * (size_t)BSS_LONGEST_BLOCK ? BSS_SEARCH_FRAMES : 0;
    return most_delay + block + BSS_DRIFT_FRAMES;
}

void bss_calibrator_init(bss_calibrator* calibrator, bss_arena* arena, const bss_viewer* viewer,
                         size_t most_delay, size_t length, bss_listener listener)
{
    const size_t channels = viewer->aligner.scratch.count;
    const size_t block = bss_max(bss_next_power_of_two(bss_min(length, BSS_LONGEST_BLOCK) + 1) / 2,
                                 BSS_SHORTEST_BLOCK);
    calibrator->longest_block = block;
    calibrator->searcher =
        bss_searcher_take(arena, viewer, bss_min(block, BSS_SEARCH_FRAMES), most_delay);
    calibrator->analyser = bss_block_analyser_take(arena, viewer, block);
    calibrator->fitter = bss_delay_fitter_take(arena, channels, block / BSS_SUBBAND_BINS);
    bss_clock_follower_init(&calibrator->clocks, arena, channels, block / BSS_SUBBAND_BINS);
    bss_clock_follower_init(&calibrator->probe, arena, channels,
                            block / BSS_SUBBAND_BINS / BSS_CLOCK_PROBES);
    calibrator->slipper = (bss_slipper){channels, most_delay, .listener = listener};
    bss_calibrator_restart(calibrator, 0);
}

void bss_calibrator_restart(bss_calibrator* calibrator, double frame)
{
    calibrator->next_block = frame;
    calibrator->wanted_to = 0;
    calibrator->rest = calibrator->rested = 0;
    calibrator->unsettled = 1;
    calibrator->searches = calibrator->prompted_searches = (bss_backoff){-INFINITY, 0};
    calibrator->loudness = 0;
    calibrator->whole_loudness = INFINITY;
    calibrator->had_signal = calibrator->was_whole = calibrator->has_probed = false;
    calibrator->groups.count = 0;
    calibrator->evidence.blocks = calibrator->evidence.relied_on = 0;
    memset(calibrator->evidence.trends, 0, sizeof calibrator->evidence.trends);
    memset(calibrator->lost, 0, sizeof calibrator->lost);
    bss_forget_earlier_block(&calibrator->clocks);
}

static void plan_rest(const bss_examination* exam)
{
    bss_calibrator* self = exam->self;
    size_t longest = LONGEST_REST;
    for (size_t row = 0; row < exam->task->live.count; row++) {
        const bss_channel_offsets* offsets = &exam->alignment->channel[exam->task->live.at[row]];
        longest = offsets->drift != 0 || offsets->rate != 0 ? LONGEST_FREE_REST : longest;
    }
    self->unsettled -= self->unsettled > 0 && self->had_signal;
    self->rest = bss_min(self->rest, self->unsettled > 0 ? !self->had_signal : longest);
    self->was_right |= self->was_whole && self->had_signal && !exam->has_jumped;
    self->rested = 0;
    self->loudness = exam->loudness;
}

bool bss_calibrator_is_due(const bss_calibrator* calibrator, const bss_calibration* task)
{
    const bss_window* window = task->window;
    const size_t block = bss_min(task->block, calibrator->longest_block) * task->band.decimation;
    return (double)(window->position + window->frames) >=
           (window->last ? calibrator->next_block
                         : fmax(calibrator->next_block + (double)block, calibrator->wanted_to));
}

bool bss_calibrate(bss_calibrator* calibrator, const bss_calibration* task,
                   bss_alignment* alignment)
{
    bss_calibrator* self = calibrator;
    const double position = (double)task->window->position;
    bool has_jumped = false;
    self->held_to = 0;
    self->next_block =
        fmax(self->next_block, position - (double)(task->block * task->band.decimation));
    bss_examination exam = {self, task, .alignment = alignment};
    while (task->live.count > 1 && !(task->once && self->unsettled == 0) &&
           bss_place_block(&exam, self->next_block)) {
        /* Only the first block may lie before where it was due, to do with what there is. */
        if (position + (double)exam.block.offset < self->next_block && self->groups.count > 0) {
            break;
        }
        const bool rests = self->rested < self->rest;
        exam.loudness = rests && self->had_signal
                            ? 0
                            : bss_loudness(&self->analyser.viewer->aligner, alignment,
                                           task->live.at[0], exam.block);
        exam.has_searched = exam.has_jumped = false;
        if (rests && exam.loudness <= BSS_TOTAL_RISE * self->loudness) {
            self->rested++;
        } else {
            for (int round = 0; round < MOST_ROUNDS && !bss_examine(&exam); round++) {
                bss_note_jump(&exam);
                bss_forget_earlier_block(&self->clocks);
                self->evidence = (bss_delay_evidence){.relied_on = DBL_MIN};
                if (!bss_place_block(&exam, position + (double)exam.block.offset)) {
                    return true;
                }
            }
            has_jumped |= exam.has_jumped;
            if (self->wanted_to > 0) {
                break;
            }
            plan_rest(&exam);
        }
        self->next_block = fmax(self->next_block,
                                position + (double)exam.block.offset + (double)exam.block.frames);
    }
    return has_jumped;
}

bool bss_calibrator_keep_step(bss_calibrator* calibrator, const bss_window* window,
                              bss_alignment* alignment)
{
    bss_calibrator* self = calibrator;
    if (window->break_at != UINT64_MAX && (double)window->break_at > self->broken_at) {
        bss_calibrator_restart(self, self->broken_at = (double)window->break_at);
        self->groups.count = 1;
    }
    bool slipped = bss_slip(&self->slipper, window, alignment);
    for (size_t c = 1; c < self->slipper.channels && self->broken_at > 0; c++) {
        if (self->lost[c] &&
            (double)window->position < self->broken_at + BSS_LONGEST_SEARCH_BACKOFF &&
            bss_undo_slips(&self->slipper, window, c, alignment)) {
            bss_calibrator_restart(self, fmax(self->broken_at, (double)window->position));
            slipped = true;
        }
    }
    return slipped;
}
