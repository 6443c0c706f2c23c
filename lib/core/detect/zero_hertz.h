/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What lies at 0 Hz in the waterfall: the receiver's DC, or the carrier of a signal that is tuned
 * exactly. The sidebands of AM, on-off keying and narrow FM mirror each other about their carrier,
 * and so tell which. So does a spell of silence. */
#pragma once

#include "detect/waterfall.h"

/* Learns each antenna's DC from one block's rows, unless a signal over the `noise` in a cell is in
 * the way. Here, unlike in a plain mean, strong signals elsewhere in the band do not disturb it. A
 * real input has no carrier there. */
void bss_learn_dc(bss_waterfall* waterfall, bss_span rows, double noise, bool is_real);

void bss_remove_dc(bss_waterfall* waterfall, bss_span rows);
