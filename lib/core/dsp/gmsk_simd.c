/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/gmsk.h"

#include "kernels/vector.h"

/* Each group of samples starts from the symbols that have made their whole turn, and adds the
 * pulses of those still turning. */
static void add_pulses(const bss_gmsk_modulator* modulator, const int8_t* symbols, size_t count,
                       float settled, int64_t start, float* phase, size_t frames)
{
    enum { VECTORS = BSS_GMSK_GROUP / VF_LANES };
    const bss_gmsk_modulator self = *modulator;
    const int8_t* const end = symbols + count;
    for (int64_t at = 0; at < (int64_t)frames; at += BSS_GMSK_GROUP) {
        for (; symbols < end && bss_gmsk_sample_of(start) + 2 * (int64_t)self.lead <= at;
             start += self.period) {
            settled += (float)*symbols++;
        }
        vf sums[VECTORS];
        for (int v = 0; v < VECTORS; v++) {
            sums[v] = vf_all(settled);
        }
        int64_t next = start;
        for (const int8_t* s = symbols; s < end && bss_gmsk_sample_of(next) < at + BSS_GMSK_GROUP;
             s++, next += self.period) {
            const float* pulse = bss_gmsk_pulse(&self, bss_gmsk_timing_of(&self, next)) +
                                 (at - bss_gmsk_sample_of(next));
            for (int v = 0; v < VECTORS; v++) {
                sums[v] += (float)*s * vf_load(pulse + v * VF_LANES);
            }
        }
        for (int64_t v = 0, n = at; v < VECTORS && n < (int64_t)frames; v++, n += VF_LANES) {
            vf_store_some(phase + n, sums[v], frames - (size_t)n);
        }
    }
}

BSS_DEFINE_KERNELS(bss_gmsk_kernels) = {add_pulses};
