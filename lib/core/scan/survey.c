/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/survey.h"

#include "base/numbers.h"

#include <string.h>

enum { LEAST_BINS = 64, LEAST_BLOCK_ROWS = 16 };

/* A wide band needs only this many independent samples on either side of the block. */
static const double LOOKS_BEHIND = 256;
static const double LOOKS_AHEAD = 1024;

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
                          bss_survey_shape shape)
{
    const size_t depth = BSS_OCCUPANCY_BLOCKS * shape.rows + 1;
    *survey = (bss_band_survey){
        .shape = shape,
        .waterfall = bss_waterfall_take(arena, antennas, shape.bins, depth),
        .floor = bss_floor_take(arena, antennas, shape.bins),
        .occupancy = bss_occupancy_take(arena, shape.bins),
        .resolver = bss_resolver_take(arena, antennas),
        .profiler = bss_profiler_take(arena),
        .tracks = bss_tracks_take(arena, antennas, shape.bins),
        .input = {0, BSS_STILL_ON},
        .tuned = bss_signals_take(arena, BSS_COMPLEX, antennas, (depth + 1) * shape.bins / 2),
        .sources = bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(bss_source)),
        .findings = BSS_TAKE(arena, bss_finding, BSS_MOST_FINDINGS),
        .held = BSS_TAKE(arena, bool, shape.bins)};
    bss_band_survey_select(survey, 0, 0);
}

void bss_band_survey_select(bss_band_survey* survey, double offset, double bandwidth)
{
    const double bins = (double)survey->shape.bins;
    const double reach = bandwidth > 0 ? bandwidth / 2 : 1;
    survey->low = (offset + 0.5 - reach) * bins;
    survey->high = (offset + 0.5 + reach) * bins;
}

bool bss_band_survey_wants(const bss_band_survey* survey, const bss_track* track)
{
    const double centre = bss_track_centre(track);
    return survey->low <= centre && centre <= survey->high;
}

static int64_t next_block(const bss_band_survey* survey)
{
    return survey->block.end / (int64_t)bss_block_frames(survey->shape);
}

bool bss_band_survey_hungry(const bss_band_survey* survey)
{
    const int64_t rows = (next_block(survey) + BSS_BLOCKS_AHEAD + 1) * (int64_t)survey->shape.rows;
    return survey->waterfall.rows <= rows;
}

/* Without the rows that the input's own start and end cut into, which splatter. */
static bss_span whole_rows(const bss_band_survey* survey, int64_t block)
{
    const int64_t rows = (int64_t)survey->shape.rows;
    const int64_t hop = (int64_t)survey->waterfall.hop;
    return bss_span_overlap((bss_span){block * rows + 1, (block + 1) * rows + 1},
                            (bss_span){survey->input.first / hop + 1, survey->input.end / hop});
}

static void hold_floor(bss_band_survey* survey)
{
    memset(survey->held, 0, survey->shape.bins);
    for (size_t i = 0; i < survey->tracks.count; i++) {
        const bss_track* track = &survey->tracks.at[i];
        if (track->used && track->time.end == BSS_STILL_ON) {
            memset(survey->held + track->bins.first, true, bss_span_length(track->bins));
        }
    }
}

static void detect(bss_band_survey* survey, int64_t end_block)
{
    for (int64_t block = survey->marked; block < end_block; block++) {
        if (bss_span_length(whole_rows(survey, block)) > 0) {
            bss_floor_measure(&survey->floor, &survey->waterfall, whole_rows(survey, block));
        }
    }
    hold_floor(survey);
    bss_floor_update(&survey->floor, survey->held);
    for (; survey->marked < end_block; survey->marked++) {
        bss_occupancy_mark(&survey->occupancy, &survey->waterfall, &survey->floor, survey->marked,
                           whole_rows(survey, survey->marked));
    }
}

static bss_tuned tune(bss_band_survey* survey, const bss_band* band)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const double looks_a_row = band->width / 2;
    const double rows = (double)survey->shape.rows;
    const int64_t behind = (int64_t)fmin(1 + LOOKS_BEHIND / looks_a_row, rows);
    const int64_t ahead = (int64_t)fmin(2 + LOOKS_AHEAD / looks_a_row, BSS_BLOCKS_AHEAD * rows);
    const bss_span window =
        bss_span_overlap(survey->input, (bss_span){survey->block.first - behind * hop,
                                                   survey->block.end + ahead * hop});

    bss_tuned tuned = {.signals = survey->tuned, .bins = band->bins, .origin = window.first};
    tuned.slice = bss_slice_around(&survey->waterfall, band->bins);
    const int64_t size = bss_slice_size(tuned.slice);
    tuned.worth = band->width / (double)size;
    tuned.unit = bss_floor_in(&survey->floor, band->bins) / (double)size;
    tuned.decimation = 2 * hop / size;
    tuned.signals.frames = (size_t)(bss_span_length(window) / tuned.decimation);
    const bss_span used = {window.first / hop, (window.end + hop - 1) / hop + 1};
    for (size_t c = 0; c < tuned.signals.count; c++) {
        tuned.signals.at[c] = (float*)bss_waterfall_tune(
            &survey->waterfall, c, band->bins, used,
            survey->floor.gain[c] / (float)sqrt(tuned.unit), (float complex*)survey->tuned.at[c]);
    }
    return tuned;
}

static bss_finding finding_of(const bss_source* source, const bss_tuned* tuned, size_t step)
{
    const int64_t frames = (int64_t)tuned->signals.frames;
    const size_t points = bss_spectrum_points(tuned->slice);
    bss_finding finding = {.source = source,
                           .bins = tuned->bins,
                           .slice = tuned->slice,
                           .time = {tuned->origin + source->frames.first * tuned->decimation,
                                    tuned->origin + source->frames.end * tuned->decimation},
                           .window = {tuned->origin, tuned->origin + frames * tuned->decimation},
                           .resolution = (int64_t)step * tuned->decimation,
                           .looks = source->heard * tuned->worth};
    for (size_t i = 0; i < points; i++) {
        finding.power +=
            source->spectrum[i] * (double)bss_slice_size(tuned->slice) / (double)points;
    }
    return finding;
}

/* Bands beside the wanted ones count too, or their sidelobes would pass for transmissions. */
static bool matters(const bss_band_survey* survey, const bss_band* band, int64_t block)
{
    const bss_span near = bss_span_widened(band->bins, 2 * bss_span_length(band->bins));
    return (double)near.end > survey->low && (double)near.first < survey->high &&
           (memchr(survey->held + band->bins.first, true, bss_span_length(band->bins)) ||
            bss_occupancy_any(&survey->occupancy, block > 0 ? block - 1 : 0, band->bins) ||
            bss_occupancy_any(&survey->occupancy, block, band->bins) ||
            bss_occupancy_any(&survey->occupancy, block + 1, band->bins));
}

void bss_band_survey_advance(bss_band_survey* survey)
{
    const int64_t block = next_block(survey);
    const int64_t frames = (int64_t)bss_block_frames(survey->shape);
    survey->block = (bss_span){block * frames, (block + 1) * frames};
    bss_tracks_forget(&survey->tracks, survey->block.first - frames);
    detect(survey, block + BSS_BLOCKS_AHEAD + 1);

    bss_band bands[BSS_MOST_BANDS];
    const bss_span blocks = {block > 0 ? block - 1 : 0, survey->marked};
    const size_t count = bss_occupancy_bands(&survey->occupancy, &survey->floor, blocks, bands);
    size_t found = 0;
    for (const bss_band* band = bands; band < bands + count; band++) {
        if (!matters(survey, band, block)) {
            continue;
        }
        const bss_tuned tuned = tune(survey, band);
        if (tuned.signals.frames == 0 || !isfinite(tuned.unit)) {
            continue;
        }
        bss_sources sources = {survey->sources + found, 0, BSS_MOST_FINDINGS - found};
        bss_tracks_expect(&survey->tracks, &tuned, &sources);
        bss_resolve(&survey->resolver, &tuned, &sources);
        bss_measure_spectra(&survey->profiler, &survey->waterfall, &survey->floor, &tuned,
                            &sources);
        for (size_t i = 0; i < sources.count; i++) {
            survey->findings[found++] =
                finding_of(&sources.at[i], &tuned, survey->resolver.changes.step);
        }
    }
    bss_tracks_update(&survey->tracks, survey->findings, found, survey->block);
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
