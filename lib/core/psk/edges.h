/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Notices that a signal has stopped or that another has begun, and finds a signal's last symbol.
 * "Last" and "after" are in the direction of the walk. */
#pragma once

#include "psk/tracker.h"

/* Segments into the core, from the walk's end of it, after which something has changed; SIZE_MAX if
 * nothing has. The first looks for a rise of the residual, and the second, which needs the block
 * measured, for a signal that is no longer there. */
size_t bss_psk_find_rise(const bss_psk_block* block, const bss_psk_model* model, int direction);
size_t bss_psk_find_absence(const bss_psk_block* block, const bss_psk_model* model, int direction);

/* Nats to describe the core by hard decisions and the noise with which it was detected. */
double bss_psk_block_cost(bss_psk_block* block, const bss_psk_model* model);

/* Stops one signal or all near a time, if the core of so many segments from `from` then costs less
 * than `cost`. False if none is stopped. The block is used up. */
bool bss_psk_try_stopping(bss_psk_block* block, const bss_psk_samples* samples,
                          bss_psk_model* model, int64_t from, size_t segments, int direction,
                          double time, double cost);

/* For a signal that was still on where the samples stop: finds its last symbol within them. */
void bss_psk_trim(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                  size_t signal, int64_t limit, int direction);

void bss_psk_stop_at(bss_psk_signal* signal, double time, int direction);
