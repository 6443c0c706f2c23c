/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Pulse shapes, at `time` symbols from their centre. */
#pragma once

/* Of unit energy. The roll-off is above 0 and at most 1. */
double bss_root_raised_cosine(double time, double rolloff);

/* How much of its phase turn, 0 to 1, a GMSK symbol has made. `bt` is the Gaussian filter's
 * bandwidth in symbol rates. */
double bss_gmsk_phase_at(double time, double bt);

/* Symbols either side of its centre beyond which that turn is within 1e-7 of 0 or 1. */
double bss_gmsk_reach(double bt);
