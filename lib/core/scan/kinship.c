/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/kinship.h"

#include "base/numbers.h"
#include "scan/envelope.h"

enum { TOUCHING_BINS = 2 };

/* A sidelobe has at most this share of its signal's power. */
static const double SIDELOBE = 0.05;
static const double SIDELOBE_HEIGHT = 0.2; /* and this share of its SNR */
static const double FAR_SIDELOBE = 0.015;
/* A faint part's signature is bent by whatever shares its band. */
static const double SIDELOBE_LEEWAY = 4;
/* Parts that are keyed together lie within this many of their widths of each other. */
static const int64_t KEYED_REACH = 3;

static const double MOST_OF_IT = 0.6;

static bool same_direction(const bss_finding* part, const bss_finding* home, size_t antennas,
                           double leeway)
{
    /* Three times the variance of a signature measured in noise. */
    const double error =
        3 * (double)(antennas - 1) / (part->looks * bss_source_power(part->source));
    return bss_signature_distance(&part->source->belief.signature, &home->source->belief.signature,
                                  antennas) < leeway * bss_signature_tolerance(antennas) + error;
}

bool bss_is_part_of(const bss_finding* part, const bss_finding* home, bss_span bins, double power,
                    size_t antennas)
{
    const bss_span window = bss_span_overlap(part->window, home->window);
    const bss_span own = bss_span_overlap(part->time, window);
    const bss_span whole = bss_span_overlap(home->time, window);
    const int64_t slack = part->resolution + home->resolution;
    /* The edges of a faint part are vague, but a direction vouches for it. */
    const bool faint =
        part->power < SIDELOBE * power &&
        bss_source_power(part->source) < SIDELOBE_HEIGHT * bss_source_power(home->source);
    const bool overhangs = own.first < whole.first - slack || own.end > whole.end + slack;
    if (antennas == 1 && bss_span_holds(home->bins, part->skirt_of) && bss_spans_meet(own, whole)) {
        return true;
    }
    if (part->bins.first == home->bins.first ||
        !bss_spans_meet(bss_span_widened(own, slack), whole) ||
        (overhangs && !(antennas > 1 && part->power < FAR_SIDELOBE * power))) {
        return false;
    }
    const bool coincides = own.first <= whole.first + slack && own.end >= whole.end - slack;
    const bool keyed =
        coincides && (whole.first > window.first + slack || whole.end < window.end - slack);
    const bss_span common = bss_span_overlap(part->bins, bins);
    const int64_t gap = common.first - common.end;
    const int64_t width =
        (int64_t)bss_max(bss_span_length(part->bins), bss_span_length(home->bins));
    /* Slotted systems key their channels together. */
    const bss_envelope* envelope = &part->source->envelope;
    if (gap > TOUCHING_BINS &&
        (part->power < SIDELOBE * power ? bss_is_no_sidelobe(envelope)
                                        : bss_are_unrelated(envelope, &home->source->envelope))) {
        return false;
    }
    if (keyed && gap <= KEYED_REACH * width) {
        return same_direction(part, home, antennas, SIDELOBE_LEEWAY);
    }
    if (antennas == 1) {
        /* The null between two sidelobes is narrow beside them. */
        const bool beyond_a_null =
            part->power < FAR_SIDELOBE * power && 2 * gap <= bss_span_length(part->bins);
        return coincides && ((faint && gap <= TOUCHING_BINS) || beyond_a_null);
    }
    return faint ? gap <= width && same_direction(part, home, antennas, SIDELOBE_LEEWAY)
                 : gap <= TOUCHING_BINS && same_direction(part, home, antennas, 1);
}

static bool mostly_shared(const bss_finding* own, size_t count, const bss_finding* others,
                          size_t other_count, size_t antennas)
{
    double shared = 0;
    double all = 0;
    for (const bss_finding* one = own; one < own + count; one++) {
        const double energy = one->power * (double)bss_span_length(one->time);
        bool has_kin = false;
        for (const bss_finding* other = others; other < others + other_count; other++) {
            const bss_finding* home = one->power > other->power ? one : other;
            has_kin = has_kin || bss_is_part_of(home == one ? other : one, home, home->bins,
                                                home->power, antennas);
        }
        shared += has_kin ? energy : 0;
        all += energy;
    }
    return shared > MOST_OF_IT * all;
}

bool bss_one_channel(const bss_finding* findings, size_t lower, size_t upper, size_t antennas)
{
    const bss_finding* above = findings + lower;
    return lower > 0 && upper > 0 && findings->skirt_of == BSS_NO_SKIRT &&
           above->skirt_of == BSS_NO_SKIRT &&
           above->bins.first - findings->bins.end <= TOUCHING_BINS &&
           (mostly_shared(findings, lower, above, upper, antennas) ||
            mostly_shared(above, upper, findings, lower, antennas));
}
