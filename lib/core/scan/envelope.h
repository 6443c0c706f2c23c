/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the envelope of a source says of it. */
#pragma once

#include "detect/floor.h"
#include "scan/source.h"

void bss_measure_envelopes(const bss_sample_kernels* kernels, const bss_tuned* tuned,
                           bss_sources* sources);

/* Whether it is modulated, and too steady for a sidelobe, which comes in pulses. */
bool bss_is_no_sidelobe(const bss_envelope* envelope);

/* Whether both are modulated, and vary with no regard to each other. The tones of FSK take turns,
 * and the sidebands of AM rise together. */
bool bss_are_unrelated(const bss_envelope* a, const bss_envelope* b);

/* One antenna sees a rise of the receiver's gain as a source that lasts, is Gaussian, and has the
 * noise's own spectrum. Takes those out, once the spectra have been measured. */
void bss_drop_noise(const bss_floor* floor, const bss_tuned* tuned, bss_sources* sources);
