/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/gmsk.h"

#include "base/numbers.h"
#include "dsp/pulses.h"

enum { TIMINGS_PER_SYMBOL = 2048 };
static const double one_sample = 0x1p32;

bss_gmsk_modulator bss_gmsk_modulator_take(bss_arena* arena, double bt, double samples_per_symbol)
{
    const size_t lead = (size_t)ceil(bss_gmsk_reach(bt) * samples_per_symbol) + 1;
    const size_t timings = (size_t)ceil(TIMINGS_PER_SYMBOL / samples_per_symbol);
    const size_t floats = (timings + 1) * 2 * (lead + BSS_GMSK_GROUP);
    return (bss_gmsk_modulator){bss_gmsk_kernels_select(),
                                bt,
                                samples_per_symbol,
                                llround(samples_per_symbol * one_sample),
                                lead,
                                timings,
                                bss_arena_take_raw(arena, floats, sizeof(float)),
                                BSS_TAKE(arena, bool, timings + 1)};
}

/* Made on first use, since a whole number of samples a symbol needs only one. */
static void make_pulse(const bss_gmsk_modulator* self, size_t timing)
{
    const ptrdiff_t length = 2 * (ptrdiff_t)self->lead;
    const double centre = (double)self->lead + (double)timing / (double)self->timings;
    float* pulse = bss_gmsk_pulse(self, timing);
    for (ptrdiff_t i = -BSS_GMSK_GROUP; !self->made[timing] && i < length + BSS_GMSK_GROUP; i++) {
        const double time = ((double)i - centre) / self->samples_per_symbol;
        pulse[i] = i < 0 ? 0 : i < length ? (float)bss_gmsk_phase_at(time, self->bt) : 1;
    }
    self->made[timing] = true;
}

void bss_gmsk_modulate(const bss_gmsk_modulator* modulator, const int8_t* symbols, size_t count,
                       double centre, float* phase, size_t frames)
{
    const double period = modulator->samples_per_symbol;
    const double lead = (double)modulator->lead;
    const size_t past = (size_t)bss_clamp((-lead - centre) / period, 0, (double)count);
    int settled = 0;
    for (size_t k = 0; k < past; k++) {
        settled += symbols[k];
    }
    const double first = centre + (double)past * period - lead;
    const int64_t start =
        llround(bss_clamp(first, -2 * lead - period - 1, (double)frames) * one_sample);
    make_pulse(modulator, bss_gmsk_timing_of(modulator, start));
    for (size_t timing = 0; period != floor(period) && timing <= modulator->timings; timing++) {
        make_pulse(modulator, timing);
    }
    modulator->kernels->add_pulses(modulator, symbols + past, count - past, (float)settled, start,
                                   phase, frames);
}
