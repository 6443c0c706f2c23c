/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What lies at 0 Hz in the waterfall: the receiver's DC, or the carrier of a signal that is tuned
 * exactly. The sidebands of AM, on-off keying and narrow FM mirror each other about their carrier,
 * and so tell which. */
#pragma once

#include "detect/waterfall.h"

/* Learns each antenna's DC from `whole` rows, and takes it out of `rows`. Here, unlike in a plain
 * mean, strong signals elsewhere in the band do not disturb it. A real input has no carrier there.
 */
void bss_remove_dc(bss_waterfall* waterfall, bss_span whole, bss_span rows, bool is_real);
