/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/findings.h"

#include "base/numbers.h"
#include "scan/echoes.h"
#include "scan/edges.h"
#include "scan/envelope.h"
#include "scan/kinship.h"
#include "scan/profile.h"
#include "scan/resolver.h"

#include <string.h>

/* A wide band needs only this many independent samples on either side of the block. */
static const double LOOKS_BEHIND = 256;
static const double LOOKS_AHEAD = 1024;

/* Each band has room for the most findings, so that what is made of it does not depend on others.
 */
enum { POOL = 2 * BSS_MOST_FINDINGS };

/* One thread's. */
typedef struct {
    const bss_transforms* transforms;
    bss_signals room;
    bss_resolver resolver;
    bss_profiler profiler;
    bss_echo_finder echo_finder;
    bss_source* sources; /* of the bands that it has drafted */
    size_t used;
} workspace;

/* What was made of one band. */
typedef struct {
    bool is_resolved;
    bss_tuned tuned; /* whose samples are gone */
    bss_sources sources;
    size_t step;
} outcome;

struct bss_finder {
    workspace* workspaces;
    bss_source* sources;
    bss_finding* findings;

    bss_band_survey* survey;
    size_t order[BSS_MOST_BANDS]; /* in which the bands are drafted */
    outcome drafts[BSS_MOST_BANDS];
};

bss_finder* bss_finder_take(bss_arena* arena, const bss_band_survey* survey)
{
    const size_t antennas = survey->waterfall.antennas;
    const size_t threads = bss_workers_threads(survey->waterfall.workers);
    bss_finder* finder = bss_arena_take_raw(arena, 1, sizeof *finder);
    workspace* workspaces = BSS_TAKE(arena, workspace, threads);
    if (arena->failed) {
        return NULL;
    }
    finder->workspaces = workspaces;
    finder->sources = bss_arena_take_raw(arena, POOL, sizeof(bss_source));
    finder->findings = BSS_TAKE(arena, bss_finding, BSS_MOST_FINDINGS);
    for (size_t i = 0; i < threads; i++) {
        workspaces[i] = (workspace){
            .transforms = &survey->waterfall.transforms[i],
            .room = i == 0 ? survey->tuned
                           : bss_signals_take(arena, BSS_COMPLEX, antennas, survey->tuned.frames),
            .resolver = bss_resolver_take(arena, antennas),
            .profiler = bss_profiler_take(arena),
            .echo_finder = bss_echo_finder_take(arena),
            .sources = bss_arena_take_raw(arena, threads > 1 ? POOL : 0, sizeof(bss_source))};
    }
    return finder;
}

/* Tunes the band, and cuts it where it changes. False if there is nothing to tune. */
static bool tune(const bss_band_survey* survey, workspace* work, const bss_occupied_band* band,
                 bss_tuned* tuned)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const double looks_a_row = band->width / 2;
    const double rows = (double)survey->shape.rows;
    const int64_t behind = (int64_t)fmin(1 + LOOKS_BEHIND / looks_a_row, rows);
    const int64_t ahead = (int64_t)fmin(2 + LOOKS_AHEAD / looks_a_row, BSS_BLOCKS_AHEAD * rows);
    const bss_span window = bss_span_overlap(
        bss_band_survey_common(survey),
        (bss_span){survey->block.first - behind * hop, survey->block.end + ahead * hop});

    *tuned = (bss_tuned){.signals = work->room, .bins = band->bins, .origin = window.first};
    tuned->looked_at = bss_band_survey_bins(survey);
    tuned->slice = bss_slice_around(&survey->waterfall, band->bins);
    const int64_t size = bss_slice_size(tuned->slice);
    tuned->worth = band->width / (double)size;
    tuned->unit = bss_floor_in(&survey->floor, band->bins) / (double)size;
    tuned->decimation = 2 * hop / size;
    tuned->undecided = (survey->block.first - window.first) / tuned->decimation;
    tuned->signals.frames = (size_t)(bss_span_length(window) / tuned->decimation);
    if (tuned->signals.frames == 0 || !isfinite(tuned->unit)) {
        return false;
    }
    const bss_tuning tuning = {
        band->bins, tuned->slice, {window.first / hop, (window.end + hop - 1) / hop + 1}};
    for (size_t c = 0; c < tuned->signals.count; c++) {
        tuned->signals.at[c] = (float*)bss_waterfall_tune(
            &survey->waterfall, work->transforms, c, &tuning,
            survey->floor.gain[c] / (float)sqrt(tuned->unit), (float complex*)work->room.at[c]);
    }
    bss_changes_find(&work->resolver.changes, &tuned->signals, tuned->worth);
    return true;
}

/* Dense traffic leaves no tile of the waterfall quiet, but its lulls show the true floor. Returns
 * that, as a share of the one assumed. */
static double lull_of(const bss_band_survey* survey, const workspace* work, const bss_tuned* tuned)
{
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const int64_t end = tuned->origin + (int64_t)tuned->signals.frames * tuned->decimation;
    return bss_waterfall_has_gap(&survey->waterfall, (bss_span){tuned->origin / hop + 1, end / hop})
               ? 1
               : bss_changes_lull(&work->resolver.changes, tuned->signals.count, tuned->worth);
}

/* For a band that has just been tuned, and has been given room for its sources. */
static void resolve(const bss_band_survey* survey, workspace* work, outcome* result)
{
    const bss_tuned* tuned = &result->tuned;
    bss_sources* sources = &result->sources;
    /* No other band or block gives its cohorts the same numbers. */
    work->resolver.cohorts =
        ((uint64_t)survey->block.first * BSS_MOST_BINS + (uint64_t)tuned->bins.first) *
        BSS_MOST_FINDINGS;
    bss_tracks_expect(&survey->tracks, tuned, sources);
    bss_resolve(&work->resolver, tuned, sources);
    bss_find_echoes(&work->echo_finder, work->transforms, tuned, sources);
    bss_measure_spectra(&work->profiler, work->transforms, &survey->floor, tuned, sources);
    if (tuned->signals.count == 1 && bss_join_by_spectrum(sources, tuned)) {
        bss_measure_spectra(&work->profiler, work->transforms, &survey->floor, tuned, sources);
    }
    bss_measure_envelopes(survey->floor.kernels, tuned, sources);
    if (tuned->signals.count == 1) {
        bss_drop_noise(&survey->floor, tuned, sources);
        bss_hold_back_covered(sources, tuned);
    }
    result->is_resolved = true;
    result->step = work->resolver.changes.step;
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

/* Resolves a band ahead of its turn, unless that would change what the others read. */
static void draft_band(void* state, size_t part, size_t thread)
{
    bss_finder* finder = state;
    const bss_band_survey* survey = finder->survey;
    workspace* work = &finder->workspaces[thread];
    outcome* draft = &finder->drafts[finder->order[part]];
    draft->sources = (bss_sources){.at = work->sources + work->used, .capacity = BSS_MOST_FINDINGS};
    if (work->used + BSS_MOST_FINDINGS <= POOL &&
        tune(survey, work, &survey->bands[finder->order[part]], &draft->tuned) &&
        lull_of(survey, work, &draft->tuned) == 1) {
        resolve(survey, work, draft);
        work->used += draft->sources.count;
    }
}

/* The widest first, since they take the longest. One thread has no use for drafts. */
static void draft_bands(bss_finder* finder, int64_t block)
{
    const bss_band_survey* survey = finder->survey;
    const bss_occupied_band* bands = survey->bands;
    bss_workers* workers = survey->waterfall.workers;
    size_t count = 0;
    for (size_t i = 0; i < survey->band_count; i++) {
        finder->drafts[i].is_resolved = false;
        if (workers && matters(survey, &bands[i], block)) {
            size_t place = count++;
            for (; place > 0 && bands[finder->order[place - 1]].width < bands[i].width; place--) {
                finder->order[place] = finder->order[place - 1];
            }
            finder->order[place] = i;
        }
    }
    for (size_t thread = 0; thread < bss_workers_threads(workers); thread++) {
        finder->workspaces[thread].used = 0;
    }
    bss_run_parts(workers, draft_band, finder, count);
}

/* In its turn, after `found` findings. A lower floor outdates all drafts. */
static void resolve_now(bss_finder* finder, const bss_occupied_band* band, size_t found,
                        outcome* result)
{
    bss_band_survey* survey = finder->survey;
    workspace* work = finder->workspaces;
    result->sources = (bss_sources){.at = finder->sources + found, .capacity = BSS_MOST_FINDINGS};
    if (!tune(survey, work, band, &result->tuned)) {
        return;
    }
    const double lull = lull_of(survey, work, &result->tuned);
    if (lull < 1) {
        const double mean =
            bss_floor_in(&survey->floor, band->bins) / (double)bss_span_length(band->bins);
        bss_floor_cap(&survey->floor, band->bins, (float)(lull * mean));
        for (size_t i = 0; i < survey->band_count; i++) {
            finder->drafts[i].is_resolved = false;
        }
        tune(survey, work, band, &result->tuned);
    }
    resolve(survey, work, result);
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

/* Adds the band's findings after the first `found`, and returns how many it has. */
static size_t add_findings(bss_finder* finder, size_t index, size_t found)
{
    const bss_occupied_band* band = &finder->survey->bands[index];
    outcome* result = &finder->drafts[index];
    if (!result->is_resolved) {
        resolve_now(finder, band, found, result);
    }
    const size_t count = bss_min(result->sources.count, BSS_MOST_FINDINGS - found);
    for (size_t i = 0; i < count; i++) {
        bss_finding* finding = &finder->findings[found + i];
        *finding = finding_of(&result->sources.at[i], &result->tuned, result->step);
        finding->motion = result->sources.motion;
        finding->skirt_of = band->skirt_of;
    }
    finder->survey->tracks.dropped += result->sources.dropped + result->sources.count - count;
    return count;
}

/* A channel that a valley has cut in two is done again whole. */
void bss_resolve_bands(bss_finder* finder, bss_band_survey* survey, int64_t block)
{
    bss_occupied_band* bands = survey->bands;
    size_t found = 0;
    size_t below = 0; /* of those, in the last band */
    finder->survey = survey;
    draft_bands(finder, block);
    for (size_t i = 0; i < survey->band_count; i++) {
        size_t here = matters(survey, &bands[i], block) ? add_findings(finder, i, found) : 0;
        if (below > 0 && bss_one_channel(finder->findings + found - below, below, here,
                                         survey->waterfall.antennas)) {
            bands[i] = bss_occupancy_join(&survey->occupancy, &survey->floor, bands[i - 1].bins,
                                          bands[i].bins);
            finder->drafts[i].is_resolved = false;
            found -= below;
            here = add_findings(finder, i, found);
        }
        found += here;
        below = here;
    }
    bss_tracks_update(&survey->tracks, finder->findings, found, survey->block);
}
