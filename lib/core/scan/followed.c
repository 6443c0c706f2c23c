/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/followed.h"

#include "base/numbers.h"

#include <string.h>

static int64_t first_kept(const bss_followed* followed)
{
    return followed->survey->block.first - (int64_t)followed->survey->waterfall.hop;
}

static size_t frames_kept(const bss_followed* followed, const bss_lane* lane)
{
    const bss_survey_shape shape = followed->survey->shape;
    return (bss_block_frames(shape) + shape.bins) / (size_t)lane->decimation +
           bss_lane_most_ahead(lane);
}

/* An output keeps its port for as long as its lane is busy, even through silence. */
static void keep(void* state, bss_lane* lane, size_t output)
{
    bss_followed* followed = state;
    const size_t index = (size_t)(lane - followed->movers.lanes);
    const bss_piece* piece = &lane->outputs[output].piece;
    float complex* kept = (float complex*)followed->kept[index].at[output];
    bss_caller* caller = &followed->callers[index * BSS_MAX_SOURCES + output];
    if (caller->time.end != BSS_STILL_ON) {
        *caller = (bss_caller){.wanted = true,
                               .moves = true,
                               .id = followed->survey->tracks.begun++,
                               .transmitter = piece->transmitter,
                               .time = {piece->start, BSS_STILL_ON},
                               .port = BSS_NO_PORT};
        memset(kept, 0, frames_kept(followed, lane) * sizeof *kept);
    }
    caller->who = (bss_identity){piece->signature, piece->offset, piece->bandwidth, piece->power};
    memcpy(kept + (piece->time.first - first_kept(followed)) / lane->decimation, piece->samples,
           (size_t)(bss_span_length(piece->time) / lane->decimation) * sizeof *kept);
}

void bss_followed_init(bss_followed* followed, bss_arena* arena, bss_band_survey* survey,
                       bss_caller* callers)
{
    const size_t antennas = survey->waterfall.antennas;
    followed->survey = survey;
    followed->callers = callers;
    bss_movers_init(&followed->movers, arena, antennas, survey->shape,
                    &(bss_lane_outlet){keep, followed, true});
    for (size_t i = 0; i < followed->movers.lane_count; i++) {
        const size_t frames = bss_block_frames(survey->shape) + survey->shape.bins +
                              bss_lane_most_ahead(&followed->movers.lanes[i]);
        followed->kept[i] = bss_signals_take(arena, BSS_COMPLEX, antennas, frames);
    }
}

void bss_followed_advance(bss_followed* followed)
{
    bss_band_survey* survey = followed->survey;
    const size_t count = followed->movers.lane_count * BSS_MAX_SOURCES;
    for (size_t i = 0; i < count; i++) {
        const bss_lane* lane = &followed->movers.lanes[i / BSS_MAX_SOURCES];
        if (followed->callers[i].time.end == BSS_STILL_ON) {
            float complex* kept =
                (float complex*)followed->kept[i / BSS_MAX_SOURCES].at[i % BSS_MAX_SOURCES];
            const size_t gone = bss_block_frames(survey->shape) / (size_t)lane->decimation;
            const size_t left = frames_kept(followed, lane) - gone;
            memmove(kept, kept + gone, left * sizeof *kept);
            memset(kept + left, 0, gone * sizeof *kept);
        }
    }
    bss_movers_deliver(&followed->movers, survey);
    for (size_t i = 0; i < count; i++) {
        const bss_lane* lane = &followed->movers.lanes[i / BSS_MAX_SOURCES];
        bss_caller* caller = &followed->callers[i];
        if (caller->time.end == BSS_STILL_ON && !lane->busy) {
            const int64_t end = lane->origin + lane->done * lane->decimation;
            caller->time.end = (int64_t)bss_clamp((double)end, (double)survey->block.first + 1,
                                                  (double)survey->block.end);
        }
        caller->wanted = survey->low <= caller->who.offset && caller->who.offset <= survey->high;
        caller->is_on = bss_spans_meet(caller->time, survey->block);
    }
}

bss_span bss_followed_rows(const bss_followed* followed, size_t caller,
                           const bss_transforms* transforms, float complex* rows)
{
    const bss_band_survey* survey = followed->survey;
    const bss_lane* lane = &followed->movers.lanes[caller / BSS_MAX_SOURCES];
    const size_t size = bss_slice_size(lane->slice);
    const size_t count = survey->shape.rows + 1;
    bss_stft_analyse(bss_transform(transforms, size), BSS_COMPLEX,
                     followed->kept[caller / BSS_MAX_SOURCES].at[caller % BSS_MAX_SOURCES],
                     size / 2, count, rows);
    const float gain = sqrtf((float)lane->decimation);
    for (size_t i = 0; i < count * size; i++) {
        rows[i] *= gain;
    }
    return lane->slice;
}

const bss_piece* bss_followed_piece(const bss_followed* followed, size_t caller)
{
    return &followed->movers.lanes[caller / BSS_MAX_SOURCES]
                .outputs[caller % BSS_MAX_SOURCES]
                .piece;
}
