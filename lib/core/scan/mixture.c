/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/mixture.h"

#include "base/numbers.h"
#include "math/cholesky.h"

enum { MOST_PASSES = 6, POWER_ITERATIONS = 8 };

static const double SETTLED = 0.3; /* nats gained by a pass */
/* A transmitter's power keeps within about 1 / sqrt(this) from one segment to the next. */
static const double POWER_STEADINESS = 40;
/* Nats for any greater jump, where a direction shows that the source is the same. It exceeds a
 * key-down's, so that a source does not linger at no power, and a newcomer's, so that it absorbs
 * none. */
static const double POWER_JUMP = 18;
/* The same while a source is still ramping up, for so many independent samples. */
static const double RAMP_JUMP = 4.5;
static const double RAMP_LOOKS = 40;
static const double LEAST_POWER = 0.5;
/* Independent samples over which a belief's power, and its signature, are forgotten. */
static const double POWER_MEMORY = 100;
static const double SIGNATURE_MEMORY = 800;

double complex bss_signature_inner(const bss_signature* a, const bss_signature* b, size_t size)
{
    double complex sum = 0;
    for (size_t c = 0; c < size; c++) {
        sum += conj(a->at[c]) * b->at[c];
    }
    return sum;
}

double bss_signature_normalise(bss_signature* a, size_t size)
{
    const double squared = creal(bss_signature_inner(a, a, size));
    const double scale = squared > 0 ? 1 / sqrt(squared) : 0;
    for (size_t c = 0; c < size; c++) {
        a->at[c] *= scale;
    }
    return squared;
}

double bss_signature_distance(const bss_signature* a, const bss_signature* b, size_t size)
{
    return 1 - bss_power(bss_signature_inner(a, b, size));
}

/* Two random signatures lie within d of each other with probability d^(size - 1). */
double bss_signature_tolerance(size_t size)
{
    const double chance = 0.005;
    const double widest = 0.05;
    return size > 1 ? fmin(pow(chance, 1.0 / (double)(size - 1)), widest) : 1;
}

static void apply(const bss_matrix* matrix, const bss_signature* in, bss_signature* out)
{
    const size_t size = matrix->rows;
    for (size_t r = 0; r < size; r++) {
        double complex sum = 0;
        for (size_t c = 0; c < size; c++) {
            sum += matrix->at[r * size + c] * in->at[c];
        }
        out->at[r] = sum;
    }
}

/* Sets out = matrix in, and returns in^H out. */
static double quadratic(const bss_matrix* matrix, const bss_signature* in, bss_signature* out)
{
    apply(matrix, in, out);
    return creal(bss_signature_inner(in, out, matrix->rows));
}

static void add_outer(bss_matrix* matrix, const bss_signature* v, double weight)
{
    const size_t size = matrix->rows;
    for (size_t r = 0; r < size; r++) {
        const double complex left = weight * v->at[r];
        for (size_t c = 0; c < size; c++) {
            matrix->at[r * size + c] += left * conj(v->at[c]);
        }
    }
}

/* Adds p a a^H to R, by Sherman and Morrison. Returns the factor by which det R grows. */
static double add_source(bss_matrix* inverse, const bss_signature* a, double power)
{
    bss_signature v;
    const double growth = 1 + power * quadratic(inverse, a, &v);
    add_outer(inverse, &v, -power / growth);
    return growth;
}

void bss_mixture_saturate(bss_mixture* mixture)
{
    for (size_t k = 0; k < mixture->count; k++) {
        mixture->members[k].power = 1e6 * mixture->noise;
    }
}

double bss_mixture_invert(const bss_mixture* mixture, size_t size, bss_matrix* inverse)
{
    bss_matrix_identity(inverse, size);
    bss_matrix_scale(inverse, 1 / mixture->noise);
    double growth = 1;
    for (size_t k = 0; k < mixture->count; k++) {
        growth *= add_source(inverse, &mixture->members[k].signature, mixture->members[k].power);
    }
    return (double)size * log(mixture->noise) + log(growth);
}

double bss_member_weights(const bss_member* member, const bss_matrix* inverse,
                          bss_signature* weights)
{
    const double heard = quadratic(inverse, &member->signature, weights);
    for (size_t c = 0; c < inverse->rows; c++) {
        weights->at[c] /= heard;
    }
    return fmax(1 / heard - member->power, 1e-9 / heard);
}

double bss_member_sinr(const bss_member* member, const bss_matrix* inverse)
{
    bss_signature unused;
    return member->power * quadratic(inverse, &member->signature, &unused);
}

static double power_strain(const bss_member* member, size_t size, double power)
{
    if (!member->prior) {
        return 0;
    }
    const double ratio = power / member->prior->power;
    const double jump = member->resumed                    ? INFINITY
                        : member->prior->seen < RAMP_LOOKS ? RAMP_JUMP
                        : size > 1                         ? POWER_JUMP
                                                           : INFINITY;
    return fmin(POWER_STEADINESS * (ratio - 1 - log(ratio)), jump);
}

/* From the power at the member's output, and the part of it that is not its own. */
static double best_power(const bss_member* member, size_t size, double output, double rest,
                         double looks)
{
    const double measured = fmax(output - rest, LEAST_POWER);
    if (!member->prior) {
        return measured;
    }
    const double before = member->prior->power;
    const double trust = looks * pow(before / (before + rest), 2);
    const double blended = before + (measured - before) * trust / (trust + POWER_STEADINESS);
    const double candidates[] = {measured, blended};
    double costs[2];
    for (size_t i = 0; i < 2; i++) {
        const double total = candidates[i] + rest;
        costs[i] =
            looks * (log(total) + output / total) + power_strain(member, size, candidates[i]);
    }
    return candidates[costs[1] < costs[0]];
}

/* One step of Fisher scoring. `heard` is the covariance of the antennas with the member's output,
 * less its part along the signature; `inverse` is R^-1. */
static void step_signature(bss_member* member, const bss_matrix* inverse,
                           const bss_signature* heard, double weight, double power)
{
    const size_t size = inverse->rows;
    bss_signature step = *heard;
    if (member->prior) {
        const bss_matrix* information = &member->prior->information;
        double complex curvature[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
        bss_signature restoring;
        apply(information, &member->signature, &restoring);
        apply(inverse, heard, &step);
        for (size_t i = 0; i < size * size; i++) {
            curvature[i] = inverse->at[i] + information->at[i] / (weight * power);
        }
        for (size_t c = 0; c < size; c++) {
            step.at[c] -= restoring.at[c] / weight;
        }
        if (!bss_cholesky_factorise(size, curvature)) {
            return;
        }
        bss_cholesky_solve(size, curvature, step.at);
    }
    for (size_t c = 0; c < size; c++) {
        member->signature.at[c] += step.at[c] / power;
    }
    member->power *= bss_signature_normalise(&member->signature, size);
}

static void refit_member(bss_member* member, const bss_observation* seen, bss_matrix* inverse)
{
    const size_t size = inverse->rows;
    bss_signature weights;
    bss_signature heard;
    const double rest = bss_member_weights(member, inverse, &weights);
    const double output = quadratic(&seen->covariance, &weights, &heard);
    const double power = best_power(member, size, output, rest, seen->looks);
    add_source(inverse, &member->signature, power - member->power);
    member->power = power;
    if (size > 1) {
        const bss_member before = *member;
        for (size_t c = 0; c < size; c++) {
            heard.at[c] -= output * member->signature.at[c];
        }
        step_signature(member, inverse, &heard, seen->looks * power / (power + rest),
                       fmax(power, output - rest));
        add_source(inverse, &member->signature, member->power);
        add_source(inverse, &before.signature, -before.power);
    }
}

static double total_cost(bss_mixture* mixture, const bss_observation* seen, bss_matrix* inverse)
{
    const size_t size = seen->covariance.rows;
    double misfit = bss_mixture_invert(mixture, size, inverse);
    for (size_t i = 0; i < size * size; i++) {
        misfit += creal(inverse->at[i] * conj(seen->covariance.at[i]));
    }
    double cost = seen->looks * misfit + mixture->penalty;
    for (size_t k = 0; k < mixture->count; k++) {
        bss_member* member = &mixture->members[k];
        bss_signature unused;
        member->strain = power_strain(member, size, member->power);
        if (member->prior) {
            member->strain += quadratic(&member->prior->information, &member->signature, &unused);
        }
        cost += member->strain;
    }
    return isfinite(cost) ? cost : INFINITY;
}

void bss_mixture_fit(bss_mixture* mixture, const bss_observation* seen)
{
    bss_matrix inverse;
    mixture->cost = total_cost(mixture, seen, &inverse);
    for (int pass = 0; pass < MOST_PASSES && mixture->count > 0; pass++) {
        /* The newest first, so that the others are not bent to explain it. */
        for (size_t k = mixture->count; k-- > 0;) {
            refit_member(&mixture->members[k], seen, &inverse);
        }
        const double before = mixture->cost;
        mixture->cost = total_cost(mixture, seen, &inverse);
        if (fabs(before - mixture->cost) < SETTLED) {
            break;
        }
    }
}

/* The principal generalised eigenvector of the observed and the modelled covariance. */
double bss_mixture_grow(bss_mixture* mixture, const bss_observation* seen)
{
    const size_t size = seen->covariance.rows;
    bss_matrix inverse;
    bss_mixture_invert(mixture, size, &inverse);
    bss_member* member = &mixture->members[mixture->count++];
    *member = (bss_member){0};
    for (size_t c = 0; c < size; c++) {
        member->signature.at[c] = bss_phasor((double)(c * c)); /* no array's own direction */
    }
    bss_signature v;
    for (int i = 0; i < POWER_ITERATIONS; i++) {
        apply(&inverse, &member->signature, &v);
        apply(&seen->covariance, &v, &member->signature);
        bss_signature_normalise(&member->signature, size);
    }
    bss_signature unused;
    const double heard = quadratic(&inverse, &member->signature, &v);
    const double ratio = fmax(quadratic(&seen->covariance, &v, &unused) / heard, 1);
    member->power = fmax((ratio - 1) / heard, LEAST_POWER);
    return seen->looks * (ratio - 1 - log(ratio));
}

void bss_belief_update(bss_belief* belief, const bss_member* member, const bss_matrix* inverse,
                       double looks)
{
    const size_t size = inverse->rows;
    bss_matrix* information = &belief->information;
    if (!member->prior) {
        belief->seen = belief->power = 0;
        bss_matrix_zero(information, size, size);
    }
    bss_signature v;
    const double share = member->power * quadratic(inverse, &member->signature, &v);
    const double kept = exp(-looks * share / SIGNATURE_MEMORY);
    for (size_t i = 0; i < size * size; i++) {
        information->at[i] =
            kept * information->at[i] + looks * member->power * share * inverse->at[i];
    }
    /* Its length means nothing, and so costs nothing. */
    const double along = quadratic(information, &member->signature, &v);
    add_outer(information, &v, along > 0 ? -1 / along : 0);
    belief->signature = member->signature;
    const double memory = belief->seen < RAMP_LOOKS ? 0 : POWER_MEMORY;
    belief->power += (member->power - belief->power) * looks / (looks + memory);
    belief->seen += looks;
}
