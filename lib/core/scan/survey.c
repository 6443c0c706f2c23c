/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/survey.h"

#include "base/numbers.h"
#include "math/gaps.h"
#include "scan/bands.h"
#include "scan/findings.h"

enum { LEAST_BINS = 64, LEAST_BLOCK_ROWS = 16 };
enum { PADDING_SPREAD = 16 }; /* samples before it that a fractional delay has dimmed */

bss_survey_shape bss_survey_shape_within(double lag)
{
    bss_survey_shape shape = {BSS_MOST_BINS, BSS_MOST_BLOCK_ROWS};
    while ((double)bss_survey_lag(shape) > lag &&
           (shape.bins > LEAST_BINS || shape.rows > LEAST_BLOCK_ROWS)) {
        shape = shape.rows > LEAST_BLOCK_ROWS
                    ? (bss_survey_shape){shape.bins, shape.rows - BSS_TILE_ROWS}
                    : (bss_survey_shape){shape.bins / 2, BSS_MOST_BLOCK_ROWS};
    }
    return shape;
}

void bss_band_survey_init(bss_band_survey* survey, bss_arena* arena, size_t antennas,
                          bss_survey_shape shape, bss_workers* workers)
{
    const size_t depth = BSS_OCCUPANCY_BLOCKS * BSS_MOST_BLOCK_ROWS + 1;
    *survey = (bss_band_survey){
        .shape = shape,
        .waterfall = bss_waterfall_take(arena, antennas, shape.bins, depth, workers),
        .floor = bss_floor_take(arena, antennas, shape.bins),
        .occupancy = bss_occupancy_take(arena, shape.bins),
        .tracks = bss_tracks_take(arena, antennas, shape.bins),
        .tuned = bss_signals_take(arena, BSS_COMPLEX, antennas, (depth + 1) * shape.bins / 2),
        .held = BSS_TAKE(arena, bool, shape.bins)};
    survey->finder = bss_finder_take(arena, survey);
    bss_band_survey_select(survey, 0, 0);
}

void bss_band_survey_restart(bss_band_survey* survey, bss_survey_shape shape)
{
    survey->shape = shape;
    survey->input = survey->filled = (bss_span){0, BSS_STILL_ON};
    survey->block = (bss_span){0, 0};
    survey->marked = 0;

    survey->occupancy.bins = survey->tracks.bins = shape.bins;
    bss_waterfall_restart(&survey->waterfall, shape.bins);
    bss_floor_restart(&survey->floor, shape.bins);
    bss_tracks_forget(&survey->tracks, BSS_STILL_ON);
}

void bss_band_survey_select(bss_band_survey* survey, double offset, double bandwidth)
{
    const double reach = bandwidth > 0 ? bandwidth / 2 : 1;
    survey->low = offset - reach;
    survey->high = offset + reach;
}

bool bss_band_survey_wants(const bss_band_survey* survey, const bss_track* track)
{
    const double centre = bss_band_survey_offset(survey, bss_track_centre(track));
    return !track->is_echo && survey->low <= centre && centre <= survey->high;
}

static int64_t next_block(const bss_band_survey* survey)
{
    return survey->block.end / (int64_t)bss_block_frames(survey->shape);
}

void bss_band_survey_mark_break(bss_band_survey* survey)
{
    bss_floor_restart(&survey->floor, survey->shape.bins);
}

/* Returns whether the window is complete. */
static bool feed(bss_band_survey* survey, const bss_reel* reel, bool all)
{
    bss_waterfall* waterfall = &survey->waterfall;
    const int64_t end =
        (next_block(survey) + BSS_BLOCKS_AHEAD + 1) * (int64_t)survey->shape.rows + 1;
    const int64_t known = all ? end : reel->known.end / (int64_t)waterfall->hop;
    bss_waterfall_add(waterfall, reel, known < end ? known : end);
    return waterfall->rows >= end;
}

void bss_band_survey_cover(bss_band_survey* survey, bss_coverage coverage, uint64_t origin)
{
    const int64_t first = (int64_t)(coverage.first - origin);
    const bss_span whole = {
        coverage.first > 0 && first > 0 ? (int64_t)bss_round_up(first, survey->waterfall.hop) : 0,
        coverage.end > 0 ? (int64_t)(coverage.end - origin) : BSS_STILL_ON};
    survey->filled = bss_span_overlap(survey->filled, whole);
    survey->edge = coverage.edge;
}

/* What lies between the gaps at the two ends. */
static bss_extent unpadded(const float* samples, ptrdiff_t length)
{
    const bss_extent all = {0, length};
    bss_extent live = all;
    for (bss_extent gap = {0, 0}; gap.end < length;) {
        gap = bss_find_gap(samples, BSS_COMPLEX, all, (bss_extent){gap.end, length}, false);
        live.first = gap.first == 0 ? gap.end : live.first;
        live.end = gap.end == length ? gap.first : live.end;
    }
    return live;
}

void bss_band_survey_find_padding(bss_band_survey* survey, const bss_reel* reel)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const int64_t length = bss_span_length(reel->known);
    const bool begins = reel->known.first == survey->input.first;
    const bool ends = reel->known.end == survey->input.end;
    for (size_t c = 0; c < reel->ring.count && (begins || ends); c++) {
        bss_extent live = unpadded(reel->ring.at[c], length);
        live = (bss_extent){begins ? live.first : 0, ends ? live.end : length};
        /* Mostly zeros are a dead antenna. */
        if (2 * (live.end - live.first) > length) {
            const int64_t first =
                live.first > 0 ? reel->known.first + (live.first / hop + 1) * hop : 0;
            const int64_t end =
                live.end < length ? reel->known.first + live.end - PADDING_SPREAD : BSS_STILL_ON;
            survey->filled = bss_span_overlap(survey->filled, (bss_span){first, end});
        }
    }
}

bss_span bss_band_survey_common(const bss_band_survey* survey)
{
    return bss_span_overlap(survey->input, survey->filled);
}

bss_span bss_band_survey_bins(const bss_band_survey* survey)
{
    const int64_t edge = (int64_t)(survey->edge * (double)survey->shape.bins);
    return (bss_span){survey->one_sided ? (int64_t)survey->waterfall.hop : edge,
                      (int64_t)survey->shape.bins - edge};
}

void bss_band_survey_realign(bss_band_survey* survey, const double* changes)
{
    for (size_t c = 0; c < survey->waterfall.antennas; c++) {
        for (size_t i = 0; i < survey->tracks.count; i++) {
            bss_track* track = &survey->tracks.at[i];
            const double offset = bss_band_survey_offset(survey, bss_track_centre(track));
            track->belief.signature.at[c] *= bss_phasor(BSS_TWO_PI * offset * changes[c]);
            bss_matrix_zero(&track->belief.information, survey->waterfall.antennas,
                            survey->waterfall.antennas);
        }
    }
    const int64_t block = next_block(survey);
    survey->marked = block > 0 ? block - 1 : 0;
    survey->waterfall.rows = survey->marked * (int64_t)survey->shape.rows + (survey->marked > 0);
}

bool bss_band_survey_advance(bss_band_survey* survey, const bss_reel* reel, bool all)
{
    const int64_t block = next_block(survey);
    const int64_t frames = (int64_t)bss_block_frames(survey->shape);
    if (!feed(survey, reel, all)) {
        return false;
    }
    bss_detect_bands(survey, block);
    survey->block = (bss_span){block * frames, (block + 1) * frames};
    bss_tracks_forget(&survey->tracks, survey->block.first - frames);
    if (!survey->frozen) {
        bss_resolve_bands(survey->finder, survey, block);
    }
    return true;
}

double bss_band_survey_signature(const bss_band_survey* survey, const bss_track* track,
                                 bss_signature* signature)
{
    const size_t antennas = survey->waterfall.antennas;
    const double complex turn = bss_phasor(-carg(track->belief.signature.at[0]));
    for (size_t c = 0; c < antennas; c++) {
        signature->at[c] = track->belief.signature.at[c] * turn / survey->floor.gain[c];
    }
    signature->at[0] = creal(signature->at[0]);
    return bss_signature_normalise(signature, antennas) * track->power /
           (double)(antennas * survey->shape.bins);
}
