/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/evidence.h"

#include "base/numbers.h"

/* Ratios of power. A transmission counts if its SNR in its own band is worth having. A fixed
 * combiner serves it if it gives plenty, or no more than 3 dB less. */
static const double WORTH_HAVING = 8;
static const double PLENTY = 100;
static const double CLEAR_GAIN = 2;
/* Independent samples: less may be a glitch. */
static const double LEAST_LOOKS = 100;
static const double LEAST_STEADY_LOOKS = 32; /* of a narrow one that has no edge in the window */
static const double SIDELOBE = 0.03;         /* the most, of its signal's power */
static const double BEYOND_ANY_RADIO = 1e7;

static bss_span core_of(const bss_track* track)
{
    return (bss_span){llround(bss_track_quantile(track, 0.02)),
                      llround(bss_track_quantile(track, 0.98)) + 1};
}

static double own_snr(const bss_band_survey* survey, const bss_track* track)
{
    return track->power /
           bss_floor_in(&survey->floor, bss_span_overlap(core_of(track), track->bins));
}

static bool is_brief(const bss_track* track)
{
    const bss_finding* home = track->home;
    const bool fills_window =
        home && bss_span_length(home->time) > bss_span_length(home->window) - 2 * home->resolution;
    return track->home_looks < (fills_window ? LEAST_STEADY_LOOKS : LEAST_LOOKS);
}

static bool counts(const bss_band_survey* survey, const bss_track* track)
{
    return track->used && !track->is_echo && !is_brief(track) &&
           bss_spans_meet(track->time, survey->block) && own_snr(survey, track) > WORTH_HAVING;
}

static int64_t start_of(const bss_band_survey* survey, const bss_track* track)
{
    return track->time.first < survey->block.first ? track->time.first : track->home->time.first;
}

/* Whether the track has an edge there, from `since` to the block's end, and away from the input's
 * own ends. */
static bool is_edge(const bss_band_survey* survey, const bss_track* track, int64_t at,
                    int64_t since)
{
    const bss_span inside =
        bss_span_widened(bss_band_survey_common(survey), -2 * track->home->resolution);
    return bss_span_holds(bss_span_overlap((bss_span){since, survey->block.end}, inside), at);
}

/* Whether another track begins or ends at that moment, anywhere; or ends, on its own frequency. */
static bool has_company(const bss_band_survey* survey, const bss_track* track, int64_t at,
                        bool anywhere)
{
    const bss_tracks* tracks = &survey->tracks;
    const bss_span moment = bss_span_widened((bss_span){at, at}, track->home->resolution);
    for (const bss_track* other = tracks->at; other < tracks->at + tracks->count; other++) {
        if (other != track && other->used && other->home &&
            (anywhere || bss_spans_meet(other->bins, track->bins)) &&
            ((anywhere && bss_span_holds(moment, start_of(survey, other))) ||
             bss_span_holds(moment, other->time.end))) {
            return true;
        }
    }
    return false;
}

/* In a band, and on average over those of these rows that are whole and still kept. NaN for none.
 */
static double power_in_rows(const bss_band_survey* survey, bss_span bins, bss_span rows)
{
    const bss_waterfall* waterfall = &survey->waterfall;
    const int64_t hop = (int64_t)waterfall->hop;
    const bss_span input = bss_band_survey_common(survey);
    rows = bss_span_overlap(rows, (bss_span){input.first / hop + 1, input.end / hop});
    rows = bss_span_overlap(
        rows, (bss_span){waterfall->rows - (int64_t)waterfall->depth, waterfall->rows});
    double sum = 0;
    for (int64_t row = rows.first; row < rows.end; row++) {
        sum += bss_sum(bss_waterfall_powers(waterfall, row) + bins.first, bss_span_length(bins));
    }
    return bss_span_length(rows) > 0 ? sum / (double)bss_span_length(rows) : NAN;
}

/* A key-up adds its power to the band, and a key-down takes it away. A fault of the array only
 * moves power from one direction to another. */
static bool changes_the_power(const bss_band_survey* survey, const bss_track* track, int64_t at)
{
    const int64_t row = at / (int64_t)survey->waterfall.hop;
    const double before = power_in_rows(survey, track->bins, (bss_span){row - BSS_TILE_ROWS, row});
    const double after =
        power_in_rows(survey, track->bins, (bss_span){row + 2, row + 2 + BSS_TILE_ROWS});
    const double length = (double)bss_span_length(track->time) / (double)survey->waterfall.hop;
    return length < BSS_TILE_ROWS + 2 || !(fabs(after - before) < track->power / 2);
}

/* Hops and pulses are too short for their directions to be known, and would wander among ports. */
static bool many_are_brief(const bss_tracks* tracks)
{
    size_t brief = 0;
    size_t all = 0;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        brief += track->used && is_brief(track);
        all += track->used;
    }
    return brief > 1 && 3 * brief > all;
}

bool bss_band_is_keyed(const bss_band_survey* survey, int64_t since)
{
    const bss_tracks* tracks = &survey->tracks;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        for (int i = 0; i < 2 && counts(survey, track) && track->home; i++) {
            const int64_t at = i == 0 ? start_of(survey, track) : track->time.end;
            if (is_edge(survey, track, at, since) && !has_company(survey, track, at, true) &&
                changes_the_power(survey, track, at)) {
                return !many_are_brief(tracks);
            }
        }
    }
    return false;
}

bool bss_band_is_disturbed(const bss_band_survey* survey, bool by_echoes)
{
    const bss_tracks* tracks = &survey->tracks;
    const bss_floor* floor = &survey->floor;
    if (floor->failed_at > 0 && floor->blocks <= floor->failed_at + BSS_BLOCKS_AHEAD) {
        return true;
    }
    size_t together = 0;
    size_t alone = 0;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (!track->used || !track->home) {
            continue;
        }
        if (own_snr(survey, track) >
            (by_echoes && track->is_echo && tracks->antennas > 1 && track->home_looks > LEAST_LOOKS
                 ? WORTH_HAVING
                 : BEYOND_ANY_RADIO)) {
            return true;
        }
        const int64_t start = track->home->time.first;
        if (!track->is_echo && is_edge(survey, track, start, survey->block.first)) {
            *(track->is_stranger && has_company(survey, track, start, false) ? &together
                                                                             : &alone) += 1;
        }
    }
    /* In busy traffic some begin together by chance. */
    return together > alone + 1;
}

/* Its SINR from one combiner for the whole band, or from one for its own band alone. */
static double fixed_sinr(const bss_band_survey* survey, const bss_track* track, bss_span bins)
{
    const bss_tracks* tracks = &survey->tracks;
    bss_mixture others = {.noise = bss_floor_in(&survey->floor, bins)};
    for (const bss_track* other = tracks->at; other < tracks->at + tracks->count; other++) {
        if (other != track && other->used && bss_spans_meet(other->time, track->time) &&
            others.count < BSS_MOST_AT_ONCE) {
            others.members[others.count++] = (bss_member){.signature = other->belief.signature,
                                                          .power = bss_track_power_in(other, bins)};
        }
    }
    bss_matrix inverse;
    bss_mixture_invert(&others, tracks->antennas, &inverse);
    const bss_member member = {.signature = track->belief.signature, .power = track->power};
    return bss_member_sinr(&member, &inverse);
}

/* One transmitter stands still, and another fades elsewhere. */
static bool is_beside_a_mover(const bss_band_survey* survey, const bss_track* track)
{
    const bss_tracks* tracks = &survey->tracks;
    bool is_beside = false;
    for (const bss_track* other = tracks->at; other < tracks->at + tracks->count; other++) {
        is_beside =
            is_beside ||
            (other->used && other->home && other->motion == BSS_MOVES &&
             track->power > SIDELOBE * other->power &&
             !bss_spans_meet(other->bins,
                             bss_span_widened(track->bins, bss_span_length(other->bins) / 2)));
    }
    return is_beside && track->motion == BSS_STILL;
}

bool bss_band_has_channels(const bss_band_survey* survey)
{
    const bss_tracks* tracks = &survey->tracks;
    const bss_span everything = {0, (int64_t)survey->shape.bins};
    bss_span common = everything;
    bool gains = false;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (counts(survey, track)) {
            if (is_beside_a_mover(survey, track)) {
                return true;
            }
            const bss_span own = bss_span_overlap(core_of(track), track->bins);
            const double fixed = fixed_sinr(survey, track, everything);
            gains =
                gains || (fixed < PLENTY && fixed_sinr(survey, track, own) > CLEAR_GAIN * fixed);
            common = bss_span_overlap(
                common, bss_span_widened(track->bins, 2 + bss_span_length(track->bins) / 4));
        }
    }
    return gains && !many_are_brief(tracks) && bss_span_length(common) == 0;
}

size_t bss_band_key_ups(const bss_band_survey* survey)
{
    const bss_tracks* tracks = &survey->tracks;
    size_t count = 0;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        count += track->used && track->home &&
                 is_edge(survey, track, track->home->time.first, survey->block.first);
    }
    return count;
}

bool bss_band_fades(const bss_band_survey* survey)
{
    const bss_tracks* tracks = &survey->tracks;
    bool fades = false;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        fades = fades || (track->used && track->home && track->motion == BSS_MOVES &&
                          own_snr(survey, track) > WORTH_HAVING);
    }
    return fades;
}

size_t bss_band_steady(const bss_band_survey* survey)
{
    const bss_tracks* tracks = &survey->tracks;
    const bss_span block = bss_span_overlap(survey->block, bss_band_survey_common(survey));
    size_t count = 0;
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        count += track->used && !track->is_echo && track->home &&
                 bss_span_length(bss_span_overlap(track->time, block)) >
                     bss_span_length(block) - 2 * track->home->resolution;
    }
    return count;
}

size_t bss_band_count(const bss_band_survey* survey)
{
    size_t count = 0;
    for (size_t i = 0; i < survey->tracks.count; i++) {
        count += counts(survey, &survey->tracks.at[i]);
    }
    return count;
}

void bss_fixed_unmixing(const bss_matrix* mixing, const bool* on, double noise,
                        bss_matrix* unmixing)
{
    const size_t antennas = mixing->rows;
    bss_matrix_zero(unmixing, mixing->columns, antennas);
    for (size_t wanted = 0; wanted < mixing->columns; wanted++) {
        bss_mixture mixture = {.noise = noise};
        size_t place = 0;
        for (size_t k = 0; k < mixing->columns; k++) {
            place = k == wanted ? mixture.count : place;
            bss_member* member = &mixture.members[mixture.count];
            for (size_t c = 0; c < antennas; c++) {
                member->signature.at[c] = BSS_AT(mixing, c, k);
            }
            member->power = 1;
            mixture.count += on[k] || k == wanted;
        }
        if (noise > 0 && bss_matrix_column_power(mixing, wanted) > 0) {
            bss_matrix inverse;
            bss_signature weights;
            bss_mixture_invert(&mixture, antennas, &inverse);
            bss_member_weights(&mixture.members[place], &inverse, &weights);
            for (size_t c = 0; c < antennas; c++) {
                BSS_AT(unmixing, wanted, c) = conj(weights.at[c]);
            }
        }
    }
}
