/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/beats.h"

#include "base/numbers.h"

/* In independent samples. */
static const double LAG = 4;
static const double AMPLE = 512;
static const double BRIEF = 100;
static const double DEVIATIONS = 2.5; /* of a correlation by chance */

static const double BEAT = 2;         /* nats, for its phase and depth in one segment */
static const double MOST_ALIKE = 0.9; /* squared correlation, as of two equal preambles */
/* Of the correlation that the carriers' mean shares allow, since keying varies them. */
static const double LEEWAY = 1.1;

static int64_t lag_of(const bss_tuned* tuned)
{
    return (int64_t)ceil(LAG / tuned->worth);
}

double bss_carrier_share(const bss_sample_kernels* kernels, const bss_tuned* tuned, bss_span frames,
                         const bss_member* member, const bss_matrix* inverse)
{
    const int64_t lag = lag_of(tuned);
    const double length = fmin((double)(bss_span_length(frames) - lag), AMPLE / tuned->worth);
    if (length * tuned->worth < DEVIATIONS * DEVIATIONS) {
        return 0;
    }
    const bss_signals early = bss_signals_part(&tuned->signals, frames.first, (size_t)length);
    const bss_signals late = bss_signals_part(&tuned->signals, frames.first + lag, (size_t)length);
    bss_signature weights;
    bss_signature heard;
    bss_matrix covariance;
    bss_member_weights(member, inverse, &weights);
    bss_signals_correlate(kernels, &early, &early, &covariance);
    const double power = bss_quadratic(&covariance, &weights, &heard);
    bss_signals_correlate(kernels, &late, &early, &covariance);
    bss_quadratic(&covariance, &weights, &heard);
    const double share = cabs(bss_signature_inner(&weights, &heard, inverse->rows)) / power;
    const double chance = 1 / sqrt(length * tuned->worth);
    return share > DEVIATIONS * chance ? fmin(share + chance, 1) : 0;
}

/* A Hermitian matrix of two rows. */
typedef struct {
    double first, second;
    double complex cross; /* the upper entry */
} pair;

static double determinant(pair p)
{
    return p.first * p.second - bss_power(p.cross);
}

/* The covariance of two outputs' carriers: that over the lag, less the turn that each makes in it.
 */
static double complex carriers_covariance(const double complex* lagged, const bss_signature w[2],
                                          size_t size)
{
    double complex outputs[2][2] = {{0}};
    for (size_t r = 0; r < size; r++) {
        double complex row[2] = {0};
        for (size_t c = 0; c < size; c++) {
            row[0] += lagged[r * size + c] * w[0].at[c];
            row[1] += lagged[r * size + c] * w[1].at[c];
        }
        for (size_t i = 0; i < 4; i++) {
            outputs[i / 2][i % 2] += conj(w[i / 2].at[r]) * row[i % 2];
        }
    }
    return (outputs[0][1] * conj(outputs[0][0]) / sqrt(bss_power(outputs[0][0])) +
            conj(outputs[1][0]) * outputs[1][1] / sqrt(bss_power(outputs[1][1]))) /
           2;
}

/* Weights that each pass one of two members and null the other, and their outputs' covariances. */
typedef struct {
    bss_signature weights[2];
    pair heard;   /* A^H R^-1 A, whose inverse is the covariance that the model expects */
    pair outputs; /* the one observed */
} couple;

static void part(const bss_member* a, const bss_member* b, const bss_matrix* inverse,
                 const bss_observation* seen, couple* both)
{
    const size_t size = inverse->rows;
    bss_signature v[2];
    bss_signature* w = both->weights;
    pair heard = {bss_quadratic(inverse, &a->signature, &v[0]),
                  bss_quadratic(inverse, &b->signature, &v[1]), 0};
    heard.cross = bss_signature_inner(&a->signature, &v[1], size);
    const double scale = 1 / determinant(heard);
    for (size_t c = 0; c < size; c++) {
        w[0].at[c] = scale * (heard.second * v[0].at[c] - conj(heard.cross) * v[1].at[c]);
        w[1].at[c] = scale * (heard.first * v[1].at[c] - heard.cross * v[0].at[c]);
    }
    both->heard = heard;
    both->outputs.first = bss_quadratic(&seen->covariance, &w[0], &v[0]);
    both->outputs.second = bss_quadratic(&seen->covariance, &w[1], &v[1]);
    both->outputs.cross = bss_signature_inner(&w[0], &v[1], size);
}

/* `lagged` is NULL unless both have carriers. */
static double remove_beat(const bss_mixture* mixture, const bss_member* a, const bss_member* b,
                          const double complex* lagged, const bss_matrix* inverse,
                          bss_observation* seen)
{
    const size_t size = inverse->rows;
    couple both;
    part(a, b, inverse, seen, &both);
    const pair outputs = both.outputs;
    const double chance = outputs.first * outputs.second / seen->looks;
    double complex beat = lagged ? carriers_covariance(lagged, both.weights, size) : 0;
    beat *= bss_power(beat) > chance ? 1 - chance / bss_power(beat) : 0;

    /* In a short segment, any more is taken for a beat too. In a long one it shows a wrong
     * signature. */
    const double complex unexplained = outputs.cross + both.heard.cross / determinant(both.heard);
    const bool is_more =
        seen->looks < BRIEF && bss_power(unexplained) > bss_power(beat) + BEAT * chance;
    beat = is_more ? unexplained : beat;
    if (beat == 0) {
        return 0;
    }
    const double shares =
        mixture->count < size ? MOST_ALIKE : LEEWAY * LEEWAY * a->carrier * b->carrier;
    beat *= fmin(sqrt(shares * fmin(a->power, outputs.first) * fmin(b->power, outputs.second) /
                      bss_power(beat)),
                 1);

    const double left = determinant((pair){outputs.first, outputs.second, outputs.cross - beat});
    const double addition = (is_more ? BEAT : 0) + seen->looks * log(determinant(outputs) / left);
    /* With more sources than antennas, a third one's carrier may be what shows. */
    const bool pays =
        addition + (is_more ? 0 : BEAT) < 2 * seen->looks * creal(beat * conj(both.heard.cross));
    if (!(left > determinant(outputs) / 2) || (!pays && (is_more || mixture->count > size))) {
        return 0;
    }
    for (size_t r = 0; r < size; r++) {
        for (size_t c = 0; c < size; c++) {
            BSS_AT(&seen->covariance, r, c) -=
                beat * a->signature.at[r] * conj(b->signature.at[c]) +
                conj(beat) * b->signature.at[r] * conj(a->signature.at[c]);
        }
    }
    return addition;
}

double bss_remove_beats(const bss_changes* changes, const bss_tuned* tuned, int64_t segment,
                        const bss_mixture* mixture, const bss_matrix* inverse,
                        bss_observation* seen)
{
    /* A third source would add a dimension, so while there is one to spare, any two may beat. */
    const bool any_may = mixture->count < inverse->rows && seen->looks < BRIEF;
    double addition = 0;
    for (const bss_member* a = mixture->members;
         a < mixture->members + mixture->count && inverse->rows > 1; a++) {
        for (const bss_member* b = mixture->members; b < a; b++) {
            const double complex* lagged =
                a->carrier > 0 && b->carrier > 0
                    ? bss_changes_lagged(changes, &tuned->signals, segment, lag_of(tuned))
                    : NULL;
            addition += lagged || any_may ? remove_beat(mixture, a, b, lagged, inverse, seen) : 0;
        }
    }
    return addition;
}
