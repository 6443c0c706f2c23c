/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/beats.h"

#include "base/numbers.h"

/* In independent samples. */
static const double LAG = 4;
static const double AMPLE = 256;
static const double DEVIATIONS = 3; /* of a correlation by chance */
/* Nats for a beat's phase and depth in one segment. */
static const double BEAT = 2;
/* Of the correlation that the carriers' mean shares allow, since keying varies them. */
static const double LEEWAY = 1.1;

double bss_carrier_share(const bss_sample_kernels* kernels, const bss_tuned* tuned, bss_span frames,
                         const bss_member* member, const bss_matrix* inverse)
{
    const int64_t lag = (int64_t)ceil(LAG / tuned->worth);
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
    return share > DEVIATIONS / sqrt(length * tuned->worth) ? fmin(share, 1) : 0;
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

static double remove_beat(const bss_member* a, const bss_member* b, const bss_matrix* inverse,
                          bss_observation* seen)
{
    const size_t size = inverse->rows;
    bss_signature v[2];
    pair heard = {bss_quadratic(inverse, &a->signature, &v[0]),
                  bss_quadratic(inverse, &b->signature, &v[1]), 0};
    heard.cross = bss_signature_inner(&a->signature, &v[1], size);
    const double scale = 1 / determinant(heard);
    /* Weights that each pass one and null the other. */
    bss_signature w[2];
    for (size_t c = 0; c < size; c++) {
        w[0].at[c] = scale * (heard.second * v[0].at[c] - conj(heard.cross) * v[1].at[c]);
        w[1].at[c] = scale * (heard.first * v[1].at[c] - heard.cross * v[0].at[c]);
    }
    pair outputs = {bss_quadratic(&seen->covariance, &w[0], &v[0]),
                    bss_quadratic(&seen->covariance, &w[1], &v[1]), 0};
    outputs.cross = bss_signature_inner(&w[0], &v[1], size);

    double complex beat = outputs.cross + scale * heard.cross;
    const double deepest = LEEWAY * sqrt(a->carrier * b->carrier * fmin(a->power, outputs.first) *
                                         fmin(b->power, outputs.second));
    beat *= fmin(deepest / sqrt(bss_power(beat)), 1);
    const pair without = {outputs.first, outputs.second, outputs.cross - beat};
    const double addition = BEAT + seen->looks * log(determinant(outputs) / determinant(without));
    if (!(addition < 2 * seen->looks * creal(beat * conj(heard.cross)))) {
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

double bss_remove_beats(const bss_mixture* mixture, const bss_matrix* inverse,
                        bss_observation* seen)
{
    double addition = 0;
    for (const bss_member* a = mixture->members; a < mixture->members + mixture->count; a++) {
        for (const bss_member* b = mixture->members; b < a && a->carrier > 0 && inverse->rows > 1;
             b++) {
            addition += b->carrier > 0 ? remove_beat(a, b, inverse, seen) : 0;
        }
    }
    return addition;
}
