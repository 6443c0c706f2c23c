/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/acquisition.h"

#include "base/numbers.h"

#include <string.h>

enum { MOST_ROUND_TRIPS = 4, SHORTEST_STRETCH = 256 };

static const double settled_gain = 0.1; /* nats a sample, from one pass to the next */
/* Of the weakest direction's power: the most noise that is assumed at first. Too little only costs
 * SINR, but too much lets one source into the other, which then looks like noise. */
static const double unseen_noise = 0.02;
/* Fisher information that tells a signal from noise: 16QAM has 1.7, and tracked noise under 1.2. */
static const double least_information = 1.3;
static const double floor_tolerance = 3; /* between two estimates of one noise power */

/* Adds each signature to its sum, in phase with it. */
static void add_signatures(const bss_matrix* mixing, bss_matrix* sums)
{
    for (size_t j = 0; j < mixing->columns; j++) {
        const double complex along = bss_column_likeness(sums, j, mixing, j);
        for (size_t c = 0; c < mixing->rows; c++) {
            BSS_AT(sums, c, j) += BSS_AT(mixing, c, j) * (along != 0 ? along / cabs(along) : 1);
        }
    }
}

static bss_acquisition track_through(bss_fading_tracker* tracker, const bss_signals* x,
                                     bool backwards)
{
    bss_acquisition found = {.sources = tracker->sources};
    bss_matrix_zero(&found.averages, x->count, tracker->sources);
    bss_fading_tracker_set_off(tracker, backwards);
    double blocks = 0;
    double hops = 0;
    size_t done = 0;
    while (done < x->frames) {
        hops++;
        const size_t frames = bss_min(bss_fading_tracker_window(tracker), x->frames - done);
        const bss_signals window =
            bss_signals_part(x, backwards ? x->frames - done - frames : done, frames);
        bss_hop_quality quality;
        done += bss_fading_tracker_hop(tracker, &window, NULL, &quality);
        found.cost += quality.cost * quality.heard;
        blocks += quality.heard;
        add_signatures(&tracker->model.mixing, &found.averages);
    }
    found.cost = blocks > 0 ? found.cost / blocks : INFINITY;
    bss_matrix_scale(&found.averages, 1 / hops);
    return found;
}

/* What is known of a stretch before any count is tried. */
typedef struct {
    const bss_signals* x;
    bool at_the_end;
    bss_spectrum_survey spectrum;
    bss_rank_survey rank;
    double carrier; /* on which to try the sources as rectilinear; NaN for none */
} stretch;

static double noise_beside(const stretch* seen, size_t sources)
{
    const size_t channels = seen->x->count;
    const double floor = seen->spectrum.floor;
    if (sources < channels) {
        return fmax(seen->rank.rests[sources], floor / floor_tolerance);
    }
    const double weakest = seen->rank.rests[channels - 1];
    return fmin(floor > 0 ? floor : INFINITY, unseen_noise * weakest);
}

static bss_acquisition pull_in(bss_fading_tracker* tracker, const stretch* seen, size_t sources,
                               bool from_the_end)
{
    const bss_signals* x = seen->x;
    bss_block_model guess = {.noise = noise_beside(seen, sources),
                             .correlation_time = seen->spectrum.correlation_time};
    bss_matrix_zero(&guess.mixing, x->count, sources);
    for (size_t i = 0; i < x->count * sources; i++) {
        guess.mixing.at[i] = BSS_AT(&seen->rank.directions[from_the_end], i / sources, i % sources);
    }
    bss_fading_tracker_start(tracker, &guess);
    for (size_t j = 0; j < sources && !isnan(seen->carrier); j++) {
        tracker->scores[j].rectilinear = tracker->scores[j].on_axis_alone = true;
        tracker->scores[j].carrier = seen->carrier;
        tracker->scores[j].straightness = 1;
    }
    tracker->floor = seen->spectrum.floor;
    if (from_the_end != seen->at_the_end) {
        track_through(tracker, x, from_the_end);
    }
    for (int trip = 1;; trip++) {
        const double there = track_through(tracker, x, seen->at_the_end).cost;
        const bss_acquisition back = track_through(tracker, x, !seen->at_the_end);
        if (!(there - back.cost > settled_gain) || trip == MOST_ROUND_TRIPS) {
            return back;
        }
    }
}

/* From a bad start two columns can settle on one source. The other is then left over, as far more
 * noise than the eigenvalues showed, and the far end of the stretch gives another start. */
static bss_acquisition try_count(bss_fading_tracker* tracker, const stretch* seen, size_t sources)
{
    const bss_acquisition found = pull_in(tracker, seen, sources, seen->at_the_end);
    const bool has_missed = sources > 1 && sources < seen->x->count &&
                            tracker->model.noise > floor_tolerance * noise_beside(seen, sources);
    return has_missed ? pull_in(tracker, seen, sources, !seen->at_the_end) : found;
}

static bool is_over_the_floor(const stretch* seen, size_t sources)
{
    const double floor = seen->spectrum.floor;
    return floor > 0 && seen->rank.rests[sources] > floor_tolerance * floor;
}

/* Eigenvalues alone cannot tell whether the weakest directions hold noise or yet more sources. */
static bool may_fill_the_array(const stretch* seen)
{
    const size_t most = seen->rank.most;
    const size_t spare = seen->x->count - most;
    return spare == 1 || (spare == 2 && (seen->spectrum.floor == 0 || most == 0)) ||
           is_over_the_floor(seen, most);
}

/* By how much the tracker's model must beat one with fewer sources. */
static double margin_for(const bss_fading_tracker* tracker, const stretch* seen)
{
    double information = 0;
    for (size_t j = 0; j < tracker->sources; j++) {
        information = fmax(information, tracker->scores[j].information);
    }
    if (seen->rank.most == 0) {
        return information > least_information ? BSS_CLEAR_GAIN : INFINITY;
    }
    /* A Gaussian source in the last direction costs as much as noise there. */
    const size_t last = seen->x->count - 1;
    return tracker->sources > last && is_over_the_floor(seen, last) ? -BSS_CLEAR_GAIN
                                                                    : BSS_CLEAR_GAIN;
}

double complex bss_column_likeness(const bss_matrix* a, size_t of_a, const bss_matrix* b,
                                   size_t of_b)
{
    double complex along = 0;
    for (size_t c = 0; c < a->rows; c++) {
        along += BSS_AT(a, c, of_a) * conj(BSS_AT(b, c, of_b));
    }
    const double powers = bss_matrix_column_power(a, of_a) * bss_matrix_column_power(b, of_b);
    return powers > 0 ? along / sqrt(powers) : 0;
}

bss_acquisition bss_fading_acquire(bss_fading_tracker* tracker, const bss_fading_surveyor* surveyor,
                                   const bss_signals* x, bool at_the_end)
{
    stretch seen = {.x = x,
                    .at_the_end = at_the_end,
                    .carrier = NAN,
                    .spectrum = bss_survey_spectrum(surveyor, x)};
    seen.rank = bss_survey_rank(surveyor, x, &seen.spectrum);
    if (x->frames < SHORTEST_STRETCH || !(seen.rank.rests[0] > 0)) {
        tracker->sources = tracker->combiner.weights.rows = 0;
        return (bss_acquisition){.cost = INFINITY};
    }
    const size_t last = may_fill_the_array(&seen) ? x->count : seen.rank.most;
    bss_acquisition best = try_count(tracker, &seen, seen.rank.fewest);
    /* The copy shares the paths' buffers, which setting off fills afresh. */
    bss_fading_tracker kept = *tracker;
    for (size_t sources = seen.rank.fewest + 1; sources <= last; sources++) {
        if (sources <= seen.rank.most || sources == last) {
            const bss_acquisition larger = try_count(tracker, &seen, sources);
            if (larger.cost + margin_for(tracker, &seen) < best.cost) {
                best = larger;
                kept = *tracker;
            }
        }
    }
    if (best.sources > 1) {
        seen.carrier =
            bss_survey_carrier(surveyor, x, seen.rank.rests[0], seen.spectrum.correlation_time);
    }
    if (!isnan(seen.carrier)) {
        const bss_acquisition on_axes = try_count(tracker, &seen, best.sources);
        for (size_t j = 0; j < best.sources; j++) {
            if (tracker->scores[j].rectilinear && on_axes.cost < best.cost) {
                return on_axes;
            }
        }
    }
    *tracker = kept;
    return best;
}

double bss_steady_cost(const bss_fading_tracker* tracker, const bss_acquisition* found,
                       const bss_matrix* signatures, const bss_signals* x)
{
    const bss_block_workspace* workspace = &tracker->workspace;
    const size_t frames = tracker->block_frames;
    const size_t blocks = x->frames / frames;
    const size_t sources = signatures->columns;
    bss_block_model model = {.mixing = *signatures,
                             .noise = tracker->model.noise,
                             .correlation_time = tracker->model.correlation_time};
    memcpy(model.offset, tracker->model.offset, sizeof model.offset);
    bss_matrix_zero(&model.slope, x->count, sources);
    bss_combiner combiner;
    bss_block_combiner(&model, &combiner);
    bss_score scores[BSS_MAX_SOURCES];
    for (size_t j = 0; j < sources; j++) {
        double nearest = 0;
        scores[j] = bss_score_unknown();
        for (size_t k = 0; k < found->sources; k++) {
            const double likeness = cabs(bss_column_likeness(signatures, j, &found->averages, k));
            scores[j] = likeness > nearest ? tracker->scores[k] : scores[j];
            nearest = fmax(nearest, likeness);
        }
    }
    for (size_t b = 0; b < blocks; b++) {
        const bss_signals block = bss_signals_part(x, b * frames, frames);
        bss_block_separate(workspace, &model, &combiner, &block, 0, &workspace->outputs);
        bss_block_learn_scores(workspace, &model, &workspace->outputs, frames, scores);
    }
    for (size_t j = 0; j < sources; j++) {
        bss_score_fit(&scores[j]);
    }
    double cost = 0;
    double heard = 0;
    for (size_t b = 0; b < blocks; b++) {
        const bss_signals block = bss_signals_part(x, b * frames, frames);
        bss_measurement measurement;
        if (bss_block_measure(workspace, &model, scores, &block, &measurement)) {
            cost += bss_block_cost(&model, &measurement);
            heard++;
        }
    }
    return heard > 0 ? cost / heard : INFINITY;
}
