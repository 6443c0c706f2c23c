/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The phase is a staircase, with a step at the centre of each symbol, plus a short pulse for each
 * symbol that rounds its step off. */
#include "dsp/gmsk.h"

#include "base/numbers.h"
#include "dsp/pulses.h"

enum { TIMINGS_PER_SYMBOL = 2048 };

bss_gmsk_modulator bss_gmsk_modulator_take(bss_arena* arena, double bt, double samples_per_symbol)
{
    const size_t lead = (size_t)ceil(bss_gmsk_reach(bt) * samples_per_symbol);
    const size_t timings = (size_t)ceil(TIMINGS_PER_SYMBOL / samples_per_symbol);
    return (bss_gmsk_modulator){bt,
                                samples_per_symbol,
                                lead,
                                timings,
                                bss_arena_take_raw(arena, (timings + 1) * 2 * lead, sizeof(float)),
                                BSS_TAKE(arena, bool, timings + 1)};
}

/* For a symbol whose centre is `gap` of a sample before sample `lead`. Made on first use, since a
 * whole number of samples a symbol needs only one. */
static const float* pulse_for(const bss_gmsk_modulator* self, double gap)
{
    const size_t timing = (size_t)(gap * (double)self->timings + 0.5);
    float* pulse = self->pulses + timing * 2 * self->lead;
    for (size_t i = 0; !self->made[timing] && i < 2 * self->lead; i++) {
        const double time = (double)i - (double)self->lead + (double)timing / (double)self->timings;
        pulse[i] = (float)(bss_gmsk_phase_at(time / self->samples_per_symbol, self->bt) -
                           (i >= self->lead));
    }
    self->made[timing] = true;
    return pulse;
}

static size_t within(double sample, size_t frames)
{
    return (size_t)bss_clamp(sample, 0, (double)frames);
}

void bss_gmsk_modulate(const bss_gmsk_modulator* modulator, const int8_t* symbols, size_t count,
                       double centre, float* phase, size_t frames)
{
    const double period = modulator->samples_per_symbol;
    const double lead = (double)modulator->lead;
    float stair = 0;
    for (size_t k = 0, n = 0; n < frames; k++) {
        for (const size_t end = k < count ? within(ceil(centre + (double)k * period), frames)
                                          : frames;
             n < end; n++) {
            phase[n] = stair;
        }
        stair += k < count ? (float)symbols[k] : 0;
    }
    const size_t last = within(ceil(((double)frames + lead - centre) / period), count);
    for (size_t k = within((-lead - centre) / period, count); k < last; k++) {
        const double middle = centre + (double)k * period;
        const double start = ceil(middle) - lead;
        const size_t first = within(start, frames);
        const size_t length = within(start + 2 * lead, frames) - first;
        const float* pulse = pulse_for(modulator, ceil(middle) - middle);
        const float symbol = symbols[k];
        const size_t skipped = within(-start, 2 * modulator->lead);
        for (size_t i = 0; i < length; i++) {
            phase[first + i] += symbol * pulse[skipped + i];
        }
    }
}
