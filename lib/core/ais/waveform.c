/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/waveform.h"

#include "dsp/pulses.h"

bss_ais_timing bss_ais_timing_at(double start)
{
    bss_ais_timing timing = {.first = (int)ceil(start - BSS_AIS_OVERSAMPLING / 2.0)};
    double turned = 0;
    for (int i = 0; i < 2 * BSS_AIS_OVERSAMPLING; i++) {
        const double from_centre = (timing.first + i - start) / BSS_AIS_OVERSAMPLING - 0.5;
        const double pulse = bss_gmsk_phase_at(from_centre, BSS_AIS_BANDWIDTH_TIME);
        timing.weight[i % BSS_AIS_OVERSAMPLING][i / BSS_AIS_OVERSAMPLING] =
            (float)(M_PI * (pulse - turned));
        turned = pulse;
    }
    timing.weight[0][2] = (float)(M_PI * (1 - turned));
    return timing;
}

void bss_ais_waveform(const bss_ais_timing* timing, float index, float carrier,
                      const int8_t* symbols, int count, float complex* samples)
{
    /* From the end of the last symbol to each sample, for each pattern of three symbols. */
    float complex turns[8][BSS_AIS_OVERSAMPLING];
    for (int pattern = 0; pattern < 8; pattern++) {
        float angle = 0;
        for (int j = 0; j < BSS_AIS_OVERSAMPLING; j++) {
            for (int age = 0; age < 3; age++) {
                angle += ((pattern >> age & 1) ? index : -index) * timing->weight[j][age];
            }
            angle += carrier;
            turns[pattern][j] = cosf(angle) + I * sinf(angle);
        }
    }
    float complex phasor = 1;
    for (int k = 0; k < count; k++) {
        const int pattern =
            (symbols[k] > 0) | (symbols[k - 1] > 0) << 1 | (symbols[k - 2] > 0) << 2;
        for (int j = 0; j < BSS_AIS_OVERSAMPLING; j++) {
            *samples++ = phasor * turns[pattern][j];
        }
        phasor = samples[-1];
    }
}
