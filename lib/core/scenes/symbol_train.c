/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/symbol_train.h"

#include "base/numbers.h"

#include <string.h>

/* Where a symbol is no whole number of frames, its timing is rounded to this part of a symbol. */
enum { TIMINGS_PER_SYMBOL = 2048 };
static const int64_t one_frame = (int64_t)1 << 32;

static size_t pulse_stride(const bss_symbol_train* train)
{
    return (size_t)train->pulse_length + BSS_PULSE_PADDING;
}

/* From a centre to the first frame at or past it, in 2^-32 of a frame. */
static uint64_t gap_to_frame(int64_t centre)
{
    return (uint32_t)-centre;
}

static void sample_pulses(bss_symbol_train* train, const bss_train_config* config)
{
    double energy = 0;
    for (size_t timing = 0; timing < train->timings; timing++) {
        const double gap = train->period % one_frame == 0
                               ? (double)gap_to_frame(train->next_centre) / (double)one_frame
                               : ((double)timing + 0.5) / (double)train->timings;
        float* pulse = train->pulses + timing * pulse_stride(train);
        for (int32_t i = 0; i < train->pulse_length; i++) {
            const double time = (i - train->lead + gap) / config->samples_per_symbol;
            pulse[i] = (float)config->pulse(time, config->parameter);
            energy += pulse[i] * pulse[i];
        }
    }
    const float scale = (float)sqrt(config->samples_per_symbol * (double)train->timings / energy);
    for (size_t i = 0; config->unit_power && i < train->timings * pulse_stride(train); i++) {
        train->pulses[i] *= scale;
    }
}

void bss_train_create(bss_symbol_train* train, const bss_train_config* config, bss_random* random,
                      bss_arena* arena, bss_wave* wave)
{
    const double rate = config->samples_per_symbol;
    const double drawn_timing = bss_random_uniform(random);
    wave->bits = (bss_bit_source){.random = bss_random_seeded(bss_random_bits(random), 0)};
    wave->bits_per_symbol = config->bits_per_symbol;
    wave->samples_per_symbol = rate;
    wave->first_symbol_at = rate * (isnan(config->timing) ? drawn_timing : config->timing);

    *train = (bss_symbol_train){
        .lead = (int32_t)ceil(rate * config->span / 2),
        .bits_per_symbol = config->bits_per_symbol,
        .bits = wave->bits,
        .earlier_bits = {.random = bss_random_seeded(bss_random_bits(random), 0)},
        .earlier = (size_t)ceil(config->span) + 2, /* so that the signal is steady from frame 0 */
        .timings = rate == floor(rate) ? 1 : (uint64_t)ceil(TIMINGS_PER_SYMBOL / rate),
        .period = llround(rate * (double)one_frame)};
    train->pulse_length = 2 * train->lead;
    /* The first advance moves on by one piece. */
    train->next_centre = llround((wave->first_symbol_at + BSS_SCENE_PIECE) * (double)one_frame) -
                         (int64_t)train->earlier * train->period;
    for (unsigned symbol = 0; symbol < 1U << config->bits_per_symbol; symbol++) {
        train->points[symbol] = bss_constellation_point(config->bits_per_symbol, symbol);
    }

    const size_t most = (size_t)((BSS_SCENE_PIECE + 2.0 * train->pulse_length) / rate);
    train->capacity = most + train->earlier + 2;
    train->symbols = BSS_TAKE(arena, bss_symbol, train->capacity);
    float* padded = BSS_TAKE(arena, float, train->timings* pulse_stride(train) + BSS_PULSE_PADDING);
    if (padded) {
        train->pulses = padded + BSS_PULSE_PADDING;
        if (config->pulse) {
            sample_pulses(train, config);
        }
    }
}

/* One symbol that has ended is kept, since it may be held a frame beyond its pulse. */
static void drop_finished(bss_symbol_train* train)
{
    size_t first = train->count;
    while (first > 0 && train->symbols[first - 1].start + train->pulse_length > BSS_SCENE_PIECE) {
        first--;
    }
    first -= first > 0;
    train->count -= first;
    memmove(train->symbols, train->symbols + first, train->count * sizeof(bss_symbol));
    for (size_t i = 0; i < train->count; i++) {
        train->symbols[i].start -= BSS_SCENE_PIECE;
    }
}

/* At most `most` more symbols, as far as their pulses reach the piece. Returns how many. */
static size_t draw_symbols(bss_symbol_train* train, bss_bit_source* source, size_t most)
{
    /* Copies, which the compiler can keep in registers. */
    const bss_symbol_train fixed = *train;
    bss_bit_source bits = *source;
    int64_t start = fixed.next_centre - fixed.lead * one_frame;
    size_t count = 0;
    for (; start <= (BSS_SCENE_PIECE - 1) * one_frame && count < most; start += fixed.period) {
        const float complex point = train->points[bss_next_bits(&bits, fixed.bits_per_symbol)];
        const uint64_t gap = gap_to_frame(start);
        fixed.symbols[fixed.count + count++] =
            (bss_symbol){crealf(point), cimagf(point), (int32_t)((start + (int64_t)gap) >> 32),
                         fixed.pulses + ((gap * fixed.timings) >> 32) * pulse_stride(&fixed)};
    }
    *source = bits;
    train->count += count;
    train->next_centre += (int64_t)count * fixed.period;
    return count;
}

void bss_train_advance(bss_symbol_train* train)
{
    drop_finished(train);
    train->next_centre -= BSS_SCENE_PIECE * one_frame;
    train->earlier -= draw_symbols(train, &train->earlier_bits, train->earlier);
    draw_symbols(train, &train->bits, SIZE_MAX);
}

double bss_train_first_centre(const bss_symbol_train* train)
{
    return (double)(train->next_centre - (int64_t)train->count * train->period) / (double)one_frame;
}
