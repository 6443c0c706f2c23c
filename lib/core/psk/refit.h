/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Improves a model from a block's decisions and residual. */
#pragma once

#include "psk/block.h"

/* Measures the residual against each waveform, into the lanes' `gain_errors`. */
void bss_psk_measure(bss_psk_block* block, const bss_psk_model* model);

/* After that: smooths the gains of each tone and signal along the block, corrects the clocks, and
 * renews the residual. `moved` gets the mean square change of each waveform, as a share of its
 * power. */
void bss_psk_refit(bss_psk_block* block, bss_psk_model* model, double* moved);

/* These average with what the model has; zero its `noise_probes` or a pulse's `symbols` not to. */
void bss_psk_refit_noise(bss_psk_block* block, bss_psk_model* model);
void bss_psk_refit_pulses(bss_psk_block* block, bss_psk_model* model);

/* Keeps in the model the gains at a time, and this share of the frequency error that the block
 * shows. A large error is taken whole. */
void bss_psk_anchor(const bss_psk_block* block, bss_psk_model* model, int64_t time, double share);

/* The energy of the symbols' autocorrelation at short lags, beyond what chance gives. */
double bss_psk_self_likeness(const float complex* symbols, size_t count);
