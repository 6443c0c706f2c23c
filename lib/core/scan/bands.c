/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/bands.h"

#include "detect/plateaus.h"
#include "detect/tones.h"
#include "detect/zero_hertz.h"

#include <string.h>

enum { PLATEAU_CELLS = 16384 };

static const double CORE = 0.1;           /* of a track's power, left out on either side */
static const double WHOLE_PASSBAND = 0.9; /* of the noise */

/* Without the rows that the input's own start and end cut into, which splatter. */
static bss_span whole_rows(const bss_band_survey* survey, int64_t block)
{
    const int64_t rows = (int64_t)survey->shape.rows;
    const int64_t hop = (int64_t)survey->waterfall.hop;
    const bss_span input = bss_band_survey_common(survey);
    return bss_span_overlap((bss_span){block * rows + 1, (block + 1) * rows + 1},
                            (bss_span){input.first / hop + 1, input.end / hop});
}

/* On one antenna, a rise of the receiver's gain looks like a transmission that fills the passband.
 */
static bool may_be_noise(const bss_band_survey* survey, const bss_track* track)
{
    return survey->tracks.antennas == 1 &&
           bss_floor_in(&survey->floor, track->bins) >
               WHOLE_PASSBAND * bss_floor_in(&survey->floor, bss_band_survey_bins(survey));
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

static void mark_occupancy(bss_band_survey* survey, int64_t block)
{
    const int64_t end_block = block + BSS_BLOCKS_AHEAD + 1;
    const bss_span fresh = {survey->marked > 0 ? survey->marked * (int64_t)survey->shape.rows + 1
                                               : 0,
                            survey->waterfall.rows};
    const double noise = survey->marked > 0 ? survey->floor.power[survey->waterfall.hop] : 0;
    for (int64_t each = survey->marked; each < end_block; each++) {
        if (bss_span_length(whole_rows(survey, each)) > 0) {
            bss_learn_dc(&survey->waterfall, whole_rows(survey, each), noise, survey->one_sided);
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
            bss_span_overlap(rows, (bss_span){whole_rows(survey, block).first, end}),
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

void bss_detect_bands(bss_band_survey* survey, int64_t block)
{
    mark_occupancy(survey, block);
    const bss_span blocks = {block > 0 ? block - 1 : 0, survey->marked};
    survey->band_count = bss_occupancy_bands(&survey->occupancy, &survey->floor, blocks,
                                             bss_band_survey_bins(survey), survey->bands);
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
