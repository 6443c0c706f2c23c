/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/renderer.h"

#include "base/numbers.h"

#include <string.h>

/* A gain that must change does so by this much a block. */
static const double LEVEL_STEP = 1.1;
static const double FIDELITY_FORGETTING = 0.8; /* a block */

typedef struct {
    bss_renderer* renderer;
    const bss_switchboard* board;
    const bss_followed* followed;
    float* const* out;
    size_t frames;
} rendering;

void bss_renderer_init(bss_renderer* renderer, bss_arena* arena, const bss_band_survey* survey)
{
    renderer->survey = survey;
    for (size_t i = 0; i < bss_workers_threads(survey->waterfall.workers); i++) {
        renderer->scratch[i] = (bss_render_scratch){
            bss_combiner_take(arena, survey, i), BSS_TAKE(arena, float complex, survey->shape.bins),
            BSS_TAKE(arena, float complex, survey->shape.bins)};
    }
}

static void set_gain(bss_level* level, const bss_band_survey* survey, const bss_track* track,
                     const bss_port* port, bool is_new)
{
    const double unit = sqrt((double)survey->shape.bins / track->power);
    if (is_new) {
        *level = (bss_level){.gain = unit * port->turn};
    }
    const double power = bss_power(level->gain) / (unit * unit);
    if (fabs(log(power)) > log(BSS_LEVEL_SLACK)) {
        level->gain *= power > 1 ? fmin(1 / LEVEL_STEP, BSS_LEVEL_SLACK / sqrt(power)) : LEVEL_STEP;
    }
}

/* Adds the combiner's rows to an output, at the full rate. They are zero outside `time`. */
static void render(const bss_band_survey* survey, bss_render_scratch* scratch, bss_span slice,
                   bss_span time, float* out)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const bss_span kept = bss_span_overlap(slice, (bss_span){0, 2 * hop});
    const bss_span on = {time.first - survey->block.first, time.end - survey->block.first};
    const bss_stft* transform = bss_transform(scratch->combiner.transforms, survey->shape.bins);
    float complex* sum = scratch->samples;
    memset(scratch->row, 0, 2 * hop * sizeof *sum);
    memset(sum, 0, 2 * hop * sizeof *sum);
    for (int64_t row = on.first / hop; (row - 1) * hop < on.end; row++) {
        const float complex* cells = scratch->combiner.rows + row * bss_slice_size(slice);
        memcpy(scratch->row + kept.first, cells + (kept.first - slice.first),
               bss_span_length(kept) * sizeof *sum);
        bss_stft_synthesise(transform, scratch->row, 1, sum);
        const bss_span done = bss_span_overlap(on, (bss_span){(row - 1) * hop, row * hop});
        if (bss_span_length(done) > 0) {
            scratch->combiner.kernels->add_scaled(BSS_COMPLEX, (float complex*)out + done.first,
                                                  sum + (done.first - (row - 1) * hop), 1,
                                                  bss_span_length(done));
        }
        memcpy(sum, sum + hop, hop * sizeof *sum);
        memset(sum + hop, 0, hop * sizeof *sum);
    }
}

/* Fills the combiner's rows, and returns their slice. */
static bss_span combine_track(const rendering* job, bss_combiner* combiner, size_t index)
{
    const bss_band_survey* survey = job->renderer->survey;
    const bss_track* track = &survey->tracks.at[index];
    const bss_caller* caller = &job->board->callers[index];
    bss_level* level = &job->renderer->levels[index];
    const bss_span slice = bss_slice_around(&survey->waterfall, track->bins);
    set_gain(level, survey, track, &job->board->at[caller->port], caller->connected);
    const bss_fidelity now = bss_combine_track(combiner, survey, track, slice, level->gain);
    level->fidelity.signal = FIDELITY_FORGETTING * level->fidelity.signal + now.signal;
    level->fidelity.error = FIDELITY_FORGETTING * level->fidelity.error + now.error;
    return slice;
}

static void fill_port(void* state, size_t port, size_t thread)
{
    const rendering* job = state;
    const bss_band_survey* survey = job->renderer->survey;
    bss_render_scratch* scratch = &job->renderer->scratch[thread];
    bss_combiner* combiner = &scratch->combiner;
    const bss_span block = {survey->block.first, survey->block.first + (int64_t)job->frames};
    memset(job->out[port], 0, job->frames * sizeof(float complex));
    for (size_t i = 0; i < BSS_MOST_CALLERS; i++) {
        const bss_caller* caller = &job->board->callers[i];
        if (caller->port == (int)port) {
            const bss_span slice = caller->moves
                                       ? bss_followed_rows(job->followed, i - BSS_MOST_TRACKS,
                                                           combiner->transforms, combiner->rows)
                                       : combine_track(job, combiner, i);
            render(survey, scratch, slice,
                   caller->moves ? block : bss_span_overlap(caller->time, block), job->out[port]);
        }
    }
}

void bss_render_ports(bss_renderer* renderer, const bss_switchboard* board,
                      const bss_followed* followed, float* const* out, size_t frames)
{
    bss_run_parts(renderer->survey->waterfall.workers, fill_port,
                  &(rendering){renderer, board, followed, out, frames}, board->count);
}
