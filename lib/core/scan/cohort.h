/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Sources that begin together leave no edge between them, and their covariance fits any rotation of
 * their signatures. Their waveforms, being independent, settle which: by their fourth-order
 * cumulants (JADE) and their spectra (SOBI), diagonalised together. */
#pragma once

#include "ica/jade.h"
#include "scan/source.h"

typedef struct {
    const bss_sample_kernels* kernels;
    bss_cumulants cumulants;
    bss_matrix_set set;
    bss_signals outputs, white;
} bss_cohort_fitter;

bss_cohort_fitter bss_cohort_fitter_take(bss_arena* arena, size_t antennas);

/* Sets the signatures and powers of the chosen members, each to the nearest of those found. */
void bss_cohort_fit(bss_cohort_fitter* fitter, const bss_signals* signals, double worth,
                    const size_t* chosen, size_t count, bss_mixture* mixture);
