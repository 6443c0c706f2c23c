/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Two carriers that are near in frequency, as of AM or on-off keying, stay correlated for a good
 * part of their beat. Over that time they look like one source in a direction between theirs. */
#pragma once

#include "detect/changes.h"
#include "scan/source.h"

/* The share of a member's power that is a carrier: its output's correlation over a lag at which
 * modulation has none left. Measured from these frames; 0 if no more than chance gives. */
double bss_carrier_share(const bss_sample_kernels* kernels, const bss_tuned* tuned, bss_span frames,
                         const bss_member* member, const bss_matrix* inverse);

/* Takes out of a segment's covariance the part of each pair's correlation that outlasts that lag.
 * Returns what must be added to a cost, for it to compare with those of the covariance as it was.
 */
double bss_remove_beats(const bss_changes* changes, const bss_tuned* tuned, int64_t segment,
                        const bss_mixture* mixture, const bss_matrix* inverse,
                        bss_observation* seen);
