/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/alphabet.h"

#include "base/numbers.h"
#include "dsp/constellation.h"

unsigned bss_psk_nearest(const bss_psk_alphabet* alphabet, float complex sample)
{
    const float complex off_the_axes = 0.92387953F + 0.38268343F * I; /* 22.5 degrees */
    return bss_constellation_decide(alphabet->bits,
                                    alphabet->bits == 3 ? sample * off_the_axes : sample);
}

bss_psk_alphabet bss_psk_alphabet_of(unsigned bits)
{
    bss_psk_alphabet self = {bits, (size_t)1 << bits, bits == 4 ? 4 : 1U << bits, .margin = 1};
    const double complex tilt = bss_phasor(bits == 3 ? -BSS_TWO_PI / 16 : 0);
    const double complex turn = bss_phasor(BSS_TWO_PI / self.symmetry);
    for (unsigned label = 0; label < self.size; label++) {
        self.points[label] = bss_constellation_point(bits, label) * tilt;
        self.turned[label] = bss_psk_nearest(&self, self.points[label] * turn);
        if (label > 0) {
            self.margin = fmin(self.margin, bss_power(self.points[label] - self.points[0]) / 4);
        }
    }
    return self;
}

const char* bss_psk_modulation_name(unsigned bits)
{
    static const char* const names[] = {"auto", "bpsk", "qpsk", "8psk", "16qam"};
    return names[bits];
}
