/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/guesses.h"

#define QAM_MOMENT 0.68 /* |E a^4| of 16QAM */

bss_psk_signal bss_psk_signal_of(const bss_psk_candidate* candidate, unsigned bits,
                                 const bss_psk_samples* window)
{
    const double period = candidate->period;
    const double symbols = (double)(window->to - window->from) / period;
    bss_psk_signal signal = {
        bss_psk_alphabet_of(bits),
        /* Lines place the time within a tenth of a symbol, and the rate within half a bin. */
        {0, candidate->time, period, pow(0.1 * period, 2), 0, pow(0.5 * period / symbols, 2)},
        bss_psk_root_pulse(BSS_PSK_USUAL_ROLL_OFF),
        candidate->frequency,
        bss_psk_middle(window),
        .first = -BSS_PSK_ENDLESS,
        .end = BSS_PSK_ENDLESS};
    for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
        signal.gain[a] = candidate->amplitude * candidate->signature[a] /
                         (bits == 4 ? pow(QAM_MOMENT, 0.25) : 1);
    }
    return signal;
}

void bss_psk_make_qam(bss_psk_signal* signal)
{
    const double quadrant_power = 0.8; /* the share that QPSK has accounted for */
    signal->alphabet = bss_psk_alphabet_of(4);
    signal->follows = 0;
    signal->output = NULL;
    for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
        signal->gain[a] /= sqrt(quadrant_power);
    }
}

bool bss_psk_merge_into_qam(bss_psk_model* model)
{
    for (size_t i = 0; i < model->count * model->count; i++) {
        bss_psk_signal* strong = &model->signals[i / model->count];
        const bss_psk_signal* weak = &model->signals[i % model->count];
        if (strong->alphabet.bits == 2 && strong->snr > 2 * weak->snr &&
            fabs(strong->frequency - weak->frequency) * weak->clock.period < 2e-3 &&
            bss_psk_stagger(strong->clock.time, weak->clock.time, weak->clock.period) < 0.1) {
            bss_psk_make_qam(strong);
            bss_psk_remove(model, i % model->count);
            return true;
        }
    }
    return false;
}
