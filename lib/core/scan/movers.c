/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/movers.h"

#include "base/numbers.h"
#include "scan/motion.h"

enum { LONGEST_REST = 8 }; /* blocks */

static const double SIDELOBE_LEVEL = 3e-3; /* of its parent's power */
/* Of the strongest. Weaker tracks are mostly what the fixed signatures have left over. */
static const double MISFIT_LEVEL = 0.1;

void bss_movers_init(bss_movers* movers, bss_arena* arena, size_t antennas, bss_survey_shape shape,
                     const bss_lane_outlet* outlet)
{
    movers->outlet = *outlet;
    movers->lane_count = antennas > 1 ? BSS_LANES : 0;
    for (size_t i = 0; i < movers->lane_count; i++) {
        bss_lane_init(&movers->lanes[i], arena, antennas, shape);
    }
}

void bss_movers_restart(bss_movers* movers)
{
    movers->rest = movers->blocks_to_rest = 0;
    for (bss_lane* lane = movers->lanes; lane < movers->lanes + movers->lane_count; lane++) {
        lane->busy = false;
    }
}

void bss_movers_control(bss_movers* movers, const bss_command* command)
{
    for (bss_lane* lane = movers->lanes; lane < movers->lanes + movers->lane_count; lane++) {
        lane->stage.control(lane->stage.state, command);
    }
}

static bool lies_in(const bss_track* track, bss_span bins)
{
    return track->used && bss_track_power_in(track, bins) > track->power / 2;
}

static bool are_alike(const bss_band_survey* survey, const bss_track* a, const bss_track* b)
{
    return bss_signature_distance(&a->belief.signature, &b->belief.signature,
                                  survey->tracks.antennas) < BSS_HANDOVER_DISTANCE;
}

/* The survey knows a sidelobe by its parent's signature, but cannot once that moves. */
static bool is_sidelobe(const bss_band_survey* survey, const bss_lane* lane, const bss_track* track)
{
    const bss_tracks* tracks = &survey->tracks;
    const bool is_near =
        lies_in(track, bss_span_widened(lane->bins, 2 * bss_span_length(lane->bins)));
    for (const bss_track* parent = tracks->at; is_near && parent < tracks->at + tracks->count;
         parent++) {
        if (lies_in(parent, lane->bins) && bss_spans_meet(parent->time, track->time) &&
            track->power < SIDELOBE_LEVEL * parent->power && are_alike(survey, parent, track)) {
            return true;
        }
    }
    return false;
}

bool bss_movers_hold(const bss_movers* movers, const bss_band_survey* survey,
                     const bss_track* track)
{
    bool held = false;
    for (const bss_lane* lane = movers->lanes; lane < movers->lanes + movers->lane_count; lane++) {
        held |= lane->busy && track->time.end > lane->origin &&
                (lies_in(track, lane->bins) || is_sidelobe(survey, lane, track));
    }
    return held;
}

/* A lane had best have a transmission from its start, when there is least to judge it by. */
static bool is_suspect(const bss_band_survey* survey, const bss_track* track)
{
    const bool begins = bss_span_holds(survey->block, track->time.first);
    return track->home && bss_spans_meet(track->time, survey->block) &&
           track->motion >= (begins ? BSS_MAY_MOVE : BSS_MOVES);
}

/* The strongest, or NULL. */
static const bss_track* find_suspect(const bss_movers* movers, const bss_band_survey* survey)
{
    const bss_track* tracks = survey->tracks.at;
    const bss_track* found = NULL;
    for (const bss_track* track = tracks; track < tracks + survey->tracks.count; track++) {
        if (track->used && (!found || track->power > found->power) && is_suspect(survey, track) &&
            bss_band_survey_wants(survey, track) && !bss_movers_hold(movers, survey, track)) {
            found = track;
        }
    }
    return found;
}

static bss_fading_verdict try_band(bss_lane* lane, const bss_band_survey* survey,
                                   const bss_track* seed)
{
    const size_t antennas = survey->tracks.antennas;
    bss_span bins = seed->bins;
    bss_span time = seed->time;
    double power = 0;
    double centre = 0;
    double width = 0;
    bss_matrix rows; /* the signatures that are on together with the seed's end */
    bss_matrix_zero(&rows, 0, antennas);
    for (const bss_track* track = survey->tracks.at;
         track < survey->tracks.at + survey->tracks.count; track++) {
        if (!track->used || track->time.end <= survey->block.first ||
            !(lies_in(track, seed->bins) || lies_in(seed, track->bins))) {
            continue;
        }
        bins = bss_span_hull(bins, track->bins);
        time = bss_span_hull(time, track->time);
        power += track->power;
        centre += track->power * bss_track_centre(track);
        width += track->power * bss_track_width(track);
        if (bss_span_holds(track->time, bss_span_overlap(seed->time, survey->block).end - 1) &&
            rows.rows < antennas && track->power > MISFIT_LEVEL * seed->power) {
            for (size_t c = 0; c < antennas; c++) {
                BSS_AT(&rows, rows.rows, c) = conj(track->belief.signature.at[c]) *
                                              sqrt(track->power / (double)survey->shape.bins);
            }
            rows.rows++;
        }
    }
    bss_matrix_adjoint(&rows, &rows);
    if (!(power > 0) || time.end <= survey->block.end) {
        return BSS_NO_SIGN_OF_FADING;
    }
    return bss_lane_try(lane, survey, bins, centre / power, width / power,
                        bss_span_overlap(time, survey->block).first, &rows);
}

void bss_movers_look(bss_movers* movers, const bss_band_survey* survey)
{

    if (movers->blocks_to_rest > 0) {
        movers->blocks_to_rest--;
        return;
    }
    bss_fading_verdict verdict = BSS_FADES;
    for (size_t i = 0; i < movers->lane_count && verdict == BSS_FADES; i++) {
        if (!movers->lanes[i].busy) {
            const bss_track* seed = find_suspect(movers, survey);
            verdict = seed ? try_band(&movers->lanes[i], survey, seed) : BSS_NO_SIGN_OF_FADING;
        }
    }
    if (verdict == BSS_TRACKING_LOSES) {
        movers->blocks_to_rest = movers->rest;
        movers->rest = (int64_t)bss_min(2 * movers->rest + 1, LONGEST_REST);
    } else if (movers->rest > 0) {
        movers->rest--;
    }
}

void bss_movers_deliver(bss_movers* movers, bss_band_survey* survey)
{
    for (bss_lane* lane = movers->lanes; lane < movers->lanes + movers->lane_count; lane++) {
        bss_span time = {0, survey->block.first};
        for (size_t i = 0; i < survey->tracks.count && lane->busy; i++) {
            const bss_track* track = &survey->tracks.at[i];
            time = lies_in(track, lane->bins) ? bss_span_hull(time, track->time) : time;
        }
        if (lane->busy) {
            bss_lane_advance(lane, survey, bss_span_overlap(time, survey->input).end,
                             &movers->outlet);
        }
    }
}

bool bss_movers_are_busy(const bss_movers* movers)
{
    bool busy = false;
    for (size_t i = 0; i < movers->lane_count; i++) {
        busy |= movers->lanes[i].busy;
    }
    return busy;
}

size_t bss_movers_active(const bss_movers* movers)
{
    size_t active = 0;
    for (size_t i = 0; i < movers->lane_count * BSS_MAX_SOURCES; i++) {
        active += movers->lanes[i / BSS_MAX_SOURCES].outputs[i % BSS_MAX_SOURCES].open;
    }
    return active;
}
