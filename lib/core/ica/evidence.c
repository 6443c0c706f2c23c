/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/evidence.h"

#include "base/numbers.h"

/* 1 / variance of a leak before any evidence. That of a channel's error is 1. */
static const double leak_prior = 4;

bool bss_densities_suffice(const bss_evidence* evidence)
{
    static const double ample_information = 10; /* a usual window then leaves leaks of -46 dB */
    bool suffice = evidence->steady && evidence->sources == evidence->outputs;
    for (size_t i = 0; i < evidence->sources; i++) {
        suffice &= evidence->fisher_information[i] > ample_information;
    }
    return suffice;
}

void bss_equations_add(bss_equations* equations, size_t i, size_t j, bss_measurement m)
{
    BSS_AT(&equations->gradient, i, j) += m.weight * m.a * m.value;
    BSS_AT(&equations->gradient, j, i) += m.weight * m.b * conj(m.value);
    equations->hessian_diagonal[i][j] += m.weight * m.a * m.a;
    equations->hessian_diagonal[j][i] += m.weight * m.b * m.b;
    equations->hessian_cross[j][i] = equations->hessian_cross[i][j] += m.weight * m.a * m.b;
}

void bss_evidence_place(bss_evidence* evidence, size_t i, size_t j, size_t block,
                        double complex gradient)
{
    const size_t quarter = 4 * block / evidence->blocks;
    BSS_AT(&evidence->gradient_trend, i, j) += quarter >= 2 ? gradient : -gradient;
    BSS_AT(&evidence->gradient_bend, i, j) += quarter % 3 == 0 ? gradient : -gradient;
}

void bss_evidence_add(bss_evidence* evidence, size_t i, size_t j, size_t block, bss_measurement m)
{
    bss_equations_add(&evidence->leak, i, j, m);
    bss_evidence_place(evidence, i, j, block, m.weight * m.a * m.value);
    bss_evidence_place(evidence, j, i, block, m.weight * m.b * conj(m.value));
}

/* The map e -> gain e + twist conj(e). */
typedef struct {
    double gain;
    double complex twist;
} widely_linear;

static widely_linear inverse(widely_linear map)
{
    const double determinant = map.gain * map.gain - bss_power(map.twist);
    return (widely_linear){map.gain / determinant, -map.twist / determinant};
}

static double complex apply(widely_linear map, double complex e)
{
    return map.gain * e + map.twist * conj(e);
}

/* Eliminates conj(e_ji), which leaves a map for e_ij alone. */
static double complex solve_one(const bss_evidence* evidence, const bss_matrix* gradient, size_t i,
                                size_t j)
{
    const bss_equations* leak = &evidence->leak;
    const double cross = leak->hessian_cross[i][j];
    const widely_linear other = inverse((widely_linear){leak->hessian_diagonal[j][i] + leak_prior,
                                                        conj(BSS_AT(&evidence->improper, j, i))});
    const widely_linear reduced = {leak->hessian_diagonal[i][j] + leak_prior -
                                       cross * cross * other.gain,
                                   BSS_AT(&evidence->improper, i, j) - cross * cross * other.twist};
    return apply(inverse(reduced),
                 BSS_AT(gradient, i, j) - cross * apply(other, conj(BSS_AT(gradient, j, i))));
}

static double variance_of(const bss_evidence* evidence, size_t i, size_t j)
{
    const bss_equations* leak = &evidence->leak;
    const double other =
        fmax(leak->hessian_diagonal[j][i] - evidence->chance[j][i], 0) + leak_prior;
    const double known = leak->hessian_diagonal[i][j] - evidence->chance[i][j] -
                         pow(leak->hessian_cross[i][j], 2) / other;
    /* An improper error is small one way and large the other. */
    const double evenness = 1 - pow(cabs(BSS_AT(&evidence->improper, i, j)) /
                                        (leak->hessian_diagonal[i][j] + leak_prior),
                                    2);
    return 1 / (fmax(known, 0) * evenness + leak_prior);
}

void bss_solve_leaks(const bss_evidence* evidence, const bss_matrix* gradient, bss_matrix* leak,
                     bss_table variance)
{
    bss_matrix_zero(leak, evidence->outputs, evidence->outputs);
    for (size_t i = 0, j = 0;
         bss_next_off_diagonal(evidence->outputs, evidence->sources, &i, &j);) {
        const double complex value = solve_one(evidence, gradient, i, j);
        BSS_AT(leak, i, j) = isfinite(bss_power(value)) ? value : 0;
        if (variance) {
            variance[i][j] = variance_of(evidence, i, j);
        }
    }
}

static double complex mark(const bss_channel_frame* frame, size_t channel, size_t i, size_t j)
{
    return I * BSS_AT(&frame->unmixing, i, channel) * BSS_AT(&frame->basis, channel, j);
}

void bss_leak_of_turns(const bss_channel_frame* frame, size_t sources, const double* radians,
                       bss_matrix* leak)
{
    const size_t size = frame->basis.rows;
    bss_matrix_zero(leak, size, size);
    for (size_t i = 0, j = 0; bss_next_off_diagonal(size, sources, &i, &j);) {
        for (size_t c = 0; c < size; c++) {
            BSS_AT(leak, i, j) += radians[c] * mark(frame, c, i, j);
        }
    }
}

void bss_solve_channels(const bss_equations* equations, const bss_matrix* gradient, size_t sources,
                        const bss_channel_frame* frame, bss_channel_errors* errors)
{
    const size_t size = frame->basis.rows;
    double gradients[BSS_MAX_CHANNELS] = {0};
    bss_matrix normal;
    bss_matrix_identity(&normal, size);
    for (size_t i = 0, j = 0; bss_next_off_diagonal(size, sources, &i, &j);) {
        const double cross = i < sources ? equations->hessian_cross[i][j] : 0;
        double complex marks[BSS_MAX_CHANNELS];
        double complex effects[BSS_MAX_CHANNELS];
        for (size_t c = 0; c < size; c++) {
            marks[c] = c > 0 ? mark(frame, c, i, j) : 0;
            effects[c] = equations->hessian_diagonal[i][j] * marks[c] +
                         cross * (c > 0 ? conj(mark(frame, c, j, i)) : 0);
            gradients[c] += creal(conj(marks[c]) * BSS_AT(gradient, i, j));
            for (size_t d = 0; d <= c; d++) {
                BSS_AT(&normal, d, c) = BSS_AT(&normal, c, d) += creal(conj(marks[c]) * effects[d]);
            }
        }
    }
    const bool solved = bss_matrix_invert(&normal, &normal);
    *errors = (bss_channel_errors){.explained = 0};
    for (size_t c = 0; c < size; c++) {
        for (size_t d = 0; solved && d < size; d++) {
            errors->value[c] += creal(BSS_AT(&normal, c, d)) * gradients[d];
        }
        errors->variance[c] = solved ? fabs(creal(BSS_AT(&normal, c, c))) : 1;
        errors->explained += errors->value[c] * gradients[c];
    }
}
