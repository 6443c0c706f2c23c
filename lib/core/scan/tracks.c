/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/tracks.h"

#include "base/numbers.h"
#include "scan/kinship.h"
#include "scan/profile.h"

#include <string.h>

/* A track is expected in a band where it has this much of the noise power, and it can be carried on
 * by a band that held this share of it. */
static const double LEAST_EXPECTED = 0.5;
static const double LEAST_HOME_SHARE = 0.02;

/* What is left after a deeper fall than this is something else. */
static const double VANISHED = 1e-5;
/* The SNR below which a stranger's direction and edges are too vague to tell it from a sidelobe. */
static const double LEAST_SNR = 2;

bss_tracks bss_tracks_take(bss_arena* arena, size_t antennas, size_t bins)
{
    bss_tracks tracks = {.antennas = antennas, .bins = bins};
    tracks.at = bss_arena_take_raw(arena, BSS_MOST_TRACKS, sizeof(bss_track));
    tracks.labels = bss_labels_take(arena, antennas);
    tracks.spectra = bss_arena_take_raw(arena, BSS_MOST_TRACKS * bins, sizeof(float));
    return tracks;
}

double bss_track_power_in(const bss_track* track, bss_span bins)
{
    bins = bss_span_overlap(bins, track->bins);
    double sum = 0;
    for (int64_t bin = bins.first; bin < bins.end; bin++) {
        sum += track->spectrum[bin];
    }
    return sum;
}

double bss_track_quantile(const bss_track* track, double share)
{
    double left = share * track->power;
    for (int64_t bin = track->bins.first; bin < track->bins.end; bin++) {
        if (track->spectrum[bin] > left) {
            return (double)bin - 0.5 + left / track->spectrum[bin];
        }
        left -= track->spectrum[bin];
    }
    return (double)track->bins.end - 0.5;
}

double bss_track_centre(const bss_track* track)
{
    return (bss_track_quantile(track, 0.1) + bss_track_quantile(track, 0.9)) / 2;
}

double bss_track_width(const bss_track* track)
{
    return bss_track_quantile(track, 0.995) - bss_track_quantile(track, 0.005);
}

void bss_tracks_expect(const bss_tracks* tracks, const bss_tuned* tuned, bss_sources* sources)
{
    const double noise = tuned->unit * (double)bss_slice_size(tuned->slice);
    const bss_span window = {0, (int64_t)tuned->signals.frames};
    for (size_t i = 0; i < tracks->count && sources->count < sources->capacity; i++) {
        const bss_track* track = &tracks->at[i];
        const double power = track->used ? bss_track_power_in(track, tuned->bins) : 0;
        const bss_span frames = {(track->time.first - tuned->origin) / tuned->decimation,
                                 (track->time.end - tuned->origin) / tuned->decimation};
        if (power < LEAST_EXPECTED * noise || !bss_spans_meet(frames, window)) {
            continue;
        }
        bss_source* source = &sources->at[sources->count++];
        bss_source_begin(source, 0);
        source->state = frames.first <= 0 ? BSS_ON : BSS_EXPECTED;
        source->frames = bss_span_overlap(frames, window);
        source->belief = track->belief;
        source->prior = &track->belief;
        source->belief.power = power / noise;
        source->cohort = track->is_echo ? 0 : track->cohort;
        source->cohort_looks = track->cohort_looks;
        source->track = (int)i;
        source->given = !track->is_echo;
        source->lasts = bss_span_holds(frames, tuned->undecided);
        source->share = power / track->power;
        for (size_t point = 0; point < bss_spectrum_points(tuned->slice); point++) {
            const int64_t bin = bss_point_bin(tuned->slice, point);
            source->spectrum[point] = bss_span_holds(tuned->bins, bin) ? track->spectrum[bin] : 0;
        }
    }
}

static void clear_spectrum(bss_track* track)
{
    memset(track->spectrum + track->bins.first, 0, bss_span_length(track->bins) * sizeof(float));
    track->power = 0;
}

static void add_spectrum(bss_track* track, const bss_finding* finding)
{
    const size_t points = bss_spectrum_points(finding->slice);
    const float step = (float)points / (float)bss_slice_size(finding->slice);
    const float* spectrum = finding->source->spectrum;
    for (int64_t bin = finding->bins.first; bin < finding->bins.end; bin++) {
        const float place = (float)(bin - finding->slice.first) * step;
        const size_t below = (size_t)place;
        const float rise = spectrum[bss_min(below + 1, points - 1)] - spectrum[below];
        const float power = spectrum[below] + (place - (float)below) * rise;
        track->spectrum[bin] += power;
        track->power += power;
    }
    track->bins = bss_span_hull(track->bins, finding->bins);
}

static void settle(bss_tracks* tracks, bss_track* track, const bss_finding* home, bss_span block)
{
    /* The output's phase follows the signature's, which must therefore not jump. */
    const double complex turn = bss_signature_inner(&home->source->belief.signature,
                                                    &track->belief.signature, tracks->antennas);
    track->belief = home->source->belief;
    for (size_t c = 0; c < tracks->antennas; c++) {
        track->belief.signature.at[c] *= bss_phasor(carg(turn));
    }
    track->motion = home->motion;
    track->cohort = home->source->cohort;

    track->cohort_looks = home->source->cohort_looks;
    if (track->time.end > block.first) {
        const bool ended = home->time.end < home->window.end - home->resolution / 4;
        track->time.end = ended ? home->time.end : BSS_STILL_ON;
        track->time.end = track->time.end > block.first ? track->time.end : block.first + 1;
    }
    clear_spectrum(track);
    track->bins = home->bins;
    add_spectrum(track, home);
    const double width = bss_track_quantile(track, 0.95) - bss_track_quantile(track, 0.05);
    track->learnt_from = fmax(home->looks, 1);
    track->home_looks = bss_clamp(
        (double)bss_span_length(home->time) * width / (double)tracks->bins, 1, home->looks);
}

static void begin_track(bss_tracks* tracks, const bss_finding* finding, bss_span block)
{
    size_t place = 0;
    while (place < tracks->count && tracks->at[place].used) {
        place++;
    }
    if (place == BSS_MOST_TRACKS) {
        tracks->dropped++;
        return;
    }
    tracks->count = bss_max(tracks->count, place + 1);
    bss_track* track = &tracks->at[place];
    *track = (bss_track){.used = true, .spectrum = tracks->spectra + place * tracks->bins};
    memset(track->spectrum, 0, tracks->bins * sizeof(float));
    track->id = tracks->begun++;
    track->is_echo = finding->source->echo_of != NULL;
    track->parent = track->id;
    track->time = (bss_span){bss_span_overlap(finding->time, block).first, BSS_STILL_ON};
    track->belief.signature = (bss_signature){{1}}; /* so its phase is the first antenna's */
    track->home = finding;
    settle(tracks, track, finding, block);
}

/* The track that a finding was expected to be, if it still can be. */
static bss_track* expected_track(bss_tracks* tracks, const bss_finding* finding, bss_span block)
{
    const int index = finding->source->track;
    if (index == BSS_NO_TRACK) {
        return NULL;
    }
    const bool outlives = tracks->at[index].time.end <= block.first &&
                          finding->time.end > block.first + 2 * finding->resolution;
    const bool has_own_waveform =
        tracks->at[index].is_echo && !finding->source->echo_of &&
        (tracks->antennas == 1 || bss_source_power(finding->source) > BSS_CLEARLY_HEARD);
    const bool has_vanished =
        finding->power < VANISHED * finding->source->share * tracks->at[index].power;
    return outlives || has_vanished || has_own_waveform ? NULL : &tracks->at[index];
}

static void continue_tracks(bss_tracks* tracks, const bss_finding* findings, size_t count,
                            bss_span block)
{
    for (size_t i = 0; i < tracks->count; i++) {
        tracks->at[i].home = NULL;
    }
    for (const bss_finding* finding = findings; finding < findings + count; finding++) {
        bss_track* track = expected_track(tracks, finding, block);
        if (track && finding->power > 0 &&
            finding->source->share >
                (track->home ? track->home->source->share : LEAST_HOME_SHARE)) {
            track->home = finding;
        }
    }
    for (bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (track->home) {
            settle(tracks, track, track->home, block);
        } else if (track->time.end > block.first) {
            track->time.end = block.first + 1;
        }
    }
}

static bss_track* whole_of(bss_tracks* tracks, const bss_finding* finding)
{
    for (bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (track->home &&
            bss_is_part_of(finding, track->home, track->bins, track->power, tracks->antennas)) {
            return track;
        }
    }
    return NULL;
}

/* Of a stronger finding, which may start too late to be a track yet. */
static bool is_part_of_any(const bss_finding* strongest, const bss_finding* part, size_t antennas)
{
    for (const bss_finding* whole = strongest; whole < part; whole++) {
        if (bss_is_part_of(part, whole, whole->bins, whole->power, antennas)) {
            return true;
        }
    }
    return false;
}

static void find_parent(const bss_tracks* tracks, bss_track* echo)
{
    const bss_source* source = echo->home ? echo->home->source : NULL;
    while (source && source->echo_of) {
        source = source->echo_of;
    }
    for (const bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (track != echo && track->home && track->home->source == source) {
            echo->parent = track->id;
        }
    }
}

static void sort_by_power(bss_finding* findings, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const bss_finding next = findings[i];
        size_t place = i;
        for (; place > 0 && findings[place - 1].power < next.power; place--) {
            findings[place] = findings[place - 1];
        }
        findings[place] = next;
    }
}

static bool deserves_track(const bss_finding* finding, bss_span block)
{
    const int64_t overlap = finding->time.first < block.first ? finding->resolution : 0;
    return finding->power > 0 && bss_source_power(finding->source) > LEAST_SNR &&
           bss_span_length(finding->time) >= finding->resolution &&
           finding->time.first < block.end && finding->time.end > block.first + overlap;
}

static bss_mark mark_of(const bss_track* track)
{
    return (bss_mark){track->belief.signature, bss_track_centre(track), bss_track_width(track),
                      track->power, track->id};
}

void bss_tracks_update(bss_tracks* tracks, bss_finding* findings, size_t count, bss_span block)
{
    const uint64_t first_new = tracks->begun;
    sort_by_power(findings, count);
    continue_tracks(tracks, findings, count, block);
    for (const bss_finding* finding = findings; finding < findings + count; finding++) {
        bss_track* track = expected_track(tracks, finding, block);
        if (track && track->home == finding) {
            continue;
        }
        track = track && track->home ? track : whole_of(tracks, finding);
        if (track) {
            add_spectrum(track, finding);
        } else if (deserves_track(finding, block) &&
                   !is_part_of_any(findings, finding, tracks->antennas)) {
            begin_track(tracks, finding, block);
        }
    }
    for (bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        if (track->used && track->is_echo) {
            find_parent(tracks, track);
        } else if (track->used && track->id >= first_new) {
            const size_t known = tracks->labels.count;
            track->transmitter = bss_label_of(&tracks->labels, mark_of(track));
            track->is_stranger = tracks->labels.count > known;
        } else if (track->used && track->home && track->is_stranger) {
            track->transmitter = bss_relabel(&tracks->labels, track->transmitter, mark_of(track));
        }
    }
}

void bss_tracks_regain(bss_tracks* tracks, const double* ratios)
{
    const size_t size = tracks->antennas;
    for (bss_track* track = tracks->at; track < tracks->at + tracks->count; track++) {
        for (size_t r = 0; r < size; r++) {
            track->belief.signature.at[r] *= ratios[r];
            for (size_t c = 0; c < size; c++) {
                BSS_AT(&track->belief.information, r, c) /= ratios[r] * ratios[c];
            }
        }
        bss_signature_normalise(&track->belief.signature, size);
    }
}

void bss_tracks_forget(bss_tracks* tracks, int64_t before)
{
    for (size_t i = 0; i < tracks->count; i++) {
        tracks->at[i].used = tracks->at[i].used && tracks->at[i].time.end > before;
    }
    while (tracks->count > 0 && !tracks->at[tracks->count - 1].used) {
        tracks->count--;
    }
}
