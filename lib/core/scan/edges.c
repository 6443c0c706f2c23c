/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/edges.h"

#include "base/numbers.h"
#include "detect/changes.h"

#include <string.h>

/* In independent samples. Anything shorter is a click. */
static const double SHORTEST = 24;
/* Within another transmission, that short a source is more often a beat or a misfit. */
static const double SHORTEST_WITHIN = 48;
/* The longest silence within one transmission, where its direction shows that it is one. */
static const double LONGEST_PAUSE = 256;
/* Two transmitters hardly ever abut, so parts that do may differ this many times more. */
static const double ABUTTING_LEEWAY = 4;
/* Parts that overlap briefly are one if a null on either would cost the other 20 dB. */
static const double INSEPARABLE = 0.01;
static const double USABLE_SINR = 10;
/* Spectral overlaps: of one transmitter's spectra, and of any two of its kind. The second is enough
 * for a step within this ratio of powers, across which neither could be received anyway. */
static const double SAME_SPECTRUM = 0.98;
static const double LIKE_SPECTRUM = 0.85;
static const double LOOKS_A_GROUP = 16; /* independent samples, which chance costs 1.6% */
static const double FADE = 2;
static const double SAME_POWER = 2;
static const double COVERED = 0.7;
static const double VAGUENESS = 100; /* independent samples, for each antenna at an SINR of 1 */

/* A level that varies, as of speech, is also fitted by sources on top of each other. One within
 * another is taken for that, if a null on the other would leave too little of it to be of use. */
static bool is_twin(const bss_source* early, const bss_source* late, double distance, size_t size,
                    int64_t step)
{
    const double noise = 1 + BSS_MODEL_ERROR * (bss_source_power(early) + bss_source_power(late));
    const bool is_within = late->frames.end <= early->frames.end + 2 * step;
    return distance < BSS_MODEL_ERROR * (double)(size - 1) ||
           (is_within && size > 2 && distance < INSEPARABLE &&
            distance * bss_source_power(late) < USABLE_SINR * noise);
}

static bool continues(const bss_source* early, const bss_source* late, const bss_tuned* tuned,
                      int64_t step)
{
    const size_t size = tuned->signals.count;
    const int64_t pause = late->frames.first - early->frames.end;
    if (size == 1 || early->heard == 0 || late->heard == 0 || early == late ||
        early->frames.first > late->frames.first ||
        (early->track != BSS_NO_TRACK && late->track != BSS_NO_TRACK)) {
        return false;
    }

    const double distance =
        bss_signature_distance(&early->belief.signature, &late->belief.signature, size);
    if (pause < -step && is_twin(early, late, distance, size, step)) {
        return true;
    }
    if (pause < -step) {
        return size > 2 && (double)-pause * tuned->worth < LONGEST_PAUSE &&
               early->frames.end < late->frames.end && distance < INSEPARABLE;
    }
    /* Two antennas tell little by direction, so there it must also come back as strong. */
    const bool has_stepped =
        fabs(log(bss_source_power(late) / bss_source_power(early))) > log(SAME_POWER);
    return (double)pause * tuned->worth < LONGEST_PAUSE &&
           !(size == 2 && pause > 0 && has_stepped) &&
           distance < bss_signature_tolerance(size) * (pause <= 0 ? ABUTTING_LEEWAY : 1);
}

static void absorb(bss_source* early, bss_source* late)
{
    const bss_span frames = bss_span_hull(early->frames, late->frames);
    const double energy = early->energy + late->energy;
    const double shared = (double)bss_span_length(bss_span_overlap(early->frames, late->frames));
    const double heard = fmax(early->heard + late->heard - shared, fmax(early->heard, late->heard));
    const double squares = early->squares + late->squares +
                           2 * shared * bss_source_power(early) * bss_source_power(late);
    if (late->energy > early->energy) {
        early->belief = late->belief;
        early->cohort = late->cohort;
        early->cohort_looks = late->cohort_looks;
    }
    if (late->track != BSS_NO_TRACK) {
        *early = *late;
    }
    early->frames = frames;
    early->energy = energy;
    early->heard = heard;
    early->squares = squares;
    late->heard = 0;
}

/* Of the first `kept` sources, and those after this one. */
static bool lies_within_another(const bss_sources* sources, size_t index, size_t kept)
{
    const bss_span own = sources->at[index].frames;
    for (size_t i = 0; i < sources->count; i++) {
        const bss_source* other = &sources->at[i];
        if ((i < kept || i > index) && other->heard > 0 && other->frames.first <= own.first &&
            own.end <= other->frames.end) {
            return true;
        }
    }
    return false;
}

static void drop_clicks(bss_sources* sources, const bss_tuned* tuned)
{
    size_t kept = 0;
    for (size_t i = 0; i < sources->count; i++) {
        const bss_source* source = &sources->at[i];
        const double least = source->track != BSS_NO_TRACK           ? 0
                             : lies_within_another(sources, i, kept) ? SHORTEST_WITHIN
                                                                     : SHORTEST;
        const double duration =
            source->heard > 0 ? source->energy * source->energy / source->squares : 0;
        if (duration * tuned->worth > least && kept++ != i) {
            sources->at[kept - 1] = *source;
        }
    }
    sources->count = kept;
}

/* Under 1 for what may be the same source, whose direction or power has shifted a little. */
static double unlikeness(const bss_source* known, const bss_source* other, size_t size)
{
    const double step = fabs(log(bss_source_power(other) / bss_source_power(known)));
    const double distance =
        bss_signature_distance(&known->belief.signature, &other->belief.signature, size);
    return size == 1 ? step / log(SAME_POWER)
                     : distance / (bss_signature_tolerance(size) *
                                   (step < log(SAME_POWER) ? ABUTTING_LEEWAY : 1));
}

/* A known source may be given up at once, and found again as a stranger. Or this window may end one
 * and begin the other in what has been given out already, where the last saw no edge. */
static void reclaim(bss_sources* sources, bss_source* known, const bss_tuned* tuned, int64_t step)
{
    const bool is_cut = known->lasts && known->frames.end <= tuned->undecided;
    const int64_t latest = known->lasts ? tuned->undecided : known->frames.first;
    const int64_t soonest = known->heard > 0 ? tuned->undecided : known->frames.first;
    bss_source* nearest = NULL;
    double least = known->heard == 0 || is_cut ? 1 : 0;
    for (bss_source* other = sources->at; other < sources->at + sources->count; other++) {
        if (!other->prior && other->track == BSS_NO_TRACK && other->heard > 0 &&
            other->frames.first <= latest + 2 * step && soonest < other->frames.end) {
            const double distance = unlikeness(known, other, tuned->signals.count);
            nearest = distance < least ? other : nearest;
            least = fmin(least, distance);
        }
    }
    if (nearest) {
        nearest->track = known->track;
        nearest->share = known->share;
        nearest->given = known->given;
        memcpy(nearest->spectrum, known->spectrum, sizeof known->spectrum);
        known->track = BSS_NO_TRACK;
    }
}

void bss_join_sources(bss_sources* sources, const bss_tuned* tuned, int64_t step)
{
    for (bss_source* source = sources->at; source < sources->at + sources->count; source++) {
        if (source->prior) {
            reclaim(sources, source, tuned, step);
        }
    }
    for (size_t late = 0; late < sources->count; late++) {
        for (size_t early = 0; early < sources->count; early++) {
            if (continues(&sources->at[early], &sources->at[late], tuned, step)) {
                absorb(&sources->at[early], &sources->at[late]);
            }
        }
    }
    drop_clicks(sources, tuned);
}

/* The share of their power that two spectra have in common (Bhattacharyya's coefficient, squared),
 * in groups of points that both have heard enough of. Chance takes a quarter of the groups over the
 * independent samples of each, and that is given back. */
static double spectral_overlap(const bss_source* a, const bss_source* b, const bss_tuned* tuned)
{
    const size_t points = bss_spectrum_points(tuned->slice);
    const double share =
        (double)bss_span_length(tuned->bins) / (double)bss_slice_size(tuned->slice);
    const double looks = tuned->worth / (1 / a->heard + 1 / b->heard);
    size_t groups = points;
    while (groups > BSS_NARROWEST_SLICE && (double)groups * share * LOOKS_A_GROUP > looks) {
        groups /= 2;
    }
    const size_t width = points / groups;
    double common = 0;
    double sums[2] = {0};
    for (size_t i = 0; i < points; i += width) {
        const double powers[2] = {bss_sum(a->spectrum + i, width), bss_sum(b->spectrum + i, width)};
        common += sqrt(powers[0] * powers[1]);
        sums[0] += powers[0];
        sums[1] += powers[1];
    }
    const double chance = fmin((double)groups * share / (4 * looks), 1 - LIKE_SPECTRUM);
    return common > 0 ? common * common / (sums[0] * sums[1]) + chance : 0;
}

static bool sounds_alike(const bss_source* early, const bss_source* late, const bss_tuned* tuned)
{
    const double pause = (double)(late->frames.first - early->frames.end) * tuned->worth;
    const double step = fabs(log(bss_source_power(late) / bss_source_power(early)));
    const double overlap = spectral_overlap(early, late, tuned);
    if (pause > 0) {
        return pause < LONGEST_PAUSE && step < log(SAME_POWER) && overlap > SAME_SPECTRUM;
    }
    return overlap > (step < log(FADE) ? LIKE_SPECTRUM : SAME_SPECTRUM);
}

bool bss_join_by_spectrum(bss_sources* sources, const bss_tuned* tuned)
{
    const size_t before = sources->count;
    for (bss_source* late = sources->at; late < sources->at + before; late++) {
        for (bss_source* early = sources->at; early < sources->at + before; early++) {
            if (early != late && early->heard > 0 && late->heard > 0 &&
                late->track == BSS_NO_TRACK && early->frames.first <= late->frames.first &&
                sounds_alike(early, late, tuned)) {
                absorb(early, late);
            }
        }
    }
    drop_clicks(sources, tuned);
    return sources->count < before;
}

void bss_hold_back_covered(bss_sources* sources, const bss_tuned* tuned)
{
    for (bss_source* weak = sources->at; weak < sources->at + sources->count; weak++) {
        for (const bss_source* strong = sources->at; strong < sources->at + sources->count;
             strong++) {
            const double covered =
                (double)bss_span_length(bss_span_overlap(weak->frames, strong->frames));
            if (!weak->given && bss_source_power(strong) > bss_source_power(weak) &&
                covered > COVERED * (double)bss_span_length(weak->frames) &&
                spectral_overlap(weak, strong, tuned) > 1 - COVERED) {
                weak->echo_of = strong;
            }
        }
    }
}

/* What tells whether one source is on, while the others stay as they are. */
typedef struct {
    bss_signature weights;
    double off, on; /* the power that those pass */
} detector;

static detector detector_at(const bss_sources* sources, size_t index, size_t size, int64_t frame)
{
    const bss_source* source = &sources->at[index];
    const bss_member member = {.signature = source->belief.signature};
    bss_mixture others;
    bss_sources_mixture(sources, (bss_span){frame, frame + 1}, &others);
    for (size_t k = 0; k < others.count; k++) {
        others.members[k].power *= others.members[k].source != index;
    }
    bss_matrix inverse;
    detector result;
    bss_mixture_invert(&others, size, &inverse);
    result.off = bss_member_weights(&member, &inverse, &result.weights);
    result.on = result.off + bss_source_power(source);
    return result;
}

static bool another_keys_at(const bss_sources* sources, int64_t frame)
{
    bool keys = false;
    for (const bss_source* other = sources->at; other < sources->at + sources->count; other++) {
        keys |= other->frames.first == frame || other->frames.end == frame;
    }
    return keys;
}

/* The frame of `near` at which the summed likelihood ratio of on against off, taken from inside the
 * source outwards, is greatest. */
static int64_t likeliest_edge(const bss_sources* sources, size_t index, const bss_tuned* tuned,
                              bss_span near, bool rising)
{
    const size_t size = tuned->signals.count;
    int64_t edge = rising ? near.end : near.first;
    detector test = {0};
    double price = 0;
    double sum = 0;
    double best = 0;
    for (int64_t i = 0; i < bss_span_length(near); i++) {
        const int64_t frame = rising ? near.end - 1 - i : near.first + i;
        if (i == 0 || another_keys_at(sources, frame + rising)) {
            test = detector_at(sources, index, size, frame);
            price = log(test.on / test.off);
        }
        double complex output = 0;
        for (size_t c = 0; c < size; c++) {
            output +=
                conj(test.weights.at[c]) * ((const float complex*)tuned->signals.at[c])[frame];
        }
        sum += bss_power(output) * (1 / test.off - 1 / test.on) - price;
        if (sum > best) {
            best = sum;
            edge = rising ? frame : frame + 1;
        }
    }
    return edge;
}

/* The cuts miss a faint source's edges by more, the more antennas there are to fit. */
static bss_span around_edge(const bss_sources* sources, size_t index, const bss_tuned* tuned,
                            int64_t edge, int64_t step)
{
    const size_t size = tuned->signals.count;
    double vague = 0;
    if (edge > 0 && edge < (int64_t)tuned->signals.frames) {
        for (int64_t frame = edge - 1; frame <= edge; frame++) {
            const detector test = detector_at(sources, index, size, frame);
            vague = fmax(vague, VAGUENESS * (double)size * test.off / (test.on - test.off));
        }
    }
    const double reach = fmin(vague / tuned->worth, (double)tuned->signals.frames);
    return bss_span_widened((bss_span){edge, edge}, 3 * step / 2 + (int64_t)reach);
}

void bss_sharpen_edges(bss_sources* sources, const bss_tuned* tuned, int64_t step)
{
    const int64_t frames = (int64_t)tuned->signals.frames;
    for (size_t i = 0; i < sources->count; i++) {
        bss_span* on = &sources->at[i].frames;
        const int64_t middle = (on->first + on->end) / 2;
        const bss_span rise = around_edge(sources, i, tuned, on->first, step);
        const bss_span fall = around_edge(sources, i, tuned, on->end, step);
        on->first =
            likeliest_edge(sources, i, tuned, bss_span_overlap(rise, (bss_span){0, middle}), true);
        on->end = likeliest_edge(sources, i, tuned,
                                 bss_span_overlap(fall, (bss_span){middle + 1, frames}), false);
    }
}
