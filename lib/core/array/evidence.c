/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/evidence.h"

#include "base/numbers.h"
#include "math/quantile.h"

enum { MOST_BLOCKS = 8, SHIFTS = 4 /* in a frame */ };

/* Standard deviations: for delays to be wrong, and for them not to be whole. */
static const double beyond_chance = 5;
static const double near_enough = 3.5;
/* Overlapped signals with different spectra give a slope of their own, the same in every block.
 * This share of one block's variance is allowed for it. */
static const double lasting_share = 0.25;
/* More bursts than antennas give one too, which is new in each block, and now and then this large.
 */
static const double passing_share = 2;
static const double rounding = 1e-9;         /* frames */
static const double negligible_delay = 0.02; /* frames: -40 dB in a quarter of the band */

/* Chi squared of the fit less these delays. */
static double distance(const bss_delay_fit* fit, const double* delays)
{
    double sum = 0;
    for (size_t i = 1; i < fit->rows; i++) {
        for (size_t j = 1; j < fit->rows; j++) {
            sum += (fit->delays[i] - delays[i]) * fit->information[i][j] *
                   (fit->delays[j] - delays[j]);
        }
    }
    return sum;
}

static double chance_distance(const bss_delay_fit* fit, double deviations)
{
    const double freedom = (double)fit->rows - 1;
    return freedom * bss_gamma_quantile(freedom / 2, deviations);
}

static double total_information(const bss_delay_fit* fit)
{
    double sum = 0;
    for (size_t i = 1; i < fit->rows; i++) {
        sum += fit->information[i][i];
    }
    return sum;
}

void bss_add_delay_evidence(bss_delay_evidence* evidence, const bss_delay_fit* fit, double frame)
{
    for (size_t i = 1; i < fit->rows; i++) {
        if (bss_is_seen(fit, i)) {
            bss_add_to_trend(&evidence->trends[i], frame, fit->delays[i], fit->variances[i]);
        }
    }
    bss_delay_fit* mean = &evidence->mean;
    if (evidence->blocks == 0 || mean->rows != fit->rows ||
        fmin(distance(fit, mean->delays), distance(mean, fit->delays)) >
            2 * chance_distance(fit, beyond_chance)) {
        *mean = *fit;
        evidence->blocks = 1;
        return;
    }
    double pulls[BSS_MAX_CHANNELS] = {0};
    double steps[BSS_MAX_CHANNELS] = {0};
    for (size_t i = 1; i < fit->rows; i++) {
        for (size_t j = 1; j < fit->rows; j++) {
            pulls[i] += fit->information[i][j] * (fit->delays[j] - mean->delays[j]);
            mean->information[i][j] +=
                fit->information[i][j] - mean->information[i][j] / MOST_BLOCKS;
        }
    }
    bss_solve_delays(mean, pulls, steps);
    for (size_t i = 1; i < fit->rows; i++) {
        mean->delays[i] += steps[i];
    }
    const double gain = total_information(fit) / total_information(mean);
    evidence->blocks = 1 / (gain * gain + pow(1 - gain, 2) / evidence->blocks);
}

bool bss_evidence_rejects(const bss_delay_evidence* evidence, const double* changes)
{
    return evidence->blocks > 0 &&
           distance(&evidence->mean, changes) >
               (1 + lasting_share * evidence->blocks + passing_share / evidence->blocks) *
                   chance_distance(&evidence->mean, beyond_chance);
}

/* The changes that make every steady delay whole, if they are near enough to the likeliest: such
 * delays need no filter, and are exact for radios on one clock. Else the likeliest, but for any
 * that can be whole on its own. */
static bool choose_changes(const bss_delay_fit* fit, const bss_channel_offsets* const* offsets,
                           double* changes)
{
    double nearest = chance_distance(fit, near_enough);
    bool is_whole = false;
    for (size_t i = 1; i < fit->rows; i++) {
        const double fraction = remainder(offsets[i]->delay + fit->delays[i], 1);
        const bool alone =
            offsets[i]->drift == 0 && fabs(fraction) * sqrt(fit->information[i][i]) < near_enough;
        changes[i] = bss_is_seen(fit, i) ? fit->delays[i] - alone * fraction : 0;
    }
    /* An error of the first channel's is in all the others. */
    for (int shift = -SHIFTS; shift <= SHIFTS; shift++) {
        double tried[BSS_MAX_CHANNELS] = {0};
        double furthest = 0;
        for (size_t i = 1; i < fit->rows; i++) {
            const double whole = round(offsets[i]->delay + fit->delays[i] + (double)shift / SHIFTS);
            tried[i] = !bss_is_seen(fit, i)     ? 0
                       : offsets[i]->drift != 0 ? fit->delays[i]
                                                : whole - offsets[i]->delay;
            furthest = fmax(furthest, fabs(tried[i] - fit->delays[i]));
        }
        const double away = furthest < negligible_delay ? 0 : distance(fit, tried);
        for (size_t i = 1; i < fit->rows && away < nearest; i++) {
            changes[i] = tried[i];
        }
        is_whole |= away < nearest;
        nearest = fmin(nearest, away);
    }
    return is_whole;
}

/* Returns whether any delay was found to drift. The blocks' mean then says nothing of the present.
 */
static bool follow_trends(bss_delay_evidence* evidence, const bss_channel_list* channels,
                          bss_alignment* alignment, double* changes)
{
    bool drifts = false;
    for (size_t i = 1; i < evidence->mean.rows; i++) {
        bss_delay_trend* trend = &evidence->trends[i];
        double drift = 0;
        double error = 0;
        if (bss_trend_slopes(trend, alignment->epoch, &drift, &error)) {
            alignment->channel[channels->at[i]].delay += changes[i] = error;
            alignment->channel[channels->at[i]].drift += drift;
            trend->error = trend->time_error = 0;
            drifts = true;
        }
    }
    if (drifts) {
        evidence->relied_on = total_information(&evidence->mean);
        evidence->blocks = 0;
    }
    return drifts;
}

bss_delay_change bss_correct_delays(bss_delay_evidence* evidence, const bss_channel_list* channels,
                                    bool may_refine, bss_alignment* alignment, double* changes)
{
    static const double none[BSS_MAX_CHANNELS];
    bss_delay_fit* mean = &evidence->mean;
    const bool jumps = bss_evidence_rejects(evidence, none);
    const bool knows_more =
        evidence->relied_on > 0 && (total_information(mean) > 1.5 * evidence->relied_on ||
                                    (evidence->blocks > MOST_BLOCKS / 2.0 &&
                                     distance(mean, none) > chance_distance(mean, near_enough)));
    if (follow_trends(evidence, channels, alignment, changes)) {
        return BSS_DELAYS_JUMPED;
    }
    if (!jumps && !(may_refine && knows_more)) {
        return BSS_DELAYS_KEPT;
    }
    const bss_channel_offsets* offsets[BSS_MAX_CHANNELS];
    bool needs_filter = false;
    double largest = 0;
    for (size_t i = 0; i < mean->rows; i++) {
        offsets[i] = &alignment->channel[channels->at[i]];
        needs_filter |= offsets[i]->drift == 0 && offsets[i]->delay != round(offsets[i]->delay);
    }
    const bool is_whole = choose_changes(mean, offsets, changes);
    for (size_t i = 1; i < mean->rows; i++) {
        largest = fmax(largest, fabs(changes[i]));
    }
    const bool gains = distance(mean, none) - distance(mean, changes) > chance_distance(mean, 1);
    if (!(is_whole && needs_filter) && (largest < negligible_delay || !gains)) {
        return BSS_DELAYS_KEPT;
    }
    for (size_t i = 1; i < mean->rows; i++) {
        double* delay = &alignment->channel[channels->at[i]].delay;
        *delay += changes[i];
        *delay = fabs(remainder(*delay, 1)) < rounding ? round(*delay) : *delay;
        mean->delays[i] -= changes[i];
        evidence->trends[i].error -= changes[i];
    }
    evidence->relied_on = total_information(mean);
    return jumps ? BSS_DELAYS_JUMPED : BSS_DELAYS_REFINED;
}
