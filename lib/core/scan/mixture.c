/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/mixture.h"

#include "base/numbers.h"
#include "math/cholesky.h"

enum { MOST_PASSES = 6, POWER_ITERATIONS = 8 };

static const double SETTLED = 0.3; /* nats gained by a pass */

/* The same while a source is still ramping up, for so many independent samples. */
static const double RAMP_JUMP = 4.5;
static const double RAMP_LOOKS = 40;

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

#define UNROLLED static inline __attribute__((always_inline))
/* Calls function(size, ...) with the usual sizes as constants: such short loops are mostly
 * overhead. */
#define WITH_SIZE(function, size, ...)                                                             \
    ((size) == 1   ? function(1, __VA_ARGS__)                                                      \
     : (size) == 2 ? function(2, __VA_ARGS__)                                                      \
     : (size) == 4 ? function(4, __VA_ARGS__)                                                      \
     : (size) == 5 ? function(5, __VA_ARGS__)                                                      \
                   : function(size, __VA_ARGS__))

UNROLLED double quadratic(size_t size, const double complex* restrict matrix,
                          const double complex* restrict in, double complex* restrict out)
{
    double total = 0;
    for (size_t r = 0; r < size; r++) {
        double complex sum = 0;
        for (size_t c = 0; c < size; c++) {
            sum += matrix[r * size + c] * in[c];
        }
        out[r] = sum;
        total += creal(conj(in[r]) * sum);
    }
    return total;
}

double bss_quadratic(const bss_matrix* matrix, const bss_signature* in, bss_signature* out)
{
    return WITH_SIZE(quadratic, matrix->rows, matrix->at, in->at, out->at);
}

UNROLLED void add_outer(size_t size, double complex* restrict matrix,
                        const double complex* restrict v, double weight)
{
    for (size_t r = 0; r < size; r++) {
        const double complex left = weight * v[r];
        for (size_t c = 0; c < r; c++) {
            matrix[r * size + c] += left * conj(v[c]);
            matrix[c * size + r] = conj(matrix[r * size + c]);
        }
        matrix[r * size + r] += creal(left * conj(v[r]));
    }
}

double bss_add_source(bss_matrix* inverse, const bss_signature* a, double power)
{
    bss_signature v;
    const double growth = 1 + power * bss_quadratic(inverse, a, &v);
    WITH_SIZE(add_outer, inverse->rows, inverse->at, v.at, -power / growth);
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
    bss_matrix_zero(inverse, size, size);
    double determinant = 1;
    for (size_t c = 0; c < size; c++) {
        BSS_AT(inverse, c, c) = 1 / mixture->noise;
    }
    for (size_t k = 0; k < mixture->count; k++) {
        determinant *=
            bss_add_source(inverse, &mixture->members[k].signature, mixture->members[k].power);
    }
    return (double)size * log(mixture->noise) + log(determinant);
}

double bss_member_weights(const bss_member* member, const bss_matrix* inverse,
                          bss_signature* weights)
{
    const double heard = bss_quadratic(inverse, &member->signature, weights);
    for (size_t c = 0; c < inverse->rows; c++) {
        weights->at[c] *= 1 / heard;
    }
    const double rest = 1 / heard - member->power;
    return rest > 1e-9 / heard ? rest : 1e-9 / heard;
}

double bss_member_sinr(const bss_member* member, const bss_matrix* inverse)
{
    bss_signature unused;
    return member->power * bss_quadratic(inverse, &member->signature, &unused);
}

bss_output bss_member_output(const bss_member* member, const bss_observation* seen,
                             const bss_matrix* inverse, bss_signature* stray)
{
    bss_signature weights;
    const double rest = bss_member_weights(member, inverse, &weights);
    const double power = bss_quadratic(&seen->covariance, &weights, stray);
    for (size_t c = 0; c < inverse->rows; c++) {
        stray->at[c] -= power * member->signature.at[c];
    }
    return (bss_output){power, rest};
}

double bss_output_cost(bss_output output, double power)
{
    return log(power + output.rest) + output.power / (power + output.rest);
}

const bss_member* bss_mixture_member(const bss_mixture* mixture, size_t source)
{
    for (size_t k = 0; k < mixture->count; k++) {
        if (mixture->members[k].source == source) {
            return &mixture->members[k];
        }
    }
    return NULL;
}

double bss_power_strain(double ratio)
{
    return BSS_POWER_STEADINESS * (ratio - 1 - log(ratio));
}

static double power_strain(const bss_member* member, size_t size, double power)
{
    if (!member->prior) {
        return 0;
    }
    const double ratio = power / member->prior->power;
    const double jump = member->resumed                    ? INFINITY
                        : member->prior->seen < RAMP_LOOKS ? RAMP_JUMP
                        : size > 1                         ? BSS_POWER_JUMP
                                                           : INFINITY;
    return fmin(bss_power_strain(ratio), jump);
}

static double best_power(const bss_member* member, size_t size, bss_output output, double looks)
{
    const double measured = fmax(output.power - output.rest, BSS_LEAST_POWER);
    if (!member->prior) {
        return measured;
    }
    const double before = member->prior->power;
    const double trust = looks * pow(before / (before + output.rest), 2);
    const double blended = before + (measured - before) * trust / (trust + BSS_POWER_STEADINESS);
    const double candidates[] = {measured, blended};
    double costs[2];
    for (size_t i = 0; i < 2; i++) {
        costs[i] = looks * bss_output_cost(output, candidates[i]) +
                   power_strain(member, size, candidates[i]);
    }
    return candidates[costs[1] < costs[0]];
}

/* One step of Fisher scoring. `inverse` is R^-1. */
static void step_signature(bss_member* member, const bss_matrix* inverse,
                           const bss_signature* stray, double weight, double power)
{
    const size_t size = inverse->rows;
    bss_signature step = *stray;
    if (member->prior) {
        const bss_matrix* information = &member->prior->information;
        double complex curvature[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
        bss_signature restoring;
        bss_quadratic(information, &member->signature, &restoring);
        bss_quadratic(inverse, stray, &step);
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
    bss_signature stray;
    const bss_output output = bss_member_output(member, seen, inverse, &stray);
    const double power = best_power(member, size, output, seen->looks);
    bss_add_source(inverse, &member->signature, power - member->power);
    member->power = power;
    if (size > 1) {
        const bss_member before = *member;
        step_signature(member, inverse, &stray, seen->looks * power / (power + output.rest),
                       fmax(power, output.power - output.rest));
        bss_add_source(inverse, &member->signature, member->power);
        bss_add_source(inverse, &before.signature, -before.power);
    }
}

double bss_misfit(const bss_observation* seen, const bss_matrix* inverse)
{
    double trace = 0;
    for (size_t i = 0; i < inverse->rows * inverse->rows; i++) {
        trace += creal(inverse->at[i] * conj(seen->covariance.at[i]));
    }
    return seen->looks * trace;
}

static double total_cost(bss_mixture* mixture, const bss_observation* seen, bss_matrix* inverse)
{
    const size_t size = seen->covariance.rows;
    double cost = seen->looks * bss_mixture_invert(mixture, size, inverse) + mixture->penalty;
    cost += bss_misfit(seen, inverse);
    for (size_t k = 0; k < mixture->count; k++) {
        bss_member* member = &mixture->members[k];
        bss_signature unused;
        member->strain = power_strain(member, size, member->power);
        if (member->prior) {
            member->strain +=
                bss_quadratic(&member->prior->information, &member->signature, &unused);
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

double bss_principal_excess(const bss_matrix* covariance, const bss_matrix* inverse,
                            bss_member* member)
{
    const size_t size = covariance->rows;
    *member = (bss_member){0};
    for (size_t c = 0; c < size; c++) {
        member->signature.at[c] = bss_phasor((double)(c * c)); /* no array's own direction */
    }
    bss_signature v;
    for (int i = 0; i < POWER_ITERATIONS; i++) {
        bss_quadratic(inverse, &member->signature, &v);
        bss_quadratic(covariance, &v, &member->signature);
        bss_signature_normalise(&member->signature, size);
    }
    bss_signature unused;
    const double heard = bss_quadratic(inverse, &member->signature, &v);
    const double ratio = fmax(bss_quadratic(covariance, &v, &unused) / heard, 1);
    member->power = fmax((ratio - 1) / heard, BSS_LEAST_POWER);
    return ratio;
}

double bss_mixture_grow(bss_mixture* mixture, const bss_observation* seen)
{
    bss_matrix inverse;
    bss_mixture_invert(mixture, seen->covariance.rows, &inverse);
    const double ratio =
        bss_principal_excess(&seen->covariance, &inverse, &mixture->members[mixture->count++]);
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
    const double share = member->power * bss_quadratic(inverse, &member->signature, &v);
    const double kept = exp(-looks * share / SIGNATURE_MEMORY);
    for (size_t i = 0; i < size * size; i++) {
        information->at[i] =
            kept * information->at[i] + looks * member->power * share * inverse->at[i];
    }
    /* Its length means nothing, and so costs nothing. */
    const double along = bss_quadratic(information, &member->signature, &v);
    add_outer(size, information->at, v.at, along > 0 ? -1 / along : 0);
    belief->signature = member->signature;
    const double memory = belief->seen < RAMP_LOOKS ? 0 : POWER_MEMORY;
    belief->power += (member->power - belief->power) * looks / (looks + memory);
    belief->seen += looks;
}
