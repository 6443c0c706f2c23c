/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/kinship.h"

#include "base/numbers.h"

enum { TOUCHING_BINS = 2 };

/* A sidelobe has at most this share of its signal's power. */
static const double SIDELOBE = 0.05;
/* A faint part's signature is bent by whatever shares its band. */
static const double SIDELOBE_LEEWAY = 4;
/* Parts that are keyed together lie within this many of their widths of each other. */
static const int64_t KEYED_REACH = 3;

static bool same_direction(const bss_finding* part, const bss_track* track, size_t antennas,
                           double leeway)
{
    /* Three times the variance of a signature measured in noise. */
    const double error =
        3 * (double)(antennas - 1) / (part->looks * bss_source_power(part->source));
    return bss_signature_distance(&part->source->belief.signature, &track->belief.signature,
                                  antennas) < leeway * bss_signature_tolerance(antennas) + error;
}

bool bss_is_part_of(const bss_finding* part, const bss_track* track, size_t antennas)
{
    const bss_finding* home = track->home;
    const bss_span window = bss_span_overlap(part->window, home->window);
    const bss_span own = bss_span_overlap(part->time, window);
    const bss_span whole = bss_span_overlap(home->time, window);
    const int64_t slack = part->resolution + home->resolution;
    if (part->bins.first == home->bins.first ||
        !bss_spans_meet(bss_span_widened(own, slack), whole) || own.first < whole.first - slack ||
        own.end > whole.end + slack) {
        return false;
    }
    const bool coincides = own.first <= whole.first + slack && own.end >= whole.end - slack;
    const bool keyed = coincides && (whole.first > window.first || whole.end < window.end);
    const bool faint = part->power < SIDELOBE * track->power;
    const bss_span common = bss_span_overlap(part->bins, track->bins);
    const int64_t gap = common.first - common.end;
    const int64_t width =
        (int64_t)bss_max(bss_span_length(part->bins), bss_span_length(home->bins));
    if (keyed && gap <= KEYED_REACH * width) {
        return same_direction(part, track, antennas, SIDELOBE_LEEWAY);
    }
    if (antennas == 1) {
        return coincides && faint && gap <= TOUCHING_BINS;
    }
    return faint ? gap <= width && same_direction(part, track, antennas, SIDELOBE_LEEWAY)
                 : gap <= TOUCHING_BINS && same_direction(part, track, antennas, 1);
}
