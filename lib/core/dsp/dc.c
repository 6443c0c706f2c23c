/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/dc.h"

#include "base/numbers.h"

enum { BLOCK_FRAMES = 256, FEWEST_BLOCKS = 16, MEMORY_FRAMES = 1 << 20 };

/* Squared standard deviations. */
static const double clearly_there = 16;
static const double clearly_changed = 40;

void bss_dc_observe(bss_dc* dc, const bss_sample_kernels* samples, bss_sample_type type,
                    const float* in, size_t frames)
{
    const size_t count = bss_min(bss_max(frames / BLOCK_FRAMES, FEWEST_BLOCKS), frames);
    double complex mean = 0;
    double spread = 0;
    for (size_t b = 0; b < count; b++) {
        const size_t from = frames * b / count;
        const size_t length = frames * (b + 1) / count - from;
        const double complex deviation =
            samples->sum(type, in + from * type, length) / (double)length - mean;
        mean += deviation / (double)(b + 1);
        spread += bss_power(deviation) * (double)b / (double)(b + 1);
    }
    if (count < 2 || !(spread > 0)) {
        return;
    }
    const double precision = (double)(count * (count - 1)) / spread;
    if (dc->precision > 0 &&
        bss_power(mean - dc->mean) > clearly_changed * (1 / precision + 1 / dc->precision)) {
        *dc = (bss_dc){.memory = dc->memory};
    }
    const double kept =
        dc->precision * exp(-(double)frames / (dc->memory > 0 ? dc->memory : MEMORY_FRAMES));
    dc->precision = kept + precision;
    dc->mean = (dc->mean * kept + mean * precision) / dc->precision;
    dc->found |= bss_power(dc->mean) * dc->precision > clearly_there;
}
