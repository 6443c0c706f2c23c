/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Two BPSK signals on one carrier blend into QPSK, whose kurtosis is the clearer. Their products
 * show the carrier, and without its turning the cumulants tell them apart. */
#pragma once

#include "dsp/line.h"
#include "kernels/products.h"
#include "math/signals.h"

bss_line_finder bss_carrier_finder_take(bss_arena* arena);

/* Moves to 0 Hz, in place, each two or more of these complex signals of unit power that share a
 * suppressed carrier. Returns whether there were any. */
bool bss_remove_common_carriers(bss_line_finder* finder, const bss_product_kernels* products,
                                const bss_signals* signals);
