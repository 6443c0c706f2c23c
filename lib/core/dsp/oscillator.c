/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/oscillator.h"

#include "kernels/sweeps.h"

void bss_oscillator_start(bss_oscillator* oscillator, double frequency)
{
    oscillator->kernels = bss_array_kernels_select();
    oscillator->frequency = frequency;
    oscillator->cycles = 0;
    oscillator->phasor = 1;
    oscillator->at = 0;
    bss_sweep_kernels_select()->generate(oscillator->table, (bss_sweep){.frequency = frequency}, 1,
                                         BSS_OSCILLATOR_TABLE);
}

void bss_oscillator_mix(const bss_oscillator* oscillator, bss_sample_type type, const float* in,
                        float complex offset, float complex* out, size_t count)
{
    const bool idle = oscillator->frequency == 0 && offset == 0;
    if (type == BSS_REAL || idle) {
        oscillator->kernels->to_complex(type, out, in, 1, count);
        in = (const float*)out;
    }
    if (!idle) {
        oscillator->kernels->modulate(out, (const float complex*)in, offset,
                                      oscillator->table + oscillator->at, oscillator->phasor,
                                      count);
    }
}

void bss_oscillator_advance(bss_oscillator* oscillator, size_t count)
{
    oscillator->at = (oscillator->at + count) % BSS_OSCILLATOR_TABLE;
    if (oscillator->at == 0 && count > 0) {
        oscillator->cycles += oscillator->frequency * BSS_OSCILLATOR_TABLE;
        oscillator->cycles -= floor(oscillator->cycles);
        oscillator->phasor = (float complex)bss_phasor(BSS_TWO_PI * oscillator->cycles);
    }
}
