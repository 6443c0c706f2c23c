/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/survey.h"

#include "base/numbers.h"
#include "detect/plateaus.h"
#include "detect/tones.h"
#include "detect/zero_hertz.h"
#include "math/gaps.h"
#include "scan/edges.h"
#include "scan/kinship.h"

#include <string.h>

enum { LEAST_BINS = 64, LEAST_BLOCK_ROWS = 16, PLATEAU_CELLS = 16384 };
enum { PADDING_SPREAD = 16 }; /* samples before it that a fractional delay has dimmed */

/* A wide band needs only this many independent samples on either side of the block. */
static const double LOOKS_BEHIND = 256;
static const double LOOKS_AHEAD = 1024;
static const double CORE = 0.1;           /* of a track's power, left out on either side */
static const double WHOLE_PASSBAND = 0.9; /* of the noise */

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
    const size_t depth = BSS_OCCUPANCY_BLOCKS * BSS_MOST_BLOCK_ROWS + 1;
    *survey = (bss_band_survey){
        .shape = shape,

        .waterfall = bss_waterfall_take(arena, antennas, shape.bins, depth),
        .floor = bss_floor_take(arena, antennas, shape.bins),
        .occupancy = bss_occupancy_take(arena, shape.bins),
        .resolver = bss_resolver_take(arena, antennas),
        .echo_finder = bss_echo_finder_take(arena),
        .profiler = bss_profiler_take(arena),
        .tracks = bss_tracks_take(arena, antennas, shape.bins),

        .tuned = bss_signals_take(arena, BSS_COMPLEX, antennas, (depth + 1) * shape.bins / 2),
        .sources = bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(bss_source)),
        .findings = BSS_TAKE(arena, bss_finding, BSS_MOST_FINDINGS),
        .held = BSS_TAKE(arena, bool, shape.bins)};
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
    const int64_t last = (next_block(survey) + BSS_BLOCKS_AHEAD + 1) * (int64_t)survey->shape.rows;
    while (waterfall->rows <= last && (all || bss_waterfall_need(waterfall) <= reel->known.end)) {
        bss_waterfall_add(waterfall, reel);
    }
    return waterfall->rows > last;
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

/* Without the rows that the input's own start and end cut into, which splatter. */
static bss_span whole_rows(const bss_band_survey* survey, int64_t block)
{
    const int64_t rows = (int64_t)survey->shape.rows;
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const bss_span input = bss_band_survey_common(survey);
    return bss_span_overlap((bss_span){block * rows + 1, (block + 1) * rows + 1},
                            (bss_span){input.first / hop + 1, input.end / hop});
}

static bss_span all_bins(const bss_band_survey* survey)
{
    const int64_t edge = (int64_t)(survey->edge * (double)survey->shape.bins);
    return (bss_span){survey->one_sided ? (int64_t)survey->waterfall.hop : edge,
                      (int64_t)survey->shape.bins - edge};
}

/* On one antenna, a rise of the receiver's gain looks like a transmission that fills the passband.
 */
static bool may_be_noise(const bss_band_survey* survey, const bss_track* track)
{

    return survey->tracks.antennas == 1 &&
           bss_floor_in(&survey->floor, track->bins) >
               WHOLE_PASSBAND * bss_floor_in(&survey->floor, all_bins(survey));
}

static void hold_floor(bss_band_survey* survey)
{
    memset(survey->held, 0, survey->shape.bins);
    for (size_t i = 0; i < survey->tracks.count; i++) {
        const bss_track* track = &survey->tracks.at[i];
        if (track->used && track->time.end == BSS_STILL_ON && !may_be_noise(survey, track)) {
            memset(survey->held + track->bins.first, true, bss_span_length(track->bins));
        }
    }
}

static void measure_floor(bss_band_survey* survey, int64_t end_block)
{
    bss_floor* floor = &survey->floor;
    double ratios[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < floor->antennas; c++) {
        ratios[c] = 1 / floor->gain[c];
    }
    for (int64_t block = survey->marked; block < end_block; block++) {
        if (bss_span_length(whole_rows(survey, block)) > 0) {
            bss_floor_measure(floor, &survey->waterfall, whole_rows(survey, block));
        }
    }
    for (size_t c = 0; c < floor->antennas; c++) {
        ratios[c] *= floor->gain[c];
    }
    bss_tracks_regain(&survey->tracks, ratios);
}

static void detect(bss_band_survey* survey, int64_t end_block)
{
    const bss_span fresh = {survey->marked > 0 ? survey->marked * (int64_t)survey->shape.rows + 1
                                               : 0,
                            survey->waterfall.rows};
    const double noise = survey->marked > 0 ? survey->floor.power[survey->waterfall.hop] : 0;
    for (int64_t block = survey->marked; block < end_block; block++) {
        if (bss_span_length(whole_rows(survey, block)) > 0) {
            bss_learn_dc(&survey->waterfall, whole_rows(survey, block), noise, survey->one_sided);
        }
    }
    bss_remove_dc(&survey->waterfall, fresh);
    measure_floor(survey, end_block);
    bss_waterfall_weigh(&survey->waterfall, survey->floor.gain, fresh);
    hold_floor(survey);
    bss_floor_update(&survey->floor, survey->held);
    /* Rarely while nothing is on, but always before the floor has forgotten the last time. */
    const bool busy = survey->tracks.count > 0;
    if (survey->marked == 0 || survey->floor.blocks % (busy ? 2 : BSS_FLOOR_MEMORY - 2) == 0) {
        const int64_t end = whole_rows(survey, end_block - 1).end;
        const bss_span rows = {end - 2 - PLATEAU_CELLS / (int64_t)survey->shape.bins, end};
        bss_examine_plateaus(
            &survey->floor, &survey->waterfall,
            bss_span_overlap(rows, (bss_span){whole_rows(survey, next_block(survey)).first, end}),
            &survey->tuned);
    }
    for (; survey->marked < end_block; survey->marked++) {
        bss_occupancy_mark(&survey->occupancy, &survey->waterfall, &survey->floor, survey->marked,
                           whole_rows(survey, survey->marked));
    }
}

/* Whether a transmission that is on has its core in both bands, and is a good part of what is
 * there. */
static bool are_one_track(const bss_tracks* tracks, bss_span lower, bss_span upper, int64_t now)
{
    const bss_span both = bss_span_hull(lower, upper);
    double all = 0;
    double across = 0;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (track->used && track->time.end > now && bss_spans_meet(track->bins, both)) {
            const double power = bss_track_power_in(track, both);
            const bool is_across = bss_track_quantile(track, CORE) < (double)lower.end - 1 &&
                                   bss_track_quantile(track, 1 - CORE) > (double)upper.first;
            all += power;
            across += is_across ? power : 0;
        }
    }
    return across > all / 2;
}

static void join_known_bands(bss_band_survey* survey)
{
    bss_occupied_band* bands = survey->bands;
    size_t kept = 0;
    for (size_t i = 0; i < survey->band_count; i++) {
        if (kept > 0 && are_one_track(&survey->tracks, bands[kept - 1].bins, bands[i].bins,
                                      survey->block.end)) {
            bands[kept - 1] = bss_occupancy_join(&survey->occupancy, &survey->floor,
                                                 bands[kept - 1].bins, bands[i].bins);
        } else {
            bands[kept++] = bands[i];
        }
    }
    survey->band_count = kept;
}

static void find_bands(bss_band_survey* survey, int64_t block)
{
    const bss_span blocks = {block > 0 ? block - 1 : 0, survey->marked};
    survey->band_count = bss_occupancy_bands(&survey->occupancy, &survey->floor, blocks,
                                             all_bins(survey), survey->bands);
    const bss_span rows = {whole_rows(survey, blocks.first).first,
                           whole_rows(survey, blocks.end - 1).end};
    join_known_bands(survey);
    survey->band_count =
        bss_join_sidebands(&survey->occupancy, &survey->floor, survey->bands, survey->band_count);
    survey->band_count = bss_join_tones(&survey->occupancy, &survey->waterfall, &survey->floor,
                                        rows, survey->bands, survey->band_count);
    survey->band_count =
        bss_join_skirts(&survey->occupancy, &survey->floor, survey->bands, survey->band_count);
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

static bss_tuned tune(bss_band_survey* survey, const bss_occupied_band* band)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const double looks_a_row = band->width / 2;
    const double rows = (double)survey->shape.rows;
    const int64_t behind = (int64_t)fmin(1 + LOOKS_BEHIND / looks_a_row, rows);
    const int64_t ahead = (int64_t)fmin(2 + LOOKS_AHEAD / looks_a_row, BSS_BLOCKS_AHEAD * rows);
    const bss_span window = bss_span_overlap(
        bss_band_survey_common(survey),
        (bss_span){survey->block.first - behind * hop, survey->block.end + ahead * hop});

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
static bool matters(const bss_band_survey* survey, const bss_occupied_band* band, int64_t block)
{
    const bss_span near = bss_span_widened(band->bins, 2 * bss_span_length(band->bins));
    return bss_band_survey_offset(survey, (double)near.end) > survey->low &&
           bss_band_survey_offset(survey, (double)near.first) < survey->high &&
           (memchr(survey->held + band->bins.first, true, bss_span_length(band->bins)) ||
            bss_occupancy_any(&survey->occupancy, block > 0 ? block - 1 : 0, band->bins) ||
            bss_occupancy_any(&survey->occupancy, block, band->bins) ||
            bss_occupancy_any(&survey->occupancy, block + 1, band->bins));
}

/* Adds the band's findings after the first `found`, and returns how many it has. */
static size_t resolve(bss_band_survey* survey, const bss_occupied_band* band, size_t found)
{
    bss_tuned tuned = tune(survey, band);
    if (tuned.signals.frames == 0 || !isfinite(tuned.unit)) {
        return 0;
    }
    /* Dense traffic leaves no tile of the waterfall quiet, but its lulls show the true floor. */
    bss_changes* changes = &survey->resolver.changes;
    bss_changes_find(changes, &tuned.signals, tuned.worth);
    const double lull = bss_changes_lull(changes, tuned.signals.count, tuned.worth);
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const bss_span rows = {tuned.origin / hop + 1,
                           (tuned.origin + (int64_t)tuned.signals.frames * tuned.decimation) / hop};
    if (lull < 1 && !bss_waterfall_has_gap(&survey->waterfall, rows)) {
        const double mean =
            bss_floor_in(&survey->floor, band->bins) / (double)bss_span_length(band->bins);
        bss_floor_cap(&survey->floor, band->bins, (float)(lull * mean));
        tuned = tune(survey, band);
        bss_changes_find(changes, &tuned.signals, tuned.worth);
    }
    bss_sources sources = {survey->sources + found, 0, BSS_MOST_FINDINGS - found, BSS_STILL};
    bss_tracks_expect(&survey->tracks, &tuned, &sources);
    bss_resolve(&survey->resolver, &tuned, &sources);
    bss_find_echoes(&survey->echo_finder, &survey->waterfall, &tuned, &sources);
    bss_measure_spectra(&survey->profiler, &survey->waterfall, &survey->floor, &tuned, &sources);
    if (tuned.signals.count == 1 && bss_join_by_spectrum(&sources, &tuned)) {
        bss_measure_spectra(&survey->profiler, &survey->waterfall, &survey->floor, &tuned,
                            &sources);
    }
    if (tuned.signals.count == 1) {
        bss_hold_back_covered(&sources, &tuned);
    }
    for (size_t i = 0; i < sources.count; i++) {
        survey->findings[found + i] =
            finding_of(&sources.at[i], &tuned, survey->resolver.changes.step);
        survey->findings[found + i].motion = sources.motion;
        survey->findings[found + i].skirt_of = band->skirt_of;
    }

    return sources.count;
}

/* Returns how many findings there are. A channel that a valley has cut in two is done again whole.
 */
static size_t resolve_bands(bss_band_survey* survey, int64_t block)
{
    bss_occupied_band* bands = survey->bands;
    const size_t count = survey->band_count;
    size_t found = 0;
    size_t below = 0; /* of those, in the last band */
    for (bss_occupied_band* band = bands; band < bands + count; band++) {
        size_t here = matters(survey, band, block) ? resolve(survey, band, found) : 0;
        if (below > 0 && bss_one_channel(survey->findings + found - below, below, here,
                                         survey->waterfall.antennas)) {
            *band =
                bss_occupancy_join(&survey->occupancy, &survey->floor, band[-1].bins, band->bins);
            found -= below;
            here = resolve(survey, band, found);
        }
        found += here;
        below = here;
    }
    return found;
}

bool bss_band_survey_advance(bss_band_survey* survey, const bss_reel* reel, bool all)
{
    const int64_t block = next_block(survey);
    const int64_t frames = (int64_t)bss_block_frames(survey->shape);
    if (!feed(survey, reel, all)) {
        return false;
    }
    detect(survey, block + BSS_BLOCKS_AHEAD + 1);
    find_bands(survey, block);
    survey->block = (bss_span){block * frames, (block + 1) * frames};
    bss_tracks_forget(&survey->tracks, survey->block.first - frames);
    if (!survey->frozen) {
        const size_t found = resolve_bands(survey, block);
        bss_tracks_update(&survey->tracks, survey->findings, found, survey->block);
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
