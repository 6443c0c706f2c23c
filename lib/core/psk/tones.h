/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Steady tones, such as a radio's spurs. They are part of the model, and are measured on what the
 * signals leave: unlike a notch, that takes nothing from a signal under them. */
#pragma once

#include "dsp/line.h"
#include "psk/block.h"

/* Puts a window's tones in the model, anchored at its middle, and returns the window without them.
 * If there are any, that lies in `scratch`. */
bss_psk_samples bss_psk_find_tones(bss_line_finder* lines, const bss_psk_samples* window,
                                   float complex* const* scratch, bss_psk_tones* tones);

/* Whether a tone is the carrier of what is left without it, as in OOK and AM and for each tone of
 * FSK. What is left is then BPSK. `amplitude` holds at the first sample, and `frequency` is in
 * radians a sample. */
bool bss_psk_is_carrier_of(const float complex* rest, size_t count, double complex amplitude,
                           double frequency);

/* Measures the tones on the residual, and corrects that and the samples. Returns the mean square
 * of the correction. */
double bss_psk_refit_tones(bss_psk_block* block, const bss_psk_tones* tones);

/* Keeps their gains at a time, corrects their frequencies, and drops those that have gone. */
void bss_psk_anchor_tones(const bss_psk_block* block, bss_psk_tones* tones, int64_t time);
