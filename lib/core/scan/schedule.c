/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/schedule.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "scan/beats.h"
#include "scan/keying.h"

/* No model is exact, so however long a segment is, it counts for at most this many samples. */
static const double MOST_LOOKS = 400;
/* Nats for a departure from a source's power: in any segment, and for each independent sample.
 * Short of silence, there is a limit where a direction shows that the source is the same. */
static const double DEPARTURE = 3;
static const double DEPARTURE_A_LOOK = 0.15;
static const double DEAREST_DEPARTURE = 30;
/* With more sources than antennas, a change of their powers can mimic any key-up or key-down. */
static const double CROWDED_DEPARTURE = 3; /* times the price */
/* A source may be below its power for this many independent samples at either end, at this price
 * for each segment. */
static const double RAMP_LOOKS = 200;
static const double RAMP_SHARE = 0.25; /* and no more of its length */
static const double RAMP = 2;
static const double SILENCE = 0.03;       /* of its power */
static const double RAMP_FOOT_LOOKS = 48; /* a smooth ramp is silent for a quarter of its length */
/* A departure's say in the source's power, so that a power that is wholly wrong can recover. */
static const double DEPARTURE_WEIGHT = 0.05;
/* An edge is not sought past segments that cost this many nats. */
static const double HOPELESS = 30;

static double looks_in(const bss_schedule* schedule, int64_t segment)
{
    return (double)bss_span_length(schedule->changes->segments[segment].frames) *
           schedule->tuned->worth;
}

double bss_schedule_observe(const bss_schedule* schedule, int64_t segment, bss_observation* seen)
{
    const size_t size = schedule->antennas;
    const double looks = looks_in(schedule, segment);
    const double scale = schedule->tuned->worth / looks;
    seen->looks = looks * MOST_LOOKS / (looks + MOST_LOOKS);
    seen->covariance.rows = seen->covariance.columns = size;
    for (size_t i = 0; i < size * size; i++) {
        seen->covariance.at[i] = schedule->changes->segments[segment].sum[i] * scale;
    }
    double error = 0;
    for (size_t c = 0; c < size; c++) {
        error += BSS_MODEL_ERROR * creal(BSS_AT(&seen->covariance, c, c));
    }
    for (size_t c = 0; c < size; c++) {
        BSS_AT(&seen->covariance, c, c) += error;
    }
    return 1 + error;
}

void bss_schedule_roster(const bss_schedule* schedule, int64_t segment, bss_mixture* mixture)
{
    mixture->count = 0;
    mixture->noise = schedule->noise[segment];

    for (size_t i = 0; i < schedule->count && mixture->count < BSS_MOST_AT_ONCE; i++) {
        const bss_entry* entry = &schedule->entries[i];
        if (bss_span_holds(entry->on, segment)) {
            mixture->members[mixture->count++] = (bss_member){.source = i,
                                                              .signature = entry->signature,
                                                              .power = entry->power,
                                                              .carrier = entry->carrier};
        }
    }
}

static double departure_price(const bss_schedule* schedule, int64_t segment,
                              const bss_mixture* mixture, const bss_member* member, double power)
{
    const bss_entry* entry = &schedule->entries[member->source];
    const bss_span own = bss_schedule_frames(schedule, entry->on);
    const bss_span here = schedule->changes->segments[segment].frames;
    const int64_t ramp = (int64_t)fmin(RAMP_LOOKS / schedule->tuned->worth,
                                       RAMP_SHARE * (double)bss_span_length(own));
    const bool is_near_an_end =
        (!entry->was_on && here.end < own.first + ramp) || here.first > own.end - ramp;
    const bool is_silent = power < SILENCE * member->power;
    if (power < member->power && is_near_an_end &&
        !(is_silent && looks_in(schedule, segment) > RAMP_FOOT_LOOKS)) {
        return RAMP;
    }
    const double price = DEPARTURE + DEPARTURE_A_LOOK * looks_in(schedule, segment);
    if (mixture->count > schedule->antennas) {
        return CROWDED_DEPARTURE * price;
    }
    return is_silent || schedule->antennas == 1 ? price : fmin(price, DEAREST_DEPARTURE);
}

/* Lets the member depart that gains most by it. Returns the nats saved, or 0 if none does. */
static double let_one_depart(const bss_schedule* schedule, int64_t segment, bss_segment_fit* fit)
{
    bss_member* chosen = NULL;
    bss_member departed = {0};
    double most = 0;
    for (size_t k = 0; k < fit->mixture.count; k++) {
        bss_member* member = &fit->mixture.members[k];
        bss_signature unused;
        const bss_output output = bss_member_output(member, &fit->seen, &fit->inverse, &unused);
        const double ratio = output.power / (member->power + output.rest);
        /* An upper bound of the gain, which spares most of the logarithms. */
        if (fit->seen.looks * (ratio - 1) * (ratio - 1) < ratio * RAMP) {
            continue;
        }
        const double power = fmax(output.power - output.rest, BSS_LEAST_POWER);
        const double strain = departure_price(schedule, segment, &fit->mixture, member, power);
        const double gain = fit->seen.looks * (bss_output_cost(output, member->power) -
                                               bss_output_cost(output, power)) -
                            (member->strain > 0 ? 1 : strain);
        if (gain > most) {
            most = gain;
            chosen = member;
            departed.power = power;
            departed.strain = strain;
        }
    }
    if (chosen) {
        most += chosen->strain > 0;
        bss_add_source(&fit->inverse, &chosen->signature, departed.power - chosen->power);
        chosen->power = departed.power;
        chosen->strain = departed.strain;
    }
    return most;
}

double bss_schedule_fit_segment(const bss_schedule* schedule, int64_t segment, bss_segment_fit* fit)
{
    bss_schedule_observe(schedule, segment, &fit->seen);
    bss_schedule_roster(schedule, segment, &fit->mixture);
    double cost =
        fit->seen.looks * bss_mixture_invert(&fit->mixture, schedule->antennas, &fit->inverse);
    /* No weights isolate the two sides of a beat from more sources than there are antennas. */
    if (!schedule->is_plain && fit->mixture.count <= schedule->antennas) {
        cost += bss_remove_beats(schedule->changes, schedule->tuned, segment, &fit->mixture,
                                 &fit->inverse, &fit->seen);
    }
    cost += bss_misfit(&fit->seen, &fit->inverse);
    *schedule->work += 1 + fit->mixture.count * (fit->mixture.count + 3) / 4;
    double saved = 1;
    for (size_t i = 0; i < fit->mixture.count && saved > 0 && !schedule->is_plain; i++) {
        saved = let_one_depart(schedule, segment, fit);
        cost -= saved;
    }
    return cost;
}

static double timing_price(const bss_schedule* schedule, const bss_entry* entry)
{
    const bool ends = entry->on.end < (int64_t)schedule->changes->count;
    return (ends ? BSS_KEY_DOWN : 0) + (entry->was_on && entry->on.first > 0 ? BSS_POWER_JUMP : 0);
}

double bss_schedule_price(const bss_schedule* schedule, const bss_entry* entry)
{
    if (bss_span_length(entry->on) == 0) {
        return entry->prior_power > 0 ? BSS_KEY_DOWN : 0;
    }
    if (!(entry->prior_power > 0)) {
        return timing_price(schedule, entry) + bss_key_up_price(schedule->antennas, true);
    }
    bss_signature unused;
    return timing_price(schedule, entry) +
           fmin(bss_power_strain(entry->power / entry->prior_power), BSS_POWER_JUMP) +
           (entry->prior ? bss_quadratic(&entry->prior->information, &entry->signature, &unused)
                         : 0);
}

/* The slope and curvature of the cost, in an entry's signature and in its power. */
typedef struct {
    bss_matrix information;
    bss_signature gradient;
    double power_information, power_gradient;
} score;

static void begin_score(const bss_schedule* schedule, const bss_entry* entry, score* sum)
{
    bss_matrix_zero(&sum->information, schedule->antennas, schedule->antennas);
    sum->gradient = (bss_signature){0};
    sum->power_information = sum->power_gradient = 0;
    if (entry->prior) {
        bss_matrix_copy(&sum->information, &entry->prior->information);
        bss_quadratic(&sum->information, &entry->signature, &sum->gradient);
    }
    if (entry->prior_power > 0) {
        const bool has_jumped =
            bss_power_strain(entry->power / entry->prior_power) > BSS_POWER_JUMP;
        sum->power_information = (has_jumped ? DEPARTURE_WEIGHT : 1) * BSS_POWER_STEADINESS /
                                 pow(fmax(entry->prior_power, entry->power), 2);
        sum->power_gradient = sum->power_information * (entry->power - entry->prior_power);
    }
}

static void add_score(const bss_schedule* schedule, size_t index, int64_t segment, score* sum)
{
    const size_t size = schedule->antennas;
    const double power = schedule->entries[index].power;
    bss_segment_fit fit;
    bss_schedule_fit_segment(schedule, segment, &fit);
    const bss_member* member = bss_mixture_member(&fit.mixture, index);
    if (!member) {
        return;
    }
    bss_signature stray;
    bss_signature slope;
    const bss_output output = bss_member_output(member, &fit.seen, &fit.inverse, &stray);
    const double measured = output.power - output.rest;
    const double weight = fit.seen.looks * member->power / (member->power + output.rest);
    bss_quadratic(&fit.inverse, &stray, &slope);
    for (size_t c = 0; c < size; c++) {
        sum->gradient.at[c] -= weight * slope.at[c];
    }
    for (size_t i = 0; i < size * size; i++) {
        sum->information.at[i] += weight * fmax(member->power, measured) * fit.inverse.at[i];
    }
    const double information = (member->strain > 0 ? DEPARTURE_WEIGHT : 1) * fit.seen.looks /
                               pow(fmax(power, member->power) + output.rest, 2);
    sum->power_information += information;
    sum->power_gradient += information * (power - measured);
}

/* Sets the step that the signature should take backwards. Returns the nats that this, and the like
 * step of the power, would save. */
static double solve_score(const score* sum, bss_signature* step)
{
    const size_t size = sum->information.rows;
    bss_matrix factor;
    bss_matrix_copy(&factor, &sum->information);
    *step = (bss_signature){0};
    if (size > 1 && bss_cholesky_factorise(size, factor.at)) {
        *step = sum->gradient;
        bss_cholesky_solve(size, factor.at, step->at);
    }
    return creal(bss_signature_inner(&sum->gradient, step, size)) +
           (sum->power_information > 0 ? pow(sum->power_gradient, 2) / sum->power_information / 2
                                       : 0);
}

static void score_entry(const bss_schedule* schedule, size_t index, score* sum)
{
    const bss_entry* entry = &schedule->entries[index];
    begin_score(schedule, entry, sum);
    for (int64_t segment = entry->on.first; segment < entry->on.end; segment++) {
        add_score(schedule, index, segment, sum);
    }
}

void bss_schedule_refit(bss_schedule* schedule, size_t index)
{
    bss_entry* entry = &schedule->entries[index];
    score sum;
    bss_signature step;
    score_entry(schedule, index, &sum);
    if (!(solve_score(&sum, &step) > 0)) {
        return;
    }
    for (size_t c = 0; c < schedule->antennas; c++) {
        entry->signature.at[c] -= step.at[c];
    }
    entry->power = fmax((entry->power - sum.power_gradient / sum.power_information) *
                            bss_signature_normalise(&entry->signature, schedule->antennas),
                        BSS_LEAST_POWER);
}

/* Moves one edge a segment at a time, and leaves it where the cost was least. Returns whether that
 * is a new place. */
static bool walk_edge(bss_schedule* schedule, bss_entry* entry, int64_t* edge, int64_t way)
{
    const int64_t start = *edge;
    int64_t best = start;
    double least = timing_price(schedule, entry);
    for (double change = 0; change < least + HOPELESS;) {
        const int64_t segment = way > 0 ? *edge : *edge - 1;
        if (segment < 0 || segment >= (int64_t)schedule->changes->count) {
            break;
        }
        bss_segment_fit fit;
        change -= bss_schedule_fit_segment(schedule, segment, &fit);
        *edge += way;
        if (bss_span_length(entry->on) == 0) {
            break;
        }
        change += bss_schedule_fit_segment(schedule, segment, &fit);
        if (change + timing_price(schedule, entry) < least) {
            least = change + timing_price(schedule, entry);
            best = *edge;
        }
    }
    *edge = best;
    return best != start;
}

void bss_schedule_retime(bss_schedule* schedule, size_t index)
{
    bss_entry* entry = &schedule->entries[index];
    if (!walk_edge(schedule, entry, &entry->on.end, 1)) {
        walk_edge(schedule, entry, &entry->on.end, -1);
    }
    if (!walk_edge(schedule, entry, &entry->on.first, -1)) {
        walk_edge(schedule, entry, &entry->on.first, 1);
    }
}

void bss_schedule_measure_carrier(bss_schedule* schedule, size_t index)
{
    bss_entry* entry = &schedule->entries[index];
    const bss_span frames = bss_schedule_frames(schedule, entry->on);
    /* From where it is most nearly alone. */
    int64_t best = entry->on.first;
    double most = 0;

    bss_mixture mixture;
    for (int64_t segment = entry->on.first; segment < entry->on.end; segment++) {
        bss_schedule_roster(schedule, segment, &mixture);
        const double merit =
            fmin(looks_in(schedule, segment), MOST_LOOKS) / pow((double)mixture.count, 2);
        best = merit > most ? segment : best;
        most = fmax(most, merit);
    }
    if (schedule->antennas > 1 && most > 0 && schedule->count > 1) {
        bss_matrix inverse;
        bss_schedule_roster(schedule, best, &mixture);
        bss_mixture_invert(&mixture, schedule->antennas, &inverse);
        const bss_span near = bss_span_widened(
            schedule->changes->segments[best].frames,
            (int64_t)(fmax(128 - looks_in(schedule, best), 0) / 2 / schedule->tuned->worth));
        const bss_member member = {.signature = entry->signature, .power = entry->power};
        entry->carrier = bss_carrier_share(schedule->changes->kernels, schedule->tuned,
                                           bss_span_overlap(near, frames), &member, &inverse);
    }
}

/* Rao's score test, for each place of the cut. */
double bss_schedule_best_cut(const bss_schedule* schedule, size_t index, int64_t* cut)
{
    const bss_entry* entry = &schedule->entries[index];
    const size_t size = schedule->antennas;
    score whole;
    score head;
    score tail;
    bss_signature unused;
    score_entry(schedule, index, &whole);
    begin_score(schedule, entry, &head);
    bss_matrix_zero(&tail.information, size, size);
    const double uncut = solve_score(&whole, &unused);
    double most = 0;
    for (int64_t segment = entry->on.first; segment + 1 < entry->on.end; segment++) {
        add_score(schedule, index, segment, &head);
        for (size_t i = 0; i < size * size; i++) {
            tail.information.at[i] = whole.information.at[i] - head.information.at[i];
        }
        for (size_t c = 0; c < size; c++) {
            tail.gradient.at[c] = whole.gradient.at[c] - head.gradient.at[c];
        }
        tail.power_information = whole.power_information - head.power_information;
        tail.power_gradient = whole.power_gradient - head.power_gradient;
        const double gain = solve_score(&head, &unused) + solve_score(&tail, &unused) - uncut;
        if (gain > most) {
            most = gain;
            *cut = segment + 1;
        }
    }
    return most;
}

bss_span bss_schedule_frames(const bss_schedule* schedule, bss_span segments)
{
    const bss_segment* at = schedule->changes->segments;
    return bss_span_length(segments) > 0
               ? (bss_span){at[segments.first].frames.first, at[segments.end - 1].frames.end}
               : (bss_span){0, 0};
}
