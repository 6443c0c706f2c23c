/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/edges.h"

#include "base/numbers.h"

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
/* Spectral overlaps: of one transmitter's spectra, and of any two of its kind. The second is enough
 * for a step within this ratio of powers, across which neither could be received anyway. */
static const double SAME_SPECTRUM = 0.98;
static const double LIKE_SPECTRUM = 0.85;
static const double FADE = 2;
static const double SAME_POWER = 2;
static const double COVERED = 0.7;
static const double VAGUENESS = 20; /* independent samples, for each antenna at an SNR of 1 */

static bool continues(const bss_source* early, const bss_source* late, const bss_tuned* tuned,
                      int64_t step)
{
    const size_t size = tuned->signals.count;
    const int64_t pause = late->frames.first - early->frames.end;
    if (size == 1 || early->heard == 0 || late->heard == 0 ||
        early->frames.first >= late->frames.first ||
        (early->track != BSS_NO_TRACK && late->track != BSS_NO_TRACK)) {
        return false;
    }

    const double distance =
        bss_signature_distance(&early->belief.signature, &late->belief.signature, size);
    if (pause < -step) {
        return size > 2 && (double)-pause * tuned->worth < LONGEST_PAUSE &&
               early->frames.end < late->frames.end && distance < INSEPARABLE;
    }
    return (double)pause * tuned->worth < LONGEST_PAUSE &&
           distance < bss_signature_tolerance(size) * (pause <= 0 ? ABUTTING_LEEWAY : 1);
}

static void absorb(bss_source* early, bss_source* late)
{
    const bss_span frames = bss_span_hull(early->frames, late->frames);
    const double energy = early->energy + late->energy;
    const double heard = early->heard + late->heard;
    const double squares = early->squares + late->squares;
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

/* A known source whose signature has shifted a little may be given up at once, and found again as a
 * stranger. */
static void reclaim(bss_sources* sources, bss_source* known, size_t size, int64_t step)
{
    bss_source* nearest = NULL;
    double least = bss_signature_tolerance(size);
    for (bss_source* other = sources->at; other < sources->at + sources->count; other++) {
        const double distance =
            bss_signature_distance(&known->belief.signature, &other->belief.signature, size);
        if (other->track == BSS_NO_TRACK && other->heard > 0 && distance < least &&
            other->frames.first <= known->frames.first + 2 * step &&
            known->frames.first < other->frames.end) {
            nearest = other;
            least = distance;
        }
    }
    if (nearest) {
        nearest->track = known->track;
        nearest->share = known->share;
        nearest->given = known->given;
        memcpy(nearest->spectrum, known->spectrum, sizeof known->spectrum);
    }
}

void bss_join_sources(bss_sources* sources, const bss_tuned* tuned, int64_t step)
{
    for (size_t i = 0; i < sources->count && tuned->signals.count > 1; i++) {
        if (sources->at[i].heard == 0 && sources->at[i].track != BSS_NO_TRACK) {
            reclaim(sources, &sources->at[i], tuned->signals.count, step);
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

/* The share of their power that two spectra have in common (Bhattacharyya's coefficient, squared).
 */
static double spectral_overlap(const bss_source* a, const bss_source* b, size_t points)
{
    double common = 0;
    double sums[2] = {0};
    for (size_t i = 0; i < points; i++) {
        common += sqrtf(a->spectrum[i] * b->spectrum[i]);
        sums[0] += a->spectrum[i];
        sums[1] += b->spectrum[i];
    }
    return common > 0 ? common * common / (sums[0] * sums[1]) : 0;
}

static bool sounds_alike(const bss_source* early, const bss_source* late, const bss_tuned* tuned)
{
    const double pause = (double)(late->frames.first - early->frames.end) * tuned->worth;
    const double step = fabs(log(bss_source_power(late) / bss_source_power(early)));
    const double overlap = spectral_overlap(early, late, bss_spectrum_points(tuned->slice));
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
                spectral_overlap(weak, strong, bss_spectrum_points(tuned->slice)) > 1 - COVERED) {
                weak->echo_of = strong;
            }
        }
    }
}

/* The frame of `near` at which the summed likelihood ratio of on against off, taken from inside the
 * source outwards, is greatest. */
static int64_t likeliest_edge(const bss_sources* sources, size_t index, const bss_tuned* tuned,
                              bss_span near, bool rising)
{
    const size_t size = tuned->signals.count;
    bss_mixture mixture;
    bss_sources_mixture(sources, near, &mixture);
    size_t k = 0;
    while (k < mixture.count && mixture.members[k].source != index) {
        k++;
    }
    int64_t edge = rising ? near.end : near.first;
    if (k == mixture.count) {
        return rising ? near.first : near.end;
    }
    bss_matrix inverse;
    bss_signature weights;
    bss_mixture_invert(&mixture, size, &inverse);
    const double off = bss_member_weights(&mixture.members[k], &inverse, &weights);
    const double on = off + mixture.members[k].power;
    const double price = log(on / off);
    double sum = 0;
    double best = 0;
    for (int64_t i = 0; i < bss_span_length(near); i++) {
        const int64_t frame = rising ? near.end - 1 - i : near.first + i;
        double complex output = 0;
        for (size_t c = 0; c < size; c++) {
            output += conj(weights.at[c]) * ((const float complex*)tuned->signals.at[c])[frame];
        }
        sum += bss_power(output) * (1 / off - 1 / on) - price;
        if (sum > best) {
            best = sum;
            edge = rising ? frame : frame + 1;
        }
    }
    return edge;
}

void bss_sharpen_edges(bss_sources* sources, const bss_tuned* tuned, int64_t step)
{
    const int64_t frames = (int64_t)tuned->signals.frames;
    for (size_t i = 0; i < sources->count; i++) {
        bss_span* on = &sources->at[i].frames;
        const int64_t middle = (on->first + on->end) / 2;
        /* The cuts miss a faint source's edges by more, the more antennas there are to fit. */
        const double vague =
            VAGUENESS * (double)tuned->signals.count / bss_source_power(&sources->at[i]);
        const int64_t reach = 3 * step / 2 + (int64_t)(vague / tuned->worth);
        const bss_span rise = bss_span_widened((bss_span){on->first, on->first},
                                               on->first > 0 ? reach : 3 * step / 2);
        const bss_span fall =
            bss_span_widened((bss_span){on->end, on->end}, on->end < frames ? reach : 3 * step / 2);
        on->first =
            likeliest_edge(sources, i, tuned, bss_span_overlap(rise, (bss_span){0, middle}), true);
        on->end = likeliest_edge(sources, i, tuned,
                                 bss_span_overlap(fall, (bss_span){middle + 1, frames}), false);
    }
}
